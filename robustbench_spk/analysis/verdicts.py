"""The tables that compare systems. Every place that states a verdict reads it from these."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.analysis import identification
from robustbench_spk.analysis.curves import LIMITS, Curve, breaking_point, snr_gap
from robustbench_spk.analysis.finished import CellsByName, paired
from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.paired import ROUNDING, differences, least_margin, single_difference
from robustbench_spk.analysis.selection_costs import selection_costs
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.bootstrap import ratio
from robustbench_spk.metrics.definitions import ERROR_PAIRS
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames, Row, TableBuilder

EER, LOCKOUT, INTRUSION = "eer_pct", "lockout_pct", "intrusion_pct"
RETUNED_LOCKOUT = "retuned_lockout_pct"
HELPS, HARMS = "helps", "harms"
POINTS_ADDED, RATIO_TO_CLEAN = "points added", "ratio to clean"
_TIMES_THE_RATE = 2


@dataclass(frozen=True)
class Criteria:
    """The metric that ranks, and the rates in % at which a system counts as broken."""

    rank_by: str = EER
    breaking_eer: float = 15
    breaking_miss: float = 25

    @property
    def ranks_by_misses(self) -> bool:
        """It ranks by misses at a fixed threshold, which a system can lower by leaking."""
        return self.rank_by in dict(ERROR_PAIRS)


class Judge:
    """Compares the systems of one run, or of several that were merged.

    `points` are the operating points of every deployment, in any of which a system may leak.
    """

    def __init__(
        self, frames: Frames, cells: CellsByName, criteria: Criteria, points: Sequence[pd.DataFrame]
    ) -> None:
        self.cells, self.criteria = cells, criteria
        self._frames, self._points = frames, points
        self._systems = frames[tables.SYSTEMS].set_index("system", drop=False)
        self._conditions = frames[tables.CONDITIONS]
        self._paired, self.comparison = cache(paired), cache(self._comparison)

    @cached_property
    def _families(self) -> list[list[str]]:
        """The conditions of the robustness score by family: those run for every system."""
        names = self._conditions.condition
        complete = [all((s, name) in self.cells for s in self._systems.index) for name in names]
        scored = self._conditions[self._conditions.in_score & np.array(complete)]
        return [list(rows.condition) for _, rows in scored.groupby("family")] or [["clean"]]

    @cached_property
    def _scope(self) -> list[str]:
        return [name for family in self._families for name in family]

    def _mean(self, values: Floats) -> Floats:
        """Of rows in the order of `_scope`: the mean within each family, then over the families."""
        ends = np.cumsum([len(family) for family in self._families])[:-1]
        return np.mean([family.mean(axis=0) for family in np.split(values, ends)], axis=0)

    def _has(self, system: str, metric: str, conditions: Sequence[str]) -> bool:
        cells = (self.cells.get((system, name)) for name in conditions)
        return all(cell and cell.values(metric) is not None for cell in cells)

    def _own(self, system: str, metric: str, conditions: Sequence[str]) -> Floats:
        return np.array([self.cells[system, name].values(metric) for name in conditions])

    def _both(self, system: str, other: str, metric: str, conditions: Iterable[str]) -> Floats:
        """Two systems' values on the trials that both scored: (2, conditions, 1 + resamples)."""
        pairs = ((self.cells[system, name], self.cells[other, name]) for name in conditions)
        return np.stack([self._paired(*pair, metric) for pair in pairs], axis=1)

    def _comparison(self, system: str, other: str, metric: str) -> pd.DataFrame:
        """The rows that `comparisons` has for two systems when they are ranked by this metric."""
        shared = {
            name: (self.cells[system, name], self.cells[other, name])
            for name in self._conditions.condition
            if self._has(system, metric, [name]) and self._has(other, metric, [name])
        }
        # A selection may keep other trials for each system, and then there is nothing to pair.
        pairs = {name: pair for name, pair in shared.items() if pair[0].basis == pair[1].basis}
        first, second = self._both(system, other, metric, pairs)
        table = differences(first, second, list(pairs.values()), declared_metrics()[metric].rate_of)
        return table.assign(condition=list(pairs))

    def _least(self, system: str, other: str, metric: str) -> float:
        """The margin of no change seen, for a mean under stress."""
        pairs = ((self.cells[system, name], self.cells[other, name]) for name in self._scope)
        return max(least_margin(*pair, declared_metrics()[metric].rate_of) for pair in pairs)

    def _mean_difference(self, system: str, other: str, metric: str) -> Row:
        if len(self._scope) > 1:
            first, second = map(self._mean, self._both(system, other, metric, self._scope))
            return single_difference(first, second, self._least(system, other, metric))
        # The mean of one condition is that condition, and one question has one answer.
        rows = self.comparison(system, other, metric).set_index("condition")
        return dict(rows.drop(columns="p_value").loc[self._scope[0]])

    def verdicts(self) -> Frames:
        found, metric = TableBuilder(), self.criteria.rank_by
        sweeps = self._frames.get(tables.SWEEPS)
        curves = [] if sweeps is None else Curve.all_in(sweeps)
        found.add(tables.LEADERBOARD, self._leaderboard())
        for system, other in combinations(self._systems.index, 2):
            pair = {"system": system, "other": other}
            found.add(tables.COMPARISONS, self.comparison(system, other, metric), **pair)
            found.add(tables.ROBUSTNESS, self._three_meanings(system, other), **pair)
            found.add(tables.SNR_GAPS, self._snr_gaps(system, other, curves), **pair)
        limits = {EER: self.criteria.breaking_eer, LOCKOUT: self.criteria.breaking_miss}
        for system, baseline in self._systems[["system", "baseline"]].to_numpy():
            effects = self._treatment(system, baseline) if baseline else []
            found.add(tables.TREATMENTS, effects, system=system, baseline=baseline)
            costs = selection_costs(system, self._conditions, self.cells)
            found.add(tables.SELECTIONS, costs, system=system)
            for rate, (table, _) in LIMITS.items():
                found.add(table, self._breaking(system, rate, limits[rate], curves), system=system)
        if tables.IDENTIFICATION in self._frames:
            with_tests = identification.with_fold_tests(self._frames[tables.IDENTIFICATION])
            found.add(tables.IDENTIFICATION, with_tests)
        return found.frames()

    def _three_meanings(self, system: str, other: str) -> Iterator[Row]:
        """More robust can mean better under stress, fewer points added, or a smaller ratio."""
        if self._scope == ["clean"]:
            return
        metric = self.criteria.rank_by
        means = np.array(list(map(self._mean, self._both(system, other, metric, self._scope))))
        clean = self._both(system, other, metric, ["clean"])[:, 0]
        stressed = f"stressed {declared_metrics()[metric].label}"
        yield {"meaning": stressed, **self._mean_difference(system, other, metric)}
        added, least = means - clean, self._least(system, other, metric)
        yield {"meaning": POINTS_ADDED, **single_difference(added[0], added[1], least)}
        # A resample with no clean error has an infinite ratio. Without it the rest looks narrow.
        ratios = ratio(means, clean)
        if np.isnan(ratios[np.isfinite(means)]).mean() > 0.025:
            ratios[:, 1:] = np.nan
        yield {"meaning": RATIO_TO_CLEAN, **single_difference(*ratios)}

    def _snr_gaps(self, system: str, other: str, curves: Sequence[Curve]) -> Iterator[Row]:
        shared = set(self.comparison(system, other, EER).condition)
        for curve in curves:
            if curve.axis == "SNR" and shared.issuperset(curve.conditions):
                first, second = self._both(system, other, EER, curve.conditions)
                if gap := snr_gap(curve, first, second, self.criteria.breaking_eer):
                    yield gap

    def _breaking(
        self, system: str, rate: str, limit: float, curves: Sequence[Curve]
    ) -> Iterator[Row]:
        for curve in curves:
            if self._has(system, rate, curve.conditions):
                n_trials = self.cells[system, curve.conditions[-1]].support.independent("targets")
                rates = self._own(system, rate, curve.conditions)
                yield breaking_point(curve, rates, limit, n_trials) | {rate: limit}

    def _treatment(self, system: str, baseline: str) -> Iterator[Row]:
        for metric in (EER, RETUNED_LOCKOUT, LOCKOUT, INTRUSION):
            if self._has(system, metric, self._scope) and self._has(baseline, metric, self._scope):
                rows = self.comparison(system, baseline, metric).drop(columns="p_value")
                mean = self._mean_difference(system, baseline, metric) | {"condition": ""}
                for row in (mean, *rows.to_dict("records")):
                    row["baseline_value"] = row.pop("other_value")
                    verdict = _treatment_verdict(row) if metric in (EER, RETUNED_LOCKOUT) else ""
                    yield {"metric": metric, "verdict": verdict, **row}  # type: ignore[dict-item]

    def _breaking_far(self) -> dict[str, float]:
        """The systems that break the first false-accept rate under any stress, and their worst."""
        if not self._points:
            return {}
        points = pd.concat(self._points)
        points = points[points.far_pct == points.far_pct.iloc[0]]
        leaks = leaking(points[points.condition.isin(["clean", *self._scope])])
        return dict(leaks.groupby("system").false_accept_pct.max())

    def _leaderboard(self) -> Iterator[Row]:
        """Systems are ordered by their paired wins, which failing on hard trials cannot gain."""
        metric, systems = self.criteria.rank_by, self._systems
        wins = dict.fromkeys(systems.index, 0)
        apart = set()
        for pair in combinations(systems.index, 2):
            found = self._mean_difference(*pair, metric)
            if abs(found["difference"]) > ROUNDING:
                wins[better(pair, found["difference"], metric)] += 1
            if found["significant"]:
                apart.add(frozenset(pair))
        rows = self._frames[tables.METRICS]
        failed = rows[rows.selection == ""].groupby("system").n_failed.sum()
        leaky = self._breaking_far()
        barred = leaky if self.criteria.ranks_by_misses else {}
        # The barred go by their false accepts, since the fewest misses come from the worst leak.
        ranked = sorted(
            wins, key=lambda s: (systems.told_condition[s], barred.get(s, 0), -wins[s], failed[s])
        )
        for place, system in enumerate(ranked, 1):
            row = dict(systems.loc[system].drop(["label", "baseline"]))
            row |= {"rank": place, "n_failed": int(failed[system]), "breaks_far": system in leaky}
            row |= {"tied_with_best": frozenset([system, ranked[0]]) not in apart}
            for name in dict.fromkeys([EER, LOCKOUT, INTRUSION, *with_counterpart(metric)]):
                if self._has(system, name, ["clean", *self._scope]):
                    row |= self._summary(system, name)
            yield row

    def _summary(self, system: str, name: str) -> Row:
        metric, values = declared_metrics()[name], self._own(system, name, self._scope)
        worst = int((values[:, 0] if metric.lower_is_better else -values[:, 0]).argmax())
        clean = self.cells[system, "clean"]
        n_trials = clean.support.independent(metric.rate_of) if metric.rate_of else None
        unstressed = self._own(system, name, ["clean"])[0]
        figures = {"clean": unstressed, "mean": self._mean(values), "worst": values[worst]}
        stem = "" if name == EER else f"{name.removesuffix('_pct')}_"
        row: Row = {f"worst_{stem}condition": self._scope[worst]}
        for scope, resampled in figures.items():
            row |= with_interval(f"{scope}_{name}", resampled, n_trials)
        return row


def better(pair: Sequence[str], difference: float, metric: str) -> str:
    """The better of two systems, where `difference` is the first's metric minus the second's."""
    return pair[int((difference > 0) == declared_metrics()[metric].lower_is_better)]


def leaking(points: pd.DataFrame) -> pd.DataFrame:
    """The rows of `operating_points` that break their false-accept rate.

    Their whole interval lies above it, or their estimate is over twice as high. Such a system locks
    few true speakers out, and would otherwise look the safest.
    """
    clearly = points.false_accept_low_pct > points.far_pct
    return points[clearly | (points.false_accept_pct > _TIMES_THE_RATE * points.far_pct)]


def with_counterpart(metric: str) -> tuple[str, ...]:
    """Both errors at a fixed threshold, if the metric is one of them, and else the metric alone."""
    return next((pair for pair in ERROR_PAIRS if metric in pair), (metric,))


def _treatment_verdict(row: Mapping[Any, Any]) -> str:
    if row["significant"]:
        return HELPS if row["difference"] < 0 else HARMS
    return "no interval" if np.isnan(row["difference_low"]) else "no significant difference"
