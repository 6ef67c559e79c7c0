"""What a selection of trials, such as those across languages, costs against its reference."""

from collections.abc import Collection, Iterator

import pandas as pd

from robustbench_spk.analysis.finished import CellsByName
from robustbench_spk.analysis.paired import single_difference
from robustbench_spk.analysis.wording import RunTables, change
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row

_REFERENCES = {
    "language:cross": ("language:bilingual", "language:same"),
    "language:cross-all": ("language:bilingual", "language:same"),
    "language:unseen": ("language:seen",),
}


def reference_of(selection: str, others: Collection[str]) -> str:
    """Of the run's other selections, the one that differs least from it; "" for all trials.

    >>> reference_of("language:cross", ["language:same", "language:bilingual"])
    'language:bilingual'
    """
    return next((name for name in _REFERENCES.get(selection, ()) if name in others), "")


def selection_costs(system: str, conditions: pd.DataFrame, cells: CellsByName) -> Iterator[Row]:
    """The rows of `selections`: each selection against its reference under the same audio."""
    measured = conditions[[(system, name) in cells for name in conditions.condition]]
    for _, alike in measured.groupby("audio", sort=False):
        by_selection = dict(zip(alike.selection, alike.condition, strict=True))
        for selection, condition in by_selection.items():
            reference = by_selection.get(reference_of(selection, by_selection))
            if selection and reference:
                own, other = (cells[system, name].resamples for name in (condition, reference))
                row = single_difference(own["eer_pct"], other["eer_pct"])
                row["reference_value"] = row.pop("other_value")
                yield {"condition": condition, "reference": reference, **row}


def selection_sentences(run: RunTables, system: str) -> Iterator[str]:
    """On clean audio, or else under the first stress. Mere references get no sentence."""
    rows = run.rows(tables.SELECTIONS, system=system)
    rows = rows.join(run.conditions[["selection", "audio"]], on="condition")
    rows = rows.sort_values("audio", key=lambda audio: audio != "clean", kind="stable")
    rows = rows.drop_duplicates("selection")
    references = {name for own in rows.selection for name in _REFERENCES.get(own, ())}
    for row in rows[~rows.selection.isin(references)].to_dict("records"):
        is_selection = run.conditions.selection[row["reference"]]
        reference = run.condition(row["reference"]) if is_selection else "all trials"
        verdict = "a significant" if row["significant"] else "no significant"
        yield (
            f"The EER of {run.system(system)} is {row['value']:.1f} % for "
            f'"{run.condition(row["condition"])}" and {row["reference_value"]:.1f} % for '
            f'"{reference}": {verdict} difference, at {change(row)}.'
        )
