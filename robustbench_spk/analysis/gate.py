"""The gate: has a new system got worse than an old one by more than a tolerance?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from robustbench_spk.analysis.finished import Cell, aligned_scores, paired_trials, stacked_pairs
from robustbench_spk.analysis.paired import ROUNDING, differences
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.bootstrap import ratio
from robustbench_spk.metrics.operating_point import OperatingPoint, nontargets_needed
from robustbench_spk.metrics.support import LEAST_SPEAKERS

PASS, REGRESSION, INCONCLUSIVE = "pass", "regression", "inconclusive"


@dataclass(frozen=True)
class Check:
    """One thing that may get worse. `prefix` starts the names of its columns."""

    label: str
    column: str
    prefix: str
    rate_of: str | None
    lower_is_better: bool = True

    @property
    def verdict_column(self) -> str:
        return f"{self.prefix or 'eer_'}verdict"


EER_CHECK = Check("EER", "eer_pct", "", "targets")
_AT_THRESHOLD = (
    Check("misses", "miss_pct", "miss_", "targets"),
    Check("false accepts", "false_accept_pct", "false_accept_", "non-targets"),
    Check("failed trials", "failed_pct", "failed_", "non-targets"),
)


def checks(metrics: Sequence[str] = ()) -> list[Check]:
    """The four that every gate has, and one for each further metric."""
    fixed = [EER_CHECK, *_AT_THRESHOLD]
    declared = {name: declared_metrics()[name] for name in metrics}
    return fixed + [
        Check(
            metric.label,
            name,
            f"{name.removesuffix('_pct')}_",
            metric.rate_of,
            metric.lower_is_better,
        )
        for name, metric in declared.items()
        if name not in (check.column for check in fixed)
    ]


@dataclass(frozen=True)
class Thresholds:
    """The thresholds at which the errors of the new and of the old system are counted."""

    new: float | Floats
    old: float | Floats
    description: str
    shortfall: str = ""
    """Why they stand in for the thresholds that were asked for, if they do."""

    @classmethod
    def of(cls, new: OperatingPoint, old: OperatingPoint, set_anew: bool) -> "Thresholds":
        if not set_anew:  # It is deployed as it is, so it has no uncertainty.
            value = float(old.main.values[0]) if old.main else old.threshold
            return cls(
                value,
                value,
                f"the old run's threshold {_purpose(old)} ({value:.8g})",
                _shortfall(old),
            )
        if (_purpose(new), new.source) != (_purpose(old), old.source):
            raise UserError(
                f"The old threshold was set {_purpose(old)} on {old.source}, and the new one "
                f"{_purpose(new)} on {new.source}. Run both with the same --far and --dev."
            )
        own = [point.main.values if point.main else point.threshold for point in (new, old)]
        return cls(own[0], own[1], f"each run's own threshold {_purpose(old)}", _shortfall(old))


def _shortfall(point: OperatingPoint) -> str:
    if point.main or not point.by_far:
        return ""
    asked = point.by_far[0]
    return (
        f"A threshold for {asked.far_pct:g} % false accepts needs "
        f"{nontargets_needed(asked.far_pct):,} non-target trials, and there are "
        f"{asked.n_nontarget:,}. Errors are counted at that of the clean EER, which can show a "
        "regression but not a pass."
    )


def _purpose(point: OperatingPoint) -> str:
    return f"for {point.main.far_pct:g} % false accepts" if point.main else "for the clean EER"


def judge_pair(
    pairs: Sequence[tuple[Cell, Cell]],
    thresholds: Thresholds,
    tolerance: float,
    metrics: Sequence[str] = (),
) -> pd.DataFrame:
    """A row for each (new, old) pair of cells, with every check's change and verdict.

    A check passes only where a rise above the tolerance is ruled out. It is a regression where a
    rise is significant and its estimate exceeds the tolerance. Otherwise the data cannot tell.
    """
    at_threshold = np.array([_errors_and_failures(*pair, thresholds) for pair in pairs])
    speakers = np.array([old.support.n_speakers for _, old in pairs])
    columns, verdicts, needed = {}, [], []
    for check in checks(metrics):
        if check in _AT_THRESHOLD:
            new, old = at_threshold[:, :, _AT_THRESHOLD.index(check)].swapaxes(0, 1)
        else:
            new, old = stacked_pairs(pairs, check.column)
        found = differences(new, old, pairs, check.rate_of)
        columns[f"old_{check.column}"] = found.pop("other_value")
        columns[f"new_{check.column}"] = found.pop("value")
        rise = found.difference.to_numpy() * (1 if check.lower_is_better else -1)
        margin = (found.difference_high - found.difference).to_numpy()
        ruled_out = rise + margin <= tolerance + ROUNDING
        if thresholds.shortfall and check in _AT_THRESHOLD[:2]:
            ruled_out &= np.array([new.digest == old.digest for new, old in pairs])
        cases = [ruled_out, found.significant & (rise > tolerance)]
        verdicts.append(np.select(cases, [PASS, REGRESSION], INCONCLUSIVE))
        wanted = [
            _speakers_needed(*row, tolerance) for row in zip(speakers, rise, margin, strict=True)
        ]
        needed.append(np.where(verdicts[-1] == INCONCLUSIVE, wanted, 0))
        columns |= {f"{check.prefix}{name}": values for name, values in found.items()}
        columns[check.verdict_column] = pd.Series(verdicts[-1])
    every = np.array(verdicts)
    worst = [(every == verdict).any(axis=0) for verdict in (REGRESSION, INCONCLUSIVE)]
    return pd.DataFrame(columns).assign(
        verdict=np.select(worst, [REGRESSION, INCONCLUSIVE], PASS),
        regression=worst[0],
        n_speakers=speakers,
        speakers_needed=np.max(needed, axis=0),
    )


def _errors_and_failures(new: Cell, old: Cell, thresholds: Thresholds) -> list[list[Floats]]:
    """For the new cell and for the old: the rates in % of `_AT_THRESHOLD`, with their resamples."""
    *both, bootstrap = aligned_scores(new, old)
    counted = paired_trials(both[0], both[1], bootstrap)
    found = []
    for scores, trials, threshold in zip(
        both, counted, (thresholds.new, thresholds.old), strict=True
    ):
        failed, selected = (
            bootstrap.totals(flags.ravel()) for flags in (np.isneginf(scores), ~np.isnan(scores))
        )
        failed_pct = 100 * ratio(failed[0] + failed[1], selected[0] + selected[1])
        found.append([*trials.errors_at(threshold), trials.supported(failed_pct)])
    return found


def _speakers_needed(speakers: int, rise: float, margin: float, tolerance: float) -> float:
    """Roughly how many would settle it if the estimate held: margins shrink with their root.

    NaN where something other than test speakers is lacking.
    """
    if math.isnan(margin):
        return LEAST_SPEAKERS if speakers < LEAST_SPEAKERS else math.nan
    if rise + margin <= tolerance:
        return math.nan
    room = rise if rise > tolerance else tolerance - rise
    return math.ceil(speakers * (margin / room) ** 2) if room > ROUNDING else math.inf
