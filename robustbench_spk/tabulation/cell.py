"""From the scores of one system under one condition to its rows in every table."""

import json
from collections import defaultdict
from dataclasses import asdict, replace

import numpy as np

from robustbench_spk.analysis import breakdowns, details
from robustbench_spk.analysis.finished import on_common_trials
from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.resampling import ClipResampling, SourceWeights, drawn_parts
from robustbench_spk.core.fingerprints import array_fingerprint
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.bootstrap import Bootstrap
from robustbench_spk.metrics.operating_point import FarThreshold, OperatingPoint, nontargets_needed
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row
from robustbench_spk.results.migration import pairing_key
from robustbench_spk.results.schema import Table
from robustbench_spk.study.threshold_rule import FIELD, GIVEN
from robustbench_spk.tabulation.inputs import CellInputs, ClipChanges

_WHOSE = {GIVEN: "user", FIELD: "field recordings"}


def cell_rows(cell: CellInputs) -> dict[str, list[Row]]:
    """A cell's figures, by the name of their table. They depend on nothing but its inputs."""
    point, facts, sources = cell.point, cell.trials, cell.draws.sources
    bootstrap = facts.resampling.under(sources, len(cell.scores))
    trials = ScoredTrials(cell.scores.ravel(), bootstrap)
    measured = {
        name: metric.resampled(trials, point) for name, metric in declared_metrics().items()
    }
    resampled = {name: values for name, values in measured.items() if values is not None}
    row = asdict(trials.support) | {"n_failed": trials.n_failed}
    row |= {"threshold": point.threshold, "threshold_from": point.source}
    for name, values in resampled.items():
        row |= with_interval(name, values, *declared_metrics()[name].bounds(trials))
    row |= _further_eers(cell, trials, bootstrap) | _treatment_effects(cell, sources)
    whose = point.source.removeprefix("clean ")
    points = [
        _operating_point(trials, own)
        | {"threshold_on": on, "threshold_from": _WHOSE.get(on, whose)}
        for own, on in zip(point.by_far, cell.threshold_on, strict=True)
    ]
    parts = drawn_parts(cell.draws.table, cell.draws.broken_down_by, facts.table.test_id)
    found = {
        tables.METRICS: [row],
        tables.RESAMPLES: [{"metric": n, "values": v.tolist()} for n, v in resampled.items()],
        tables.OPERATING_POINTS: points,
        tables.DETAILS: [details.curves(trials.scores, trials.target) | _worst_trials(cell)],
        tables.SPEAKERS: breakdowns.by_speaker(trials, facts.speakers, point.threshold),
        tables.REPEATS: _by_repeat(cell.scores, bootstrap, point),
        tables.SOURCES: [
            {"step": step, "source": names[index], **rates}
            for step, (names, drawn) in parts.items()
            for index, rates in breakdowns.by_index(trials, trials.aligned(drawn), point).items()
        ],
        tables.CELLS: [_pairing(cell, sources_resampled=sources is not None)],
        tables.ATTACKS: [cell.attack.row(bootstrap, point, cell.threshold_on[0])]
        if cell.attack
        else [],
    }
    return {table.name: rows for table, rows in (found | _by_column(cell, trials)).items()}


def _further_eers(cell: CellInputs, trials: ScoredTrials, bootstrap: Bootstrap) -> Row:
    """The EER that the condition adds, and that of the trials which cross sessions."""
    facts = cell.trials
    scores, clean = on_common_trials(cell.scores, cell.reference, facts.resampling.speakers.target)
    unchanged = np.array_equal(scores, cell.scores, equal_nan=True)
    paired = trials if unchanged else ScoredTrials(scores.ravel(), bootstrap)
    row = with_interval("added_eer_pct", paired.eer_pct - facts.clean_eer(clean))
    within = trials.aligned(facts.within_session)
    if within.any() and (crossing := trials.subset(~within)).support.enough:
        targets = crossing.support.independent("targets")
        row |= with_interval("cross_session_eer_pct", crossing.eer_pct, targets)
    return row


def _treatment_effects(cell: CellInputs, sources: SourceWeights | None) -> Row:
    """What a denoiser does to clean audio and to embeddings, and an enhancer to the audio."""
    row: Row = {}

    def means(clips: ClipChanges | None, sources: SourceWeights | None) -> dict[str, Floats]:
        if clips is None or not clips.ids:
            return {}
        places = list(zip(clips.repeats, clips.ids, strict=True))
        drawn = sources.weights[sources.row.loc[places].to_numpy()] if sources else None
        resampling = ClipResampling(clips.speakers, len(cell.trials.speakers), drawn)
        values = {"before": clips.before, "after": clips.after}
        return {when: resampling.mean(own) for when, own in values.items() if own is not None}

    if cell.misinformed is not None:
        after, before = map(cell.trials.clean_eer, (cell.misinformed, cell.reference))
        row |= with_interval("denoised_clean_eer_pct", after)
        row |= with_interval("clean_cost_pct", after - before)
    for when, values in means(cell.distances, None).items():
        row |= with_interval(f"distance_{when}", values)
    if len(quality := means(cell.si_sdr, sources)) == 2:
        quality["gain"] = quality["after"] - quality["before"]
    for when, values in quality.items():
        row |= with_interval(f"si_sdr_{when}_db", values)
    return row


def _operating_point(trials: ScoredTrials, fixed: FarThreshold) -> Row:
    targets, nontargets = map(trials.support.independent, ("targets", "non-targets"))
    errors = trials.errors_with(fixed)
    retuned = trials.threshold_for(fixed.far_pct)
    needs = f"{fixed.far_pct:g} % false accepts need {nontargets_needed(fixed.far_pct):,}"
    note = ""
    if not fixed.supported:
        note = (
            f"{needs} non-target trials to set a threshold on, and there are {fixed.n_nontarget:,}"
        )
    elif not retuned.supported:
        note = f"{needs} non-target trials to tune again on, and there are {retuned.n_nontarget:,}"
    return {
        "far_pct": fixed.far_pct,
        "note": note,
        **with_interval("threshold", fixed.values),
        **with_interval("miss_pct", errors.miss_pct, targets),
        **with_interval("false_accept_pct", errors.false_accept_pct, nontargets),
        **with_interval("retuned_miss_pct", trials.errors_at(retuned.values).miss_pct, targets),
    }


def _by_repeat(scores: Floats, bootstrap: Bootstrap, point: OperatingPoint) -> list[Row]:
    if len(scores) == 1:
        return []
    size, rows = scores.shape[1], []
    for repeat, drawn in enumerate(scores):
        own = replace(bootstrap.subset(slice(repeat * size, (repeat + 1) * size)), repeats=1)
        (row,) = breakdowns.cell_rows([ScoredTrials(drawn, own)], point)
        rows.append({"repeat": repeat, **row})
    return rows


def _by_column(cell: CellInputs, trials: ScoredTrials) -> dict[Table, list[Row]]:
    found: dict[Table, list[Row]] = {tables.GROUPS: [], tables.MISMATCH: [], tables.LANGUAGES: []}
    for column, (values, enrol, test) in cell.trials.labels.items():
        counted = (values, trials.aligned(enrol), trials.aligned(test))
        groups = breakdowns.by_group(trials, counted, cell.point)
        found[tables.GROUPS] += [{"column": column, **row} for row in groups]
        asked = column in cell.trials.mismatch_columns
        # A selection by language would leave most of that matrix empty.
        languages = column == "language" and not np.isnan(cell.scores).any()
        matrix = breakdowns.by_mismatch(trials, counted, cell.point) if asked or languages else []
        for enrolled, tested, rates in matrix:
            if asked:
                place = {"column": column, "enrol_value": enrolled, "test_value": tested}
                found[tables.MISMATCH].append(place | rates)
            if languages:
                place = {"enrol_language": enrolled, "test_language": tested}
                found[tables.LANGUAGES].append(place | rates)
    return found


def _worst_trials(cell: CellInputs) -> Row:
    """The worst trials of the first draw as JSON, with what was drawn for each one's test clip."""
    facts, scores, draws = cell.trials, cell.scores[0], cell.draws.table
    worst = details.worst_trials(scores, facts.resampling.speakers.target)
    tested = facts.table.test_id.iloc[worst]
    steps = draws[(draws["repeat"] == 0) & draws.id.isin(tested)]
    drawn = defaultdict(list)
    for step in steps.drop(columns=["condition", "side", "repeat"]).to_dict("records"):
        clip = step.pop("id")
        drawn[clip].append({name: value for name, value in step.items() if value == value})
    rows = [
        {
            "enrol": facts.enrolment.name.iloc[trial],
            "test": clip,
            "target": bool(facts.table.target.iloc[trial]),
            "score": scores[trial],
            "drawn": drawn[clip],
        }
        for trial, clip in zip(worst, tested, strict=True)
    ]
    return {"worst": json.dumps(rows)}


def _pairing(cell: CellInputs, sources_resampled: bool) -> Row:
    """What decides whether two cells hold the same scores, and may be subtracted as stored."""
    order = cell.trials.by_pair
    scores = cell.scores[:, order]
    failed = np.flatnonzero(np.isneginf(scores) & ~cell.trials.resampling.speakers.target[order])
    pairing = pairing_key(sources_resampled, failed.tolist())
    return {"pairing": pairing, "digest": array_fingerprint([scores])}
