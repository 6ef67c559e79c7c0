"""Sentences on whether a run's stress is like the user's own recordings."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.threshold_sentences import threshold_phrase
from robustbench_spk.analysis.verdicts import leaking
from robustbench_spk.analysis.wording import figure
from robustbench_spk.metrics.support import chance_warning
from robustbench_spk.results import tables

_MOST_WARNINGS = 3
_FAR_FROM_ALL = 0.5  # Standard deviations: at 1 %, such a shift about triples the false accepts.


def field_warnings(run: Deployments) -> Iterator[str]:
    """The systems that let in more impostors in the field than in any condition, worst first."""
    if (field := run.rows(tables.FIELD)).empty:
        return
    for row in field[field.failed_pct > 0].drop_duplicates("system").to_dict("records"):
        yield (
            f"{run.system(row['system'])} fails on {figure(row, 'failed_pct')} of the field "
            "recordings, and so turns their speakers away."
        )
    unforeseen, foreseen = [], []
    for row in leaking(field).sort_values("false_accept_pct", ascending=False).to_dict("records"):
        points = run.in_both(tables.OPERATING_POINTS, system=row["system"], far_pct=row["far_pct"])
        laxest = points.loc[points.false_accept_pct.idxmax()]
        text = f"{threshold_phrase(laxest)}, {_lets_in(run, row)}"
        if row["false_accept_pct"] > laxest.false_accept_pct:
            unforeseen.append(
                f"{text}, more than under any simulated condition: at most "
                f"{figure(laxest, 'false_accept_pct')}, {run.place(laxest)}."
            )
        else:
            foreseen.append(f"{text}.")
    found = unforeseen + foreseen
    yield from found[:_MOST_WARNINGS]
    if len(found) > _MOST_WARNINGS:
        yield f"field.csv has {len(found) - _MOST_WARNINGS} more that let in too many there."


def _lets_in(run: Deployments, row: Any) -> str:
    bound = " (an upper bound, since their speakers are unknown)" * row["upper_bound"]
    return (
        f"{run.system(row['system'])} lets in {figure(row, 'false_accept_pct')} of impostors "
        f"on the field recordings{bound}"
    )


def field_sentences(run: Deployments, systems: Sequence[str]) -> Iterator[str]:
    rows = [row for name in systems for row in run.records(tables.FIELD, system=name)[:1]]
    for row in rows:
        distances = run.rows(tables.FIELD_DISTANCES, system=row["system"])
        nearest = distances.loc[distances.score_distance.idxmin()]
        if pd.notna(row["threshold"]):
            misses = f", and misses {figure(row, 'miss_pct')}" if row["n_target"] else ""
            yield f"At its threshold, {_lets_in(run, row)}{misses}."
        if row["n_target"]:
            yield f"{run.system(row['system'])} has an EER of {figure(row, 'eer_pct')} there."
            if chance_warning(row["eer_pct"]):
                yield "That is near chance. Check that the field's folders or labels are speakers."
        unlike = nearest.score_distance > _FAR_FROM_ALL
        yield (
            f"For {run.system(row['system'])}, "
            + ("no condition is like the field. Its" if unlike else "the field's")
            + f" non-target scores are nearest to those {run.place(nearest)}, "
            f"{nearest.score_distance:.2f} standard deviations away."
        )
    for row in rows[:1]:
        like = run.rows(tables.FIELD_DISTANCES, condition=row["nearest_audio"]).iloc[0]
        yield (
            f"The field's median clip has {_audio(row)}. The nearest audio is that of "
            f"{run.condition(like.condition)}, with {_audio(like)}."
        )


def _audio(row: Any) -> str:
    return (
        f"a band up to {row['band_hz'] / 1000:.1f} kHz, an SNR of {row['snr_db']:.0f} dB, a level "
        f"of {row['level_db']:.0f} dB and a length of {row['seconds']:.1f} s"
    )
