"""The gate: has a new system got worse than an old one by more than a tolerance?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from robustbench_spk.analysis.finished import Cell, aligned_scores, paired, paired_trials
from robustbench_spk.analysis.paired import ROUNDING, differences, least_margin
from robustbench_spk.analysis.tolerances import Tolerances
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.bootstrap import ratio
from robustbench_spk.metrics.operating_point import OperatingPoint, nontargets_needed
from robustbench_spk.metrics.support import LEAST_SPEAKERS

PASS, REGRESSION, INCONCLUSIVE = "pass", "regression", "inconclusive"
ALWAYS_CHECKED = ("eer_pct", "miss_pct", "false_accept_pct", "failed_pct")

# To need this many times the speakers, an estimate lies within a tenth of its margin of the
# tolerance. The next sample could put it on either side, so no number of speakers follows from it.
_MOST_GROWTH = 100


@dataclass(frozen=True)
class Thresholds:
    """The thresholds at which the errors of the new and of the old system are counted.

    They were set for `far_pct`, or else for the clean EER.
    """

    new: float | Floats
    old: float | Floats
    far_pct: float | None
    description: str
    shortfall: str = ""
    """Why they stand in for the thresholds that were asked for, if they do."""


def thresholds_by_rate(
    new: OperatingPoint, old: OperatingPoint, set_anew: bool
) -> dict[float | None, Thresholds]:
    """For each of the old run's false-accept rates; None stands for a run that has none.

    With `set_anew` each system has its own thresholds, so the new run must have the rate too.
    """
    rates = [[threshold.far_pct for threshold in point.by_far] for point in (old, new)]
    if set_anew and rates[0][:1] != rates[1][:1]:
        purposes = [_purpose(own[0] if own else None) for own in rates]
        raise UserError(
            f"The old threshold was set {purposes[0]}, and the new one {purposes[1]}. Run both "
            "with the same --far."
        )
    shared = [far for far in rates[0] if far in rates[1] or not set_anew]
    points = (new, old) if set_anew else (old, old)
    return {far: _thresholds(points, far, set_anew) for far in shared or [None]}  # type: ignore[list-item]


def _thresholds(points: Sequence[OperatingPoint], far: float | None, set_anew: bool) -> Thresholds:
    asked = [own for point in points for own in point.by_far if own.far_pct == far]
    values: list[float | Floats] = [point.threshold for point in points]
    shortfall = ""
    if far is not None and all(threshold.supported for threshold in asked):
        # An old threshold is deployed as it is, so it has no uncertainty.
        values = [own.values if set_anew else float(own.values[0]) for own in asked]
    elif far is not None:
        shortfall = (
            f"A threshold for {far:g} % false accepts needs {nontargets_needed(far):,} non-target "
            f"trials, and there are {min(own.n_nontarget for own in asked):,}. Errors are counted "
            "at that of the clean EER, which can show a regression but not a pass."
        )
        far = None
    description = f"each run's own threshold {_purpose(far)}"
    if not set_anew:
        description = f"the old run's threshold {_purpose(far)} ({float(values[1])!r})"
    return Thresholds(values[0], values[1], far, description, shortfall)


def _purpose(far_pct: float | None) -> str:
    return "for the clean EER" if far_pct is None else f"for {far_pct:g} % false accepts"


@dataclass(frozen=True, eq=False)
class Check:
    """One thing that may get worse, and by how much. A check of errors has their `thresholds`."""

    label: str
    column: str
    tolerance: float
    rate_of: str | None
    thresholds: Thresholds | None = None
    lower_is_better: bool = True

    @property
    def prefix(self) -> str:
        """What starts the names of its columns of differences."""
        return "" if self.column == "eer_pct" else f"{self.column.removesuffix('_pct')}_"

    def own(self, name: str) -> str:
        """The name of its column `verdict`, `tolerance`, `speakers_needed` or `side`."""
        return f"{self.prefix or 'eer_'}{name}"

    @property
    def columns(self) -> list[str]:
        """Those that hold its figures and its verdict."""
        tested = ("difference", "difference_low", "difference_high", "p_value", "significant")
        judged = map(self.own, ("verdict", "speakers_needed"))
        values = f"old_{self.column}", f"new_{self.column}"
        return [*values, *(self.prefix + name for name in tested), *judged]


@dataclass(frozen=True)
class Comparison:
    """New minus old: a row for each new system and each of its conditions.

    The column `not_judged` says what a row could not be judged on, and such a row never passes.
    `checks` go by the new system's name. `notes` say how the runs were paired, and what was left
    out by choice.
    """

    table: pd.DataFrame
    checks: dict[str, list[Check]]
    notes: list[str]

    @property
    def verdict(self) -> str:
        found = set(self.table.verdict)
        return next(v for v in (REGRESSION, INCONCLUSIVE, PASS) if v in found)

    @property
    def measured(self) -> pd.DataFrame:
        """The rows that have figures."""
        return self.table.dropna(subset="n_speakers")

    @property
    def gaps(self) -> list[str]:
        """What could not be judged, with the remedy."""
        return list(dict.fromkeys(filter(None, self.table.not_judged)))


def checks(
    by_rate: dict[float | None, Thresholds], tolerances: Tolerances, metrics: Sequence[str] = ()
) -> list[Check]:
    """The EER, both errors at each threshold, failed trials, and each further metric."""
    first = next(iter(by_rate))
    found = [Check("EER", "eer_pct", tolerances.of("eer_pct"), "targets")]
    for far, at in by_rate.items():
        words, place = ("", "") if far == first else (f" (--far {far:g})", f"_at_{far:g}")
        misses, accepts = tolerances.of("miss_pct"), tolerances.of_false_accepts(at.far_pct, first)
        found += [
            Check(f"misses{words}", f"miss{place}_pct", misses, "targets", at),
            Check(f"false accepts{words}", f"false_accept{place}_pct", accepts, "non-targets", at),
        ]
    found.append(Check("failed trials", "failed_pct", tolerances.of("failed_pct"), "non-targets"))
    for name in metrics:
        metric, tolerance = declared_metrics()[name], tolerances.of(name)
        if metric.rate_of == "non-targets" and name not in tolerances.named:
            tolerance = tolerances.of_false_accepts(by_rate[first].far_pct, first)
        check = Check(metric.label, name, tolerance, metric.rate_of, None, metric.lower_is_better)
        found.append(check)
    return found


def judge_pair(pairs: Sequence[tuple[Cell, Cell]], checks: Sequence[Check]) -> pd.DataFrame:
    """A row for each (new, old) pair of cells, with every check's change and verdict.

    A check passes only where a rise above its tolerance is ruled out. It is a regression where a
    rise is significant and its estimate exceeds the tolerance. Otherwise the data cannot tell.
    """
    rates = np.stack([_rates(*pair, checks) for pair in pairs], axis=2)
    parts = [
        _judge(check, differences(new, old, pairs, check.rate_of), pairs)
        for check, (new, old) in zip(checks, rates, strict=True)
    ]
    names = pd.DataFrame(
        {"old_system": old.system, "new_system": new.system, "condition": old.condition}
        for new, old in pairs
    )
    speakers = [old.support.n_speakers for _, old in pairs]
    table = pd.concat([names, *parts], axis="columns").assign(n_speakers=speakers)
    return _with_verdict(table, checks).assign(not_judged="")


def worse_deployment(by_side: dict[str, pd.DataFrame], checks: Sequence[Check]) -> pd.DataFrame:
    """One row for each condition, in which each check is that of its worse deployment.

    A regression is worse than an open verdict, and among equal verdicts, the larger rise is. The
    check's column `side` names the deployment, and is empty where there is no choice.
    """
    first, *others = by_side
    table = by_side[first].set_index("condition", drop=False)
    for check in checks:
        table[check.own("side")] = ""
        for side in others:
            other = by_side[side].set_index("condition")
            ours, theirs = (_badness(rows.loc[other.index], check) for rows in (table, other))
            table.loc[other.index, check.own("side")] = np.where(theirs == ours, "", first)
            worse = other.index[theirs > ours]
            table.loc[worse, check.columns] = other.loc[worse, check.columns]
            table.loc[worse, check.own("side")] = side
    return _with_verdict(table.reset_index(drop=True), checks)


def _badness(rows: pd.DataFrame, check: Check) -> Floats:
    rank = rows[check.own("verdict")].map({PASS: 0, INCONCLUSIVE: 4, REGRESSION: 8}).to_numpy()
    rise = rows[f"{check.prefix}difference"].to_numpy() * (1 if check.lower_is_better else -1)
    return rank + np.arctan(rise)  # That orders the rises, and stays within a verdict's rank.


def _with_verdict(table: pd.DataFrame, checks: Sequence[Check]) -> pd.DataFrame:
    verdicts = table[[check.own("verdict") for check in checks]].to_numpy()
    worst = [(verdicts == verdict).any(axis=1) for verdict in (REGRESSION, INCONCLUSIVE)]
    needed = table[[check.own("speakers_needed") for check in checks]]
    return table.assign(
        verdict=np.select(worst, [REGRESSION, INCONCLUSIVE], PASS),
        regression=worst[0],
        speakers_needed=needed.max(axis="columns", skipna=False),
    )


def _judge(check: Check, found: pd.DataFrame, pairs: Sequence[tuple[Cell, Cell]]) -> pd.DataFrame:
    """One check's columns, from its paired differences."""
    rise = found.difference.to_numpy() * (1 if check.lower_is_better else -1)
    margin = (found.difference_high - found.difference).to_numpy()
    ruled_out = rise + margin <= check.tolerance + ROUNDING
    if check.thresholds and check.thresholds.shortfall:
        ruled_out &= np.array([new.digest == old.digest for new, old in pairs])
    cases = [ruled_out, found.significant & (rise > check.tolerance)]
    verdicts = np.select(cases, [PASS, REGRESSION], INCONCLUSIVE)
    needed = [
        _speakers_needed(check, pair, rise[i], margin[i]) if verdicts[i] == INCONCLUSIVE else 0.0
        for i, pair in enumerate(pairs)
    ]
    columns = {
        f"old_{check.column}": found.pop("other_value"),
        f"new_{check.column}": found.pop("value"),
        **{f"{check.prefix}{name}": values for name, values in found.items()},
        check.own("tolerance"): check.tolerance,
        check.own("verdict"): verdicts,
        check.own("speakers_needed"): needed,
    }
    return pd.DataFrame(columns)


def _rates(new: Cell, old: Cell, checks: Sequence[Check]) -> Floats:
    """Each check's new and old figure, as (checks, 2, 1 + resamples)."""
    *both, bootstrap = aligned_scores(new, old)
    counted = paired_trials(both[0], both[1], bootstrap)

    def failed_pct(scores: Floats) -> Floats:
        failed, selected = (
            bootstrap.totals(flags.ravel()) for flags in (np.isneginf(scores), ~np.isnan(scores))
        )
        return 100 * ratio(failed[0] + failed[1], selected[0] + selected[1])

    def measured(check: Check) -> Floats | list[Floats]:
        if at := check.thresholds:
            errors = counted[0].errors_at(at.new), counted[1].errors_at(at.old)
            misses = check.rate_of == "targets"
            return [own.miss_pct if misses else own.false_accept_pct for own in errors]
        if check.column == "failed_pct":
            return [counted[0].supported(failed_pct(scores)) for scores in both]
        return paired(new, old, check.column)

    return np.array([measured(check) for check in checks])


def _speakers_needed(check: Check, pair: tuple[Cell, Cell], rise: float, margin: float) -> float:
    """Roughly how many would settle it if the estimate held.

    Infinite where the estimate lies at the tolerance, and NaN where something other than test
    speakers is lacking.
    """
    speakers = pair[1].support.n_speakers
    if math.isnan(margin):
        return LEAST_SPEAKERS if speakers < LEAST_SPEAKERS else math.nan
    if rise + margin <= check.tolerance:
        return math.nan
    room = rise if rise > check.tolerance else check.tolerance - rise
    if room <= ROUNDING:
        return math.inf
    # A resampled margin shrinks with the root of the speakers, and that of no change seen with
    # their number.
    resampled = margin > least_margin(*pair, check.rate_of) + ROUNDING
    growth = (margin / room) ** (2 if resampled else 1)
    return math.ceil(speakers * growth) if growth <= _MOST_GROWTH else math.inf
