"""Sentences on what more or fewer enrolment clips do, on the same trials."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import IN_WORDS, Deployments
from robustbench_spk.analysis.wording import change
from robustbench_spk.results import tables
from robustbench_spk.results.schema import with_bounds

_JUDGED = {"retuned_lockout": "lock-out at equal false accepts", "eer": "EER"}


def enrolment_sentences(run: Deployments, system: str) -> Iterator[str]:
    """Each size against the first: under stress in each deployment, or else on clean audio."""
    rows = run.rows(tables.ENROLMENTS, system=system)
    stressed = (rows.condition == "").any()
    judged = rows[rows.condition == ("" if stressed else "clean")]
    for side, own in judged.groupby("side", sort=False):
        where = f"Under stress, {IN_WORDS[str(side)]}" if stressed else "On clean audio"
        first, *others = own.to_dict("records")
        for row in others:
            effect = _effect(row, first, "the mean" if stressed else "the")
            yield f"{where}, enrolling {run.system(system)} with {effect}"


def _effect(row: Any, first: Any, article: str) -> str:
    name = next((name for name in _JUDGED if pd.notna(row[f"{name}_change_pct"])), "eer")
    _, low, high = (row[column] for column in with_bounds(f"{name}_change_pct"))
    verb = "lowers" if high < 0 else "raises" if low > 0 else "makes no significant difference to"
    text = (
        f"{row['clips']} clip{'s' * (row['clips'] > 1)} in place of {first['clips']} {verb} "
        f"{article} {_JUDGED[name]}, with {row[f'{name}_pct']:.1f} against "
        f"{first[f'{name}_pct']:.1f} %, a change of {change(row, f'{name}_change_pct')}."
    )
    if pd.isna(row["threshold"]):
        return text
    return text + (
        f" At each size's fixed threshold, {article} lock-out is {row['lockout_pct']:.1f} against "
        f"{first['lockout_pct']:.1f} %, and {article} false accepts are {row['intrusion_pct']:.2f} "
        f"against {first['intrusion_pct']:.2f} %."
    )
