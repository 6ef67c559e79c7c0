"""Counts of the stored scores: both errors at the stops of the page's slider, and histograms."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from robustbench_spk.analysis.finished import Cell, CellsByName
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.results.builder import Row

_BINS = 40
_QUANTILES = np.linspace(0, 1, 21)
_FALSE_ACCEPT_RATES = np.geomspace(1e-4, 0.2, 16)


def _split_scores(cell: Cell) -> tuple[Floats, Floats]:
    """The target and the non-target scores that count, each sorted, over all draws.

    Failures count as in `ScoredTrials`: a failed target stays, at -inf. Failed non-targets are left
    out, unless all failed, and then all are let in.
    """
    scores = cell.scores().astype(float)
    target = cell.run.trials.target.to_numpy()
    targets, others = (part[~np.isnan(part)] for part in (scores[:, target], scores[:, ~target]))
    scored = others[~np.isneginf(others)]
    return np.sort(targets), np.sort(scored) if len(scored) else np.full(len(others), np.inf)


def histograms(targets: Floats, nontargets: Floats) -> Row:
    """The counts of both kinds of score, in equal bins from the lowest score to the highest."""
    most = np.finfo(np.float32).max  # Failed trials have no place on the axis.
    targets, nontargets = (part[np.abs(part) < most] for part in (targets, nontargets))
    edges = np.histogram_bin_edges(np.r_[targets, nontargets], _BINS)
    return {
        "lowest": float(edges[0]),
        "highest": float(edges[-1]),
        "targets": np.histogram(targets, edges)[0].tolist(),
        "nontargets": np.histogram(nontargets, edges)[0].tolist(),
    }


def _purposes(point: OperatingPoint, is_given: bool) -> dict[float, dict[str, str]]:
    """What each threshold that the run fixed is for, by keys that are alike for every system."""
    purposes = {point.threshold: {"eer": "the clean EER"}}
    for fixed in point.by_far:
        if fixed.supported:
            words = f"{fixed.far_pct:g} % false accepts"
            if is_given and fixed is point.main:
                words = "the given value"
            purposes.setdefault(fixed.values[0], {})[f"{fixed.far_pct:g}"] = words
    return purposes


def _rounded(values: Floats) -> list[float]:
    """To the fewest decimals that keep them apart, and two more."""
    gaps = np.diff(np.unique(values))
    decimals = 2 - int(np.floor(np.log10(gaps.min()))) if len(gaps) else 6
    return [round(value, decimals) for value in values.tolist()]


def _spread_thresholds(clean: Cell, hardest: Cell) -> set[float]:
    """Dense where scores are, and where few impostors get in. Rounded as the page shows them."""
    parts = [part[np.isfinite(part)] for cell in (clean, hardest) for part in _split_scores(cell)]
    found = [np.quantile(part, _QUANTILES) for part in parts if len(part)]
    if len(impostors := parts[1]):
        found.append(np.quantile(impostors, 1 - _FALSE_ACCEPT_RATES))
    return {value for values in found for value in _rounded(values)}


def threshold_stops(cells: CellsByName, given: Collection[str]) -> pd.DataFrame:
    """Each system's thresholds, from the lowest. The `main` one is that of the lock-out.

    The user gave those of the systems in `given`.
    """
    rows = []
    for system in dict.fromkeys(system for system, _ in cells):
        clean, own = cells[system, "clean"], (cells[key] for key in cells if key[0] == system)
        hardest = max(own, key=lambda cell: np.nan_to_num(cell.resamples["eer_pct"][0]))
        point = clean.point()
        main = point.threshold if point.main is None else point.main.values[0]
        purposes = _purposes(point, system in given)
        for value in sorted({*purposes, *_spread_thresholds(clean, hardest)}):
            aims = purposes.get(value, {})
            words = {"purpose": " and ".join(aims.values()), "aims": list(aims)}
            rows.append({"system": system, "threshold": value, **words, "main": value == main})
    return pd.DataFrame(rows)


def score_counts(cells: CellsByName, stops: pd.DataFrame) -> pd.DataFrame:
    """For each system and condition, the count of each error at each stop, and the histograms."""
    thresholds = {system: own.to_numpy() for system, own in stops.groupby("system").threshold}
    rows = []
    for (system, condition), cell in cells.items():
        targets, others = _split_scores(cell)
        rows.append(
            {
                "system": system,
                "condition": condition,
                "n_target": len(targets),
                "n_nontarget": len(others),
                "misses": np.searchsorted(targets, thresholds[system]),
                "false_accepts": len(others) - np.searchsorted(others, thresholds[system]),
                **histograms(targets, others),
            }
        )
    return pd.DataFrame(rows)
