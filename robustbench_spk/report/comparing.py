"""Set runs side by side: only those that scored the same trials of the same audio."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from robustbench_spk.analysis.paired import Resampled, compare
from robustbench_spk.core.errors import UserError, some, suggest
from robustbench_spk.results.run import Run


def shared_conditions(first: Run, other: Run) -> dict[str, str]:
    """For each condition of `other` that `first` has too, by content, the name it has there."""
    pair = f"'{first.path}' and '{other.path}'"
    for name, what in (("audio", "test clips"), ("trials", "trials")):
        if first.info["hashes"][name] != other.info["hashes"][name]:
            raise UserError(f"{pair} have different {what}, so their figures cannot be compared.")
    named = {entry["fingerprint"]: entry["condition"] for entry in first.info["conditions"]}
    shared = {}
    for entry in other.info["conditions"]:
        if entry["fingerprint"] in named:
            shared[entry["condition"]] = named[entry["fingerprint"]]
        elif entry["condition"] in named.values():
            raise UserError(
                f"{pair} have different audio under '{entry['condition']}'. Run both with the same "
                "seed, side, SNR reference and recordings."
            )
    return shared


def _pairs(old: Run, new: Run, old_system: str | None, new_system: str | None) -> dict[str, str]:
    """By name; of the rest, those that differ only in the model, where that is unambiguous."""
    olds, news = ({entry["system"]: entry for entry in run.info["systems"]} for run in (old, new))
    if old_system or new_system:
        chosen = []
        for name, known in ((old_system or new_system, olds), (new_system or old_system, news)):
            if name not in known:
                raise UserError(f"No system '{name}' in that run.{suggest(str(name), known)}")
            chosen.append(str(name))
        return {chosen[0]: chosen[1]}
    pairs = {name: name for name in olds if name in news}

    def alike(entry: dict, among: dict[str, dict]) -> list[str]:
        parts = ("backend", "norm", "denoiser", "regime") if len(olds) + len(news) > 2 else ()
        return [
            n
            for n, e in among.items()
            if not (n in olds and n in news) and all(e[p] == entry[p] for p in parts)
        ]

    for name, entry in olds.items():
        if name not in news and len(alike(entry, olds)) == len(found := alike(entry, news)) == 1:
            pairs[name] = found[0]
    if not pairs:
        raise UserError("The runs share no system. Name a pair with --old-system and --new-system.")
    return pairs


def compare_runs(
    old: Run, new: Run, tolerance: float | None, old_system: str | None, new_system: str | None
) -> pd.DataFrame:
    """New minus old. A regression is significant, and more points of EER than the tolerance."""
    shared, pairs = shared_conditions(old, new), _pairs(old, new, old_system, new_system)
    before, after = (Resampled.by_system(run.table("resamples")) for run in (old, new))
    if tolerance is not None:
        dropped: Sequence[str] = (
            [] if old_system or new_system else [n for n in before if n not in pairs]
        )
        dropped = [
            *dropped,
            *(
                e["condition"]
                for e in old.info["conditions"]
                if e["condition"] not in shared.values()
            ),
        ]
        if dropped:
            raise UserError(
                f"'{new.path}' lacks {some(dropped)}, so the gate would not check that."
            )
    frames = []
    for old_name, new_name in pairs.items():
        ours, theirs = (
            after[new_name].under(list(shared)),
            before[old_name].under(list(shared.values())),
        )
        if ours.basis != theirs.basis:
            raise UserError(
                f"'{old_name}' and '{new_name}' have different training languages, so "
                "language:seen and language:unseen select different trials for them."
            )
        found = compare(replace(ours, conditions=theirs.conditions), theirs)
        names = {"old_system": old_name, "new_system": new_name, "condition": found["condition"]}
        frames.append(
            pd.DataFrame(
                names | {"old_eer_pct": theirs.eer[:, 0], "new_eer_pct": ours.eer[:, 0]} | found
            )
        )
    table = pd.concat(frames, ignore_index=True)
    return table.assign(regression=table.significant & (table.difference > (tolerance or 0)))
