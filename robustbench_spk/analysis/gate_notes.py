"""What `compare` says about its scope: how the runs were paired, and what it does not check."""

from collections.abc import Iterator, Sequence

from robustbench_spk.analysis import gate
from robustbench_spk.analysis.counterparts import Counterparts
from robustbench_spk.analysis.finished import FinishedRun
from robustbench_spk.analysis.tolerances import Tolerances
from robustbench_spk.core.errors import some
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.results import tables

# A run's own names for what the gate checks as misses and false accepts.
_ERRORS_AT_FAR = ("lockout_pct", "intrusion_pct")
_NO_CHECK = {
    tables.IDENTIFICATION: "identification",
    tables.GROUPS: "results by group",
    tables.FIELD: "field recordings",
}


def on_pairing(systems: Counterparts, names: list[str], new_threshold: bool) -> Iterator[str]:
    """What the added systems are judged against, and which of `names` the user left out."""
    for after, before in systems.added.items():
        if before:
            yield f"'{after}' is new, and is judged as a replacement for '{before}'."
    replaced = any(before and before != after for after, before in systems.by_new_system.items())
    if replaced and not new_threshold:
        yield "If a new system would get a threshold of its own, add --new-threshold."
    if others := [name for name in names if name not in systems.by_new_system]:
        yield f"Only the named pair is judged, and not {some(others)}."


def on_metrics(
    new: FinishedRun, given: Sequence[str], further: list[str], tolerances: Tolerances | None
) -> Iterator[str]:
    """Which of the new run's figures are checked. `tolerances` is None unless it is a gate."""
    declared = declared_metrics()
    for name in given:
        if name in gate.ALWAYS_CHECKED:
            twin = name.replace("_pct", "_at_eer_pct")
            where = "" if name == "eer_pct" else ", at the threshold for --far"
            other = f" At that of the clean EER it is {twin}." if twin in declared else ""
            yield f"--metric {name} adds no check, since that is always checked{where}.{other}"
    if tolerances is None:
        return
    for name in further:
        if declared[name].unit != "%" and name not in tolerances.named:
            yield (
                f"{declared[name].label} is not in %, yet has the tolerance of the error rates. "
                f"Give it its own, as in --tolerance {name}=0.05."
            )
    stored = dict.fromkeys(name for cell in new.cells.values() for name in cell.resamples)
    covered = (*gate.ALWAYS_CHECKED, *_ERRORS_AT_FAR, *further)
    if left := [name for name in stored if name not in covered]:
        yield f"Not checked, unless --metric names them: {', '.join(left)}."
    if unchecked := [what for table, what in _NO_CHECK.items() if new.folder.has(table)]:
        yield f"The gate has no check of {' or of '.join(unchecked)}."


def on_unlike_tests(
    old: FinishedRun, new: FinishedRun, before: str, after: str, conditions: dict[str, str]
) -> Iterator[str]:
    """Where a shared condition is not the same test for the two systems."""
    for theirs, ours in conditions.items():
        if new.cells[after, theirs].basis != old.cells[before, ours].basis:
            yield f"Under {ours}, each system is judged on the trials that are selected for it."
    then, now = (run.folder.rows(tables.ATTACKS).set_index("condition") for run in (old, new))
    then, now = then[then.system == before], now[now.system == after].rename(index=conditions)
    weaker = [
        name
        for name in then.index.intersection(now.index)
        if set(now.unaware_of[name].split("; ")) - {"", *then.unaware_of[name].split("; ")}
        or (then.attacker[name], now.attacker[name]) == ("white-box", "transfer")
        or now.n_not_attacked[name] > then.n_not_attacked[name]
    ]
    if weaker:
        yield (
            f"The attack is weaker on '{after}' than on '{before}' under {some(weaker)}: the "
            "attacker knows less of it, or attacked fewer trials. A pass there does not show that "
            "it resists as well."
        )
