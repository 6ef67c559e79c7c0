"""What a table or a figure must say about itself once it has left its run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.wording import BEST_CASE_NOTE, RunTables, listed
from robustbench_spk.core.errors import UserError
from robustbench_spk.metrics import METRICS
from robustbench_spk.metrics.base import Metric
from robustbench_spk.metrics.definitions import ERROR_PAIRS
from robustbench_spk.results import tables

DEPLOYMENTS = {"test": "Clean enrolments", "both": "Enrolments degraded too"}
_DEPLOYMENT_NOTES = {
    "test": "Stress was applied to the test side only, with clean enrolments.",
    "both": "Stress was applied to both sides, so the enrolments were degraded too.",
}
_WHOSE = {"test trials": "the test speakers", "development speakers": "the development speakers"}


def measured_metric(run: RunTables, name: str) -> Metric:
    metric = METRICS.load(name)
    if name not in run.rows(tables.METRICS):
        raise UserError(f"This run has no figures for '{name}'.")
    return metric


def metric_title(metric: Metric) -> str:
    return f"{metric.label} ({metric.unit})" if metric.unit else metric.label


def tested_on(info: Mapping[str, Any]) -> str:
    """The test set with its sizes, as the page's heading and the paragraph give it."""
    data, half = info["data"], info["study"].get("half")
    return (
        f"{f'the {half} half of ' if half else ''}{data['name']}: {data['speakers']:,} "
        f"{'synthetic ' * data['synthetic']}speakers, {data['clips']:,} clips, "
        f"{data['n_target']:,} target and {data['n_nontarget']:,} non-target trials."
    )


def deployment_notes(run: Deployments) -> list[str]:
    """Which deployment the figures are of, if any audio was degraded."""
    return [_DEPLOYMENT_NOTES[run.side]] if run.degrades else []


def _first_points(run: RunTables) -> pd.DataFrame:
    """The operating point of each system's lock-out."""
    return run.rows(tables.OPERATING_POINTS).drop_duplicates("system").dropna(subset="threshold")


def threshold_in_brief(run: RunTables) -> str:
    """For an axis, as in "threshold for 1 % false accepts"."""
    points = _first_points(run)
    rates = (f"{rate:g} %" for rate in points.far_pct[points.threshold_on != "given"].unique())
    ways = [f"threshold for {rate} false accepts" for rate in rates]
    return " or ".join(ways + ["given threshold"] * bool((points.threshold_on == "given").any()))


def threshold_notes(run: RunTables) -> Iterator[str]:
    """What lock-out is, and how each system's threshold was set."""
    points = _first_points(run)
    ways = pd.Series([_how_set(run, point) for point in points.itertuples()], list(points.system))
    if len(ways):
        yield "Lock-out is the miss rate at one fixed threshold for each system."
    for way, own in ways.groupby(ways, sort=False):
        whose = listed([run.system(system) for system in own.index], None)
        subject = "That threshold" if len(own) == len(ways) else f"The threshold of {whose}"
        yield f"{subject} was {way}."


def _how_set(run: RunTables, point: Any) -> str:
    rate = f"{point.far_pct:g} % false accepts"
    whose = _WHOSE.get(point.threshold_from, f"the {point.threshold_from}")
    ways = {
        "given": f"fixed beforehand at {float(point.threshold)!r}",
        "field": f"set for {rate} on recordings from the deployment",
        "all": f"set for {rate} on all conditions pooled, with {whose}",
        "worst": f"set for at most {rate} under each tested condition and deployment, with {whose}",
        "ship": f"set with a margin for at most {rate} under each tested condition and deployment, "
        "with the development speakers",
    }
    on_one = f"set for {rate} on {run.condition(point.threshold_on)}, with {whose}"
    return ways.get(point.threshold_on, on_one)


def saved_notes(run: RunTables, infos: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """For the files that the page saves: what any must say, and what one of lock-out must."""
    return {
        "always": " ".join(dict.fromkeys(c for info in infos for c in info["caption_caveats"])),
        "lockout": " ".join(threshold_notes(run)),
        "threshold": threshold_in_brief(run),
    }


def caption_notes(
    run: Deployments, metrics: Sequence[str], systems: Sequence[str]
) -> Iterator[str]:
    """The sentences that follow a caption's first, for some metrics of some systems."""
    yield f"Tested on {tested_on(run.info)}"
    yield from deployment_notes(run)
    lockouts, at_eer = ERROR_PAIRS
    if set(metrics) & set(lockouts):
        yield from threshold_notes(run)
    if set(metrics) & set(at_eer):
        yield "Each system's threshold was fixed where its two errors are equal on clean audio."
    if "retuned_lockout_pct" in metrics:
        rate = _first_points(run).far_pct.iloc[0]
        yield f"The threshold was set again under each condition, for {rate:g} % false accepts."
    if {"min_dcf", "act_dcf"} & set(metrics):
        yield f"The target prior is {run.info['study']['p_target']:g}, with unit costs."
    if run.systems.told_condition[list(systems)].any():
        yield BEST_CASE_NOTE
    failed = run.rows(tables.METRICS, selection="").groupby("system").n_failed.sum()
    if counts := [f"{n:,} for {run.system(s)}" for s in systems if (n := failed.get(s))]:
        yield (
            f"Trials failed: {listed(counts, None)}. A failed target trial counts as a miss, and a "
            "failed non-target trial is left out."
        )
    yield from run.info["caption_caveats"]
