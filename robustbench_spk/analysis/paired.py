"""Paired differences between systems, on the same resamples of the speakers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from robustbench_spk.core.records import Floats

ALPHA = 0.05


@dataclass(frozen=True)
class Resampled:
    """One system, by condition: the EER in % of each resample, and each speaker's error."""

    conditions: list[str]
    eer: Floats
    speaker_errors: Floats
    basis: list[str]
    """What a condition's trials were selected by, where that differs from model to model."""

    @classmethod
    def by_system(cls, table: pd.DataFrame) -> dict[str, "Resampled"]:
        return {
            str(system): cls(
                list(rows.condition),
                100 * np.stack(list(rows.eer)),
                np.stack(list(rows.speaker_errors)),
                list(rows.basis),
            )
            for system, rows in table.groupby("system", sort=False)
        }

    def under(self, conditions: Sequence[str]) -> "Resampled":
        rows = [self.conditions.index(name) for name in conditions]
        return Resampled(
            list(conditions),
            self.eer[rows],
            self.speaker_errors[rows],
            [self.basis[row] for row in rows],
        )


def simultaneous(differences: Floats) -> tuple[Floats, Floats, Floats]:
    """Bounds and p-values that hold for all rows at once, by the largest standardised deviation.

    `differences` is (comparisons, 1 + resamples). Unlike Bonferroni's correction, this does not
    charge twice for conditions that move together.
    """
    estimate = differences[:, 0]
    resampled = differences[:, 1:][:, np.isfinite(differences[:, 1:]).all(axis=0)]
    if resampled.shape[1] < 2:
        return (np.full(len(estimate), np.nan),) * 3
    deviations = np.abs(resampled - estimate[:, None])
    spread = np.sqrt(np.mean(deviations**2, axis=1))
    safe = np.maximum(spread, 1e-9)
    largest = (deviations / safe[:, None]).max(axis=0)
    margin = np.quantile(largest, 1 - ALPHA) * spread
    exceeding = (largest >= (np.abs(estimate) / safe)[:, None]).sum(axis=1)
    return estimate - margin, estimate + margin, (1 + exceeding) / (1 + len(largest))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def signed_rank(differences: Floats) -> Floats:
    """Wilcoxon's two-sided p for each row. Speakers with no value or no difference drop out."""
    with warnings.catch_warnings(action="ignore"):  # Rows of zeros only, which get p = 1.
        result = wilcoxon(np.nan_to_num(differences), correction=True, method="approx", axis=1)
    return np.nan_to_num(result.pvalue, nan=1.0)


def compare(one: Resampled, other: Resampled) -> dict[str, Any]:
    """`one` minus `other` in points of EER under their common conditions, corrected over those."""
    theirs = set(zip(other.conditions, other.basis, strict=True))
    common = [key[0] for key in zip(one.conditions, one.basis, strict=True) if key in theirs]
    one, other = one.under(common), other.under(common)
    low, high, p_value = simultaneous(one.eer - other.eer)
    return {
        "condition": common,
        "difference": one.eer[:, 0] - other.eer[:, 0],
        "difference_low": low,
        "difference_high": high,
        "p_value": p_value,
        "significant": (low > 1e-9) | (high < -1e-9),
        "wilcoxon_p": holm(signed_rank(one.speaker_errors - other.speaker_errors)),
    }
