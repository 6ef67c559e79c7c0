"""The one test of whether two systems differ: paired differences on the same resamples."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from robustbench_spk.analysis.finished import Cell
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.bootstrap import interval
from robustbench_spk.metrics.support import unseen_rate_pct
from robustbench_spk.results.builder import Row
from robustbench_spk.results.schema import with_bounds

ALPHA = 0.05
ROUNDING = 1e-9


def simultaneous(differences: Floats) -> tuple[Floats, Floats]:
    """Margins and p-values that hold for all rows at once, by the largest standardised deviation.

    `differences` is (comparisons, 1 + resamples). Unlike Bonferroni's correction, this does not
    charge twice for conditions that move together. A row without resamples gets NaN.
    """
    margins, p_values = np.full((2, len(differences)), np.nan)
    known = np.isfinite(differences[:, 1:]).sum(axis=1) > 1
    estimate, resampled = differences[known, 0], differences[known, 1:]
    resampled = resampled[:, np.isfinite(resampled).all(axis=0)]
    if known.any() and resampled.shape[1] > 1:
        deviations = np.abs(resampled - estimate[:, None])
        spread = np.sqrt(np.mean(deviations**2, axis=1))
        divisor = np.maximum(spread, ROUNDING)
        largest = (deviations / divisor[:, None]).max(axis=0)
        margins[known] = np.quantile(largest, 1 - ALPHA) * spread
        exceeding = (largest >= (np.abs(estimate) / divisor)[:, None]).sum(axis=1)
        p_values[known] = (1 + exceeding) / (1 + len(largest))
    return margins, p_values


def least_margin(one: Cell, other: Cell, rate_of: str | None) -> float:
    """The margin of no change seen: how often decisions may differ if they did in no trial.

    Resampling cannot find changes that the sample lacks, so two systems whose scores differ are
    never known to have the same error rate. How many errors they share has no bearing on that.
    """
    if not rate_of or one.digest == other.digest:
        return 0.0
    support = one.support
    return unseen_rate_pct(support.n_target if rate_of == "targets" else support.n_nontarget)


def differences(
    first: Floats, second: Floats, pairs: Sequence[tuple[Cell, Cell]], rate_of: str | None
) -> pd.DataFrame:
    """`first` minus `second`, each (conditions, 1 + resamples), with intervals that hold at once.

    `rate_of` is the metric's. No margin is less than `least_margin`.
    """
    estimate = first[:, 0] - second[:, 0]
    margins, p_values = simultaneous(first - second)
    margins = np.maximum(margins, [least_margin(*pair, rate_of) for pair in pairs])
    return pd.DataFrame(
        {
            "value": first[:, 0],
            "other_value": second[:, 0],
            "difference": estimate,
            "difference_low": estimate - margins,
            "difference_high": estimate + margins,
            "p_value": p_values,
            "significant": np.abs(estimate) > margins + ROUNDING,
        }
    )


def with_change(name: str, change: Floats, least: float) -> Row:
    """A paired change and its bounds. If they include zero, neither is nearer than `least`.

    That is the margin of no change seen, as `least_margin` explains.

    >>> list(with_change("gain", np.zeros(1001), 0.4).values())
    [0.0, -0.4, 0.4]
    """
    estimate, low, high = interval(change)
    if low <= ROUNDING and high >= -ROUNDING:
        low, high = min(low, estimate - least), max(high, estimate + least)
    return dict(zip(with_bounds(name), (estimate, low, high), strict=True))


def single_difference(first: Floats, second: Floats, least: float = 0) -> Row:
    """`first` minus `second` for one question by itself, such as a mean over conditions."""
    row = with_change("difference", first - second, least)
    significant = row["difference_low"] > ROUNDING or row["difference_high"] < -ROUNDING
    return {"value": first[0], "other_value": second[0], **row, "significant": significant}


def holm(p_values: Floats) -> Floats:
    """Holm's correction of several p-values."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
