"""Sentences on what each treatment does, against the same system without it."""

from collections.abc import Iterator
from typing import Any

from robustbench_spk.analysis.deployments import IN_WORDS, Deployments
from robustbench_spk.analysis.verdicts import EER, HARMS, HELPS, INTRUSION, LOCKOUT, RETUNED_LOCKOUT
from robustbench_spk.analysis.wording import RunTables, change
from robustbench_spk.results import tables

_MOST_TREATMENTS = 8
_JUDGED = {EER: "the mean EER", RETUNED_LOCKOUT: "the mean lock-out at equal false accepts"}
_VERBS = {HELPS: "lowers", HARMS: "raises"}


def treatment_sentences(run: Deployments) -> Iterator[str]:
    board = run.rows(tables.LEADERBOARD)
    treated = [system for system in board.system if run.systems.baseline[system]]
    for system in treated[:_MOST_TREATMENTS]:
        yield " ".join([*_effects(run, system), _cost(run, system)])
    if len(treated) > _MOST_TREATMENTS:
        yield f"treatments.csv has {len(treated) - _MOST_TREATMENTS} more."


def _effects(run: Deployments, system: str) -> Iterator[str]:
    """A treatment is judged at equal false accepts. At a fixed threshold, both errors are given."""
    baseline = run.systems.baseline[system]
    added = run.systems.label[system].removeprefix(run.systems.label[baseline]).strip(",+ ")
    openings = {
        "test": f"On {run.system(baseline)}, {added}",
        "both": f"{IN_WORDS['both'].capitalize()}, it",
    }
    for side, own in run.having(system).items():
        rows = own.records(tables.TREATMENTS, system=system, condition="")
        means = {row["metric"]: row for row in rows}
        verdicts = [_verdict(means[metric]) for metric in _JUDGED if metric in means]
        yield f"{openings[side]} {'. It '.join(verdicts)}."
        if LOCKOUT in means:
            yield (
                f"At each one's fixed threshold, the mean lock-out is {_against(means[LOCKOUT])}, "
                f"and the mean false accepts are {_against(means[INTRUSION], 2)}."
            )


def _verdict(row: Any) -> str:
    verb = _VERBS.get(row["verdict"], "makes no significant difference to")
    return f"{verb} {_JUDGED[row['metric']]}, with {_against(row)}"


def _against(row: Any, digits: int = 1) -> str:
    values = f"{row['value']:.{digits}f} against {row['baseline_value']:.{digits}f} %"
    return f"{values}, a change of {change(row, digits=digits)}"


def _cost(run: RunTables, system: str) -> str:
    """What a treatment does to clean audio."""
    if not run.systems.told_condition[system]:
        clean = run.rows(tables.TREATMENTS, system=system, condition="clean", metric=EER).iloc[0]
        return f"On clean audio it changes the EER by {change(clean)}."
    text = "That is a best case, since it is told how each clip was degraded."
    rows = run.rows(tables.METRICS, system=system, selection="")
    if "clean_cost_pct" in rows and rows.clean_cost_pct.notna().any():
        worst = change(rows.loc[rows.clean_cost_pct.idxmax()], "clean_cost_pct")
        text += f" Applied to clean audio, it changes the EER by up to {worst}."
    return text
