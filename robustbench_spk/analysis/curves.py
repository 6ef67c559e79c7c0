"""Read levels off degradation curves, between measured points and never beyond them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.core.records import Floats
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row

CROSSED, NEVER, FROM_THE_START = "crossed", "never reached", "above from the start"
LIMITS = {
    "eer_pct": (tables.BREAKING_POINTS, "EER"),
    "lockout_pct": (tables.LOCKOUT_POINTS, "lock-out"),
}
"""For each rate that has a limit, the table of where it is reached, and its name in a sentence."""


@dataclass(frozen=True)
class Curve:
    """A sweep's conditions from mildest to hardest. Severity is the level times `sign`.

    The functions here take a system's `rates` along it, as (conditions, 1 + resamples).
    """

    name: str
    unit: str
    axis: str
    sign: int
    conditions: list[str]
    severity: Floats

    @classmethod
    def all_in(cls, sweeps: pd.DataFrame) -> list["Curve"]:
        found = []
        for name, rows in sweeps.groupby("curve", sort=False):
            first = rows.iloc[0]
            sign = 1 if first.harder == "up" else -1
            rows = rows.sort_values("level", ascending=sign > 0)
            severity = sign * rows.level.to_numpy()
            conditions = list(rows.condition)
            found.append(cls(str(name), first.unit, first.axis, sign, conditions, severity))
        return found

    def crossing(self, rates: Floats, limit: float) -> Floats:
        """Per resample, the severity at which the rate first reaches a limit.

        -inf if it is above that from the start, and inf if it never gets there.
        """
        reached = rates >= limit
        after = np.maximum(reached.argmax(axis=0), 1)
        columns = np.arange(rates.shape[1])
        before = rates[after - 1, columns]
        rise = rates[after, columns] - before
        share = (limit - before) / np.where(rise > 0, rise, 1)
        between = self.severity[after - 1] + share * np.diff(self.severity)[after - 1]
        cases = [np.isnan(rates).any(axis=0), rates[0] > limit, ~reached.any(axis=0)]
        return np.select(cases, [np.nan, -np.inf, np.inf], between)


def _bounds(lowest: Floats, highest: Floats) -> tuple[float, float]:
    """The 95 % bounds over the resamples, or NaN where one lies beyond the tested levels."""
    known = ~np.isnan(lowest[1:])
    if not known.any():
        return np.nan, np.nan
    low = np.percentile(lowest[1:][known], 2.5, method="inverted_cdf")
    high = np.percentile(highest[1:][known], 97.5, method="inverted_cdf")
    return _finite(float(low)), _finite(float(high))


def _finite(value: float) -> float:
    return value if np.isfinite(value) else np.nan


def breaking_point(curve: Curve, rates: Floats, limit: float, n_trials: int | None = None) -> Row:
    """The level at which a rate in % first reaches a limit."""
    severity = curve.crossing(rates, limit)
    level = curve.sign * severity
    low, high = _bounds(level, level)
    return {
        "curve": curve.name,
        "status": {-np.inf: FROM_THE_START, np.inf: NEVER}.get(severity[0], CROSSED),
        "level": _finite(level[0]),
        "level_low": low,
        "level_high": high,
        "unit": curve.unit,
        "mildest": curve.sign * curve.severity[0] + 0.0,  # Adding zero turns -0.0 into 0.0.
        "hardest": curve.sign * curve.severity[-1] + 0.0,
        **with_interval("at_hardest_pct", rates[-1], n_trials),
    }


def snr_gap(curve: Curve, first: Floats, second: Floats, eer_pct: float) -> Row | None:
    """How many dB more noise the first system takes than the second for the same EER.

    That EER is the breaking level if both curves cross it, and otherwise the middle of the range
    that both cover. None where there is no such range.
    """
    eers = np.array([first[:, 0], second[:, 0]])
    least, most = eers[:, 0].max(), eers.max(axis=1).min()
    if least >= most:
        return None
    at = eer_pct if least <= eer_pct <= most else float(least + most) / 2
    ours, theirs = curve.crossing(first, at), curve.crossing(second, at)
    with np.errstate(invalid="ignore"):
        gap = ours - theirs
    beyond = np.isinf(ours) & (ours == theirs)  # Then the gap could be anything.
    low, high = _bounds(np.where(beyond, -np.inf, gap), np.where(beyond, np.inf, gap))
    return {
        "curve": curve.name,
        "at_eer_pct": at,
        "gap_db": gap[0],
        "gap_low_db": low,
        "gap_high_db": high,
        "significant": low > 0 or high < 0,
    }
