"""Tables that compare systems. They need only a run's metrics and resamples."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from robustbench_spk.analysis.curves import Curve, breaking_point, snr_gap
from robustbench_spk.analysis.paired import ALPHA, Resampled, compare, holm, simultaneous
from robustbench_spk.analysis.rates import Row, with_interval
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.bootstrap import interval, ratio

Tables = dict[str, pd.DataFrame]
SYSTEM_COLUMNS = ["system", "model", "backend", "norm", "denoiser", "regime"]


def stressed_conditions(metrics: pd.DataFrame) -> pd.DataFrame:
    """The conditions of the robustness score: degraded audio, all trials, run for every system."""
    complete = metrics.groupby("condition").system.transform("size") == metrics.system.nunique()
    stressed = metrics[complete & (metrics.condition != "clean") & (metrics.selection == "")]
    return stressed.drop_duplicates("condition")


def robustness(system: Resampled, stressed: pd.DataFrame) -> Floats:
    """Per resample, the mean EER within each family and then over the families."""
    families = [list(rows.condition) for _, rows in stressed.groupby("family")] or [["clean"]]
    return np.mean([system.under(names).eer.mean(axis=0) for names in families], axis=0)


def judge(tables: Tables, breaking_eer: float) -> Tables:
    metrics = tables["metrics"]
    systems = Resampled.by_system(tables["resamples"])
    stressed = stressed_conditions(metrics)
    means = {name: robustness(system, stressed) for name, system in systems.items()}
    curves = Curve.all_in(metrics.drop_duplicates("condition"))
    pairs = list(combinations(systems, 2))
    comparisons = [
        pd.DataFrame({"system": one, "other": other, **compare(systems[one], systems[other])})
        for one, other in pairs
    ]
    breaking = [
        {"system": name, **breaking_point(curve, system, breaking_eer)}
        for name, system in systems.items()
        for curve in curves
        if curve.measured_for(system)
    ]
    gaps = [
        {"system": one, "other": other, **gap}
        for one, other in pairs
        for curve in curves
        if curve.axis == "SNR"
        and curve.measured_for(systems[one])
        and curve.measured_for(systems[other])
        if (gap := snr_gap(curve, systems[one], systems[other], breaking_eer))
    ]
    overall = [
        {"system": one, "other": other, **row}
        for one, other in (pairs if len(stressed) else [])
        for row in _three_meanings(systems[one], means[one], systems[other], means[other])
    ]
    verdicts = {
        "leaderboard": _leaderboard(metrics, systems, means, stressed),
        "comparisons": pd.concat(comparisons, ignore_index=True) if pairs else pd.DataFrame(),
        "robustness": pd.DataFrame(overall),
        "breaking_points": pd.DataFrame(breaking),
        "snr_gaps": pd.DataFrame(gaps),
    }
    if len(tables.get("identification", [])):
        verdicts["identification"] = _with_fold_tests(tables["identification"])
    return verdicts


def _three_meanings(one: Resampled, ours: Floats, other: Resampled, theirs: Floats) -> list[Row]:
    """More robust can mean a lower EER under stress, fewer points added, or a smaller ratio."""
    our_clean, their_clean = one.under(["clean"]).eer[0], other.under(["clean"]).eer[0]
    meanings = {
        "stressed EER": (ours, theirs),
        "points added": (ours - our_clean, theirs - their_clean),
        "ratio to clean": (ratio(ours, our_clean), ratio(theirs, their_clean)),
    }
    rows = []
    for meaning, (a, b) in meanings.items():
        difference, low, high = interval(a - b)
        rows.append(
            {
                "meaning": meaning,
                "value": a[0],
                "other_value": b[0],
                "difference": difference,
                "difference_low": low,
                "difference_high": high,
                "significant": bool(low > 1e-9 or high < -1e-9),
            }
        )
    return rows


def _leaderboard(
    metrics: pd.DataFrame,
    systems: dict[str, Resampled],
    means: dict[str, Floats],
    stressed: pd.DataFrame,
) -> pd.DataFrame:
    ranked = sorted(means, key=lambda name: means[name][0])
    # The best was picked after looking, so the margin must hold for every pair at once.
    pairs = list(combinations(ranked, 2))
    behind = np.zeros(len(ranked), dtype=bool)
    if pairs:
        low = simultaneous(np.array([means[worse] - means[better] for better, worse in pairs]))[0]
        behind[1:] = low[: len(ranked) - 1] > 1e-9
    rows = []
    for place, name in enumerate(ranked):
        own = metrics[metrics.system == name]
        scope = systems[name].under(list(stressed.condition) or ["clean"])
        worst = int(scope.eer[:, 0].argmax())
        rows.append(
            {
                **own.iloc[0][SYSTEM_COLUMNS],
                "rank": place + 1,
                "tied_with_best": not behind[place],
                **with_interval("clean_eer_pct", systems[name].under(["clean"]).eer[0] / 100),
                **with_interval("mean_eer_pct", means[name] / 100),
                **with_interval("worst_eer_pct", scope.eer[worst] / 100),
                "worst_condition": scope.conditions[worst],
                "n_failed": int(own.n_failed[own.selection == ""].sum()),
            }
        )
    return pd.DataFrame(rows)


def _with_fold_tests(identification: pd.DataFrame) -> pd.DataFrame:
    """Student's paired t test of each system's F1 over folds against the condition's best."""
    table = identification.assign(t_test_p=np.nan, tied_with_best=None)
    for _, rows in table.groupby("condition"):
        if len(set(map(len, rows.fold_f1))) > 1 or len(rows.fold_f1.iloc[0]) < 2 or len(rows) < 2:
            continue
        folds, best = np.stack(list(rows.fold_f1)), int(rows.macro_f1.argmax())
        differing = np.ptp(folds - folds[best], axis=1) > 1e-12
        p_values = np.where(np.isclose(folds, folds[best]).all(axis=1), 1.0, 0.0)
        p_values[differing] = ttest_rel(folds[differing], folds[[best]], axis=1).pvalue
        others = np.arange(len(rows)) != best
        p_values[others] = holm(p_values[others])
        table.loc[rows.index, "t_test_p"] = p_values
        table.loc[rows.index, "tied_with_best"] = p_values >= ALPHA
    return table
