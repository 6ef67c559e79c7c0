"""Read levels off degradation curves, between measured points and never beyond them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from robustbench_spk.analysis.paired import Resampled
from robustbench_spk.analysis.rates import Row
from robustbench_spk.core.records import Floats


@dataclass(frozen=True)
class Curve:
    """Conditions from mildest to hardest. Severity is the level times `sign`."""

    name: str
    unit: str
    axis: str
    sign: int
    conditions: list[str]
    severity: Floats

    @classmethod
    def all_in(cls, conditions: pd.DataFrame) -> list["Curve"]:
        found = []
        for name, rows in conditions[conditions.curve != ""].groupby("curve", sort=False):
            first = rows.iloc[0]
            sign = 1 if first.harder == "up" else -1
            rows = rows.drop_duplicates("level").sort_values("level", ascending=sign > 0)
            if len(rows) > 1:
                severity = sign * rows.level.to_numpy()
                found.append(
                    cls(str(name), first.unit, first.axis, sign, list(rows.condition), severity)
                )
        return found

    def measured_for(self, system: Resampled) -> bool:
        return set(self.conditions) <= set(system.conditions)

    def crossing(self, system: Resampled, eer_pct: float) -> Floats:
        """Per resample, the severity at which the EER first reaches a value.

        -inf if it is above that from the start, and inf if it never gets there.
        """
        eer = system.under(self.conditions).eer
        reached = eer >= eer_pct
        after = np.maximum(reached.argmax(axis=0), 1)
        columns = np.arange(eer.shape[1])
        before, rise = eer[after - 1, columns], eer[after, columns] - eer[after - 1, columns]
        share = (eer_pct - before) / np.where(rise > 0, rise, 1)
        between = self.severity[after - 1] + share * np.diff(self.severity)[after - 1]
        cases = [np.isnan(eer[0]), eer[0] > eer_pct, ~reached.any(axis=0)]
        return np.select(cases, [np.nan, -np.inf, np.inf], between)


def _bounds(lowest: Floats, highest: Floats) -> list[float]:
    """The 95 % bounds; NaN where one lies beyond the measured levels."""
    known = ~np.isnan(lowest[1:])
    if not known.any():
        return [np.nan, np.nan]
    low = np.percentile(lowest[1:][known], 2.5, method="inverted_cdf")
    high = np.percentile(highest[1:][known], 97.5, method="inverted_cdf")
    return [float(bound) if np.isfinite(bound) else np.nan for bound in (low, high)]


def breaking_point(curve: Curve, system: Resampled, eer_pct: float) -> Row:
    severity = curve.crossing(system, eer_pct)
    level = curve.sign * severity
    status = {-np.inf: "above from the start", np.inf: "never reached"}.get(severity[0], "crossed")
    low, high = _bounds(level, level)
    return {
        "curve": curve.name,
        "eer_pct": eer_pct,
        "status": status,
        "level": level[0] if status == "crossed" else np.nan,
        "level_low": low,
        "level_high": high,
        "unit": curve.unit,
        "mildest": curve.sign * curve.severity[0] + 0.0,
        "hardest": curve.sign * curve.severity[-1] + 0.0,
    }


def snr_gap(curve: Curve, one: Resampled, other: Resampled, eer_pct: float) -> Row | None:
    """How many dB more noise `one` takes than `other` for the same EER.

    That EER is the breaking level if both curves cross it, and otherwise the middle of the range
    that both cover. None where there is no such range.
    """
    eers = np.array([system.under(curve.conditions).eer[:, 0] for system in (one, other)])
    least, most = eers[:, 0].max(), eers.max(axis=1).min()
    if least >= most:
        return None
    at = eer_pct if least <= eer_pct <= most else float(least + most) / 2
    ours, theirs = curve.crossing(one, at), curve.crossing(other, at)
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
    }
