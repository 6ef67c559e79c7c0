"""Systems that let in more impostors than their threshold was set for.

Such a system locks few true speakers out, and would otherwise look the safest.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.wording import figure, listed
from robustbench_spk.results import tables

_TIMES_THE_RATE = 2
_MOST_SENTENCES = 2


def leaking(points: pd.DataFrame) -> pd.DataFrame:
    """The rows of `operating_points` that break their false-accept rate.

    Their whole interval lies above it, or their estimate is over twice as high.
    """
    clearly = points.false_accept_low_pct > points.far_pct
    return points[clearly | (points.false_accept_pct > _TIMES_THE_RATE * points.far_pct)]


def threshold_phrase(point: Any) -> str:
    """How a sentence on the errors at a row of `operating_points` begins."""
    if point["threshold_on"] == "ship":
        return "At the threshold that `ship` set"
    if point["threshold_on"] == "given":
        return f"At the given threshold of {float(point['threshold'])!r}"
    return f"With its threshold set for {point['far_pct']:g} % false accepts"


def leak_sentences(run: Deployments) -> Iterator[str]:
    """Every system that leaks, under its worst condition, and the worst system first."""
    rows = leaking(run.in_both(tables.OPERATING_POINTS))
    rows = rows.assign(excess=rows.false_accept_pct / rows.far_pct)
    rows = rows.sort_values("excess", ascending=False, kind="stable").drop_duplicates("system")
    worst = rows.to_dict("records")
    for row in worst[:_MOST_SENTENCES]:
        yield (
            f"{threshold_phrase(row)}, {run.system(row['system'])} lets in "
            f"{figure(row, 'false_accept_pct')} of impostors {run.place(row)}."
        )
    if others := worst[_MOST_SENTENCES:]:
        names = [f"{run.system(r['system'])} with {r['false_accept_pct']:.2g} %" for r in others]
        yield f"Also over the rate: {listed(names, None)}."
