"""The verdicts in plain sentences. Each states what a table holds, and tests nothing itself."""

import re
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING

import pandas as pd

from robustbench_spk.analysis.breaking_sentences import breaking_points
from robustbench_spk.analysis.deployments import IN_WORDS, Deployments
from robustbench_spk.analysis.enrolment_sentences import enrolment_sentences
from robustbench_spk.analysis.field_sentences import field_sentences, field_warnings
from robustbench_spk.analysis.search_sentences import search_topics
from robustbench_spk.analysis.selection_costs import selection_sentences
from robustbench_spk.analysis.threshold_sentences import (
    at_fixed_threshold,
    leak_sentences,
    operating_points,
)
from robustbench_spk.analysis.treatment_sentences import treatment_sentences
from robustbench_spk.analysis.verdicts import (
    POINTS_ADDED,
    RATIO_TO_CLEAN,
    Criteria,
    better,
    with_counterpart,
)
from robustbench_spk.analysis.weak_spots import hidden_by_pooling
from robustbench_spk.analysis.wording import RunTables, bounds, figure, listed
from robustbench_spk.attacks.sentences import attack_sentences
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.metrics.support import LEAST_SPEAKERS, chance_warning
from robustbench_spk.results import tables
from robustbench_spk.results.schema import with_bounds
from robustbench_spk.shipping.sentences import decision_sentences

if TYPE_CHECKING:
    from robustbench_spk.report.merging import Results

_MOST_WARNINGS, _MANY_TREATMENTS = 6, 2
_CEILING_PCT = 90


def sentences(results: "Results") -> dict[str, list[str]]:
    """By topic, with the answer first. These are the main comparisons; the tables hold all."""
    run, topics = results.deployments, _findings(results)
    # A decision is about one run's systems, so a merged page has none.
    if len(results.runs) == 1 and (decision := results.runs[0].info.get("ship")):
        first, *rest = decision_sentences(run, decision)
        topics = {"Decision": [first, *_faults(run), *rest]} | topics
    return {topic: lines for topic, lines in topics.items() if lines}


def _findings(results: "Results") -> dict[str, list[str]]:
    run, criteria = results.deployments, results.criteria
    metric = declared_metrics()[criteria.rank_by]
    faults = list(_faults(RunTables(results.with_attacks)))
    speakers = int(run.rows(tables.METRICS, condition="clean").n_speakers.min())
    if speakers < LEAST_SPEAKERS:
        none = (
            f"Only {speakers} speakers have target trials, and an interval needs {LEAST_SPEAKERS}. "
            "So there is no verdict."
        )
        return {"Overall": [none, *faults]}
    if tables.SEARCH in run.frames:
        found = search_topics(run)
        return found | {"Overall": [*faults, *leak_sentences(run), *found["Overall"]]}
    champions = run.champions()
    if pd.isna(run.rows(tables.LEADERBOARD)[with_bounds(f"mean_{criteria.rank_by}")[1]]).any():
        none = f"The ranking by {metric.label} has no interval, so there is no verdict."
        return {"Overall": [none, *faults]}
    answer = [*_answers(run, criteria), *at_fixed_threshold(run, champions[0])]
    if results.both_sides is None and any(own.both_sides for own in results.runs):
        answer.append(
            "This is with clean enrolments only, since not every run has degraded ones too. Those "
            "can let in far more impostors: see each run's own page."
        )
    working = [system for system in champions if not _near_chance(run, system)]
    return {
        "Overall": [*faults, *field_warnings(run), *leak_sentences(run), *answer, *_cautions(run)],
        "Field recordings": list(field_sentences(run, champions)),
        "Attacks": list(attack_sentences(results.with_attacks, metric)),
        "Model against model": [_duel(run, criteria, *pair) for pair in _like_with_like(run)],
        "Operating points": [line for own in working for line in operating_points(run, own)],
        "Breaking points": _in_each(run, breaking_points, champions),
        "Shifts in the trials": _in_each(run, selection_sentences, champions),
        "Weak spots": _in_each(run, hidden_by_pooling, champions[:1]),
        "Enrolment size": list(enrolment_sentences(run, champions[0])),
        "Treatments": list(treatment_sentences(run)),
    }


def _faults(run: RunTables) -> Iterator[str]:
    """What a reader must know before any figure: a model that does not work, or that fails."""
    board = run.rows(tables.LEADERBOARD)
    for row in board.drop_duplicates("model").head(_MOST_WARNINGS).to_dict("records"):
        if warning := chance_warning(row["clean_eer_pct"]):
            eer = figure(row, "clean_eer_pct")
            yield f"{run.system(row['system'])} has a clean EER of {eer}. {warning}"
    failing = board[board.n_failed > 0].drop_duplicates("model")
    for system in failing.system:
        rows = run.rows(tables.METRICS, system=system, selection="")
        most = rows.condition[rows.n_failed.idxmax()]
        yield (
            f"{run.system(system)} failed on {rows.n_failed.sum():,} trials, most often "
            f"{run.under(most)}."
        )
    if len(failing):
        yield (
            "A failed target trial is a miss. Failed non-target trials are left out, so compare "
            "systems by the verdicts, which use the trials that both scored."
        )


def _in_each(
    run: Deployments, say: Callable[[RunTables, str], Iterator[str]], systems: list[str]
) -> list[str]:
    """Sentences on some systems, and those of the second deployment where they read otherwise."""
    said: dict[str, list[str]] = {"test": [], "both": []}
    for system in systems:
        for side, own in run.having(system).items():
            said[side] += say(own, system)
    return said["test"] + [_when("both", text) for text in said["both"] if text not in said["test"]]


def _when(side: str, sentence: str) -> str:
    """A sentence begins with a system's name, which keeps its capital, or with one of our words."""
    rest = re.sub(
        r"^(No (?=clear|system)|By |For |The |Over )", lambda word: word[0].lower(), sentence
    )
    return f"{IN_WORDS[side].capitalize()}, {rest}"


def _answers(run: Deployments, criteria: Criteria) -> list[str]:
    """The ranking in each deployment. Neither alone is the answer."""
    first, *rest = _answer(run, criteria)
    if run.both is None:
        return [first, *rest]
    other, *more = _answer(run.both, criteria)
    only_first = [line for line in rest if line not in more]  # What holds for both comes last.
    return [_when("test", first), *only_first, _when("both", other), *more]


def _answer(run: RunTables, criteria: Criteria) -> Iterator[str]:
    name = criteria.rank_by
    board, metric = run.rows(tables.LEADERBOARD), declared_metrics()[name]
    best, rivals = board.iloc[0], board.iloc[1:]
    clean, mean = (figure(best, f"{scope}_{name}", metric.unit) for scope in ("clean", "mean"))
    figures = f"its {metric.label} on clean audio is {clean}"
    if best.worst_condition != "clean":
        figures = f"its mean {metric.label} under stress is {mean}, from {clean} on clean audio"
    several_models = board.model.nunique() > 1
    deployable = rivals[~rivals.told_condition]
    # Misses at a fixed threshold are no measure of a system that lets too many impostors in.
    barred = board.breaks_far & criteria.ranks_by_misses
    fair = deployable[~barred[deployable.index]]
    tied = [run.system(system) for system in fair.system[fair.tied_with_best]]
    if barred.iloc[0]:
        yield (
            f"No system holds its false accepts to the rate asked for, so none wins by "
            f"{metric.label}. {run.system(best.system)} lets in the fewest: {figures}."
        )
    elif fair.empty:
        yield f"For {run.system(best.system)}, the{figures.removeprefix('its')}."
    elif tied:
        opening = "No clear winner. " * several_models
        yield f"{opening}{run.system(best.system)} ranks first: {figures}."
        yield (
            f"There is no significant difference between it and {listed(tied)}, which does not "
            "show that they are equal."
        )
    else:
        others = run.system(fair.system.iloc[0]) if len(fair) == 1 else "every other system"
        if 1 < len(fair) < len(deployable):
            others += " that holds its false-accept rate"
        lead = "wins, with" if several_models else "ranks first, with"
        yield f"{run.system(best.system)} {lead} a significant lead over {others}: {figures}."
    if len(deployable) > len(fair) and not barred.iloc[0]:
        names = [run.system(system) for system in deployable.system.drop(fair.index)]
        yield f"Letting in too many impostors bars {listed(names)} from winning by {metric.label}."
    if len(rivals) > len(deployable):
        yield (
            "Systems that are told how each clip was degraded are a best case, and take no part "
            "in this answer."
        )


def _cautions(run: RunTables) -> Iterator[str]:
    """How the answer's means are weighted, and what its choice among many systems costs."""
    scored = run.conditions[run.conditions.in_score]
    if scored.family.value_counts().nunique() > 1:
        yield "The mean under stress gives each family of stress the same weight."
    board = run.rows(tables.LEADERBOARD, told_condition=False)
    if len(board) - board.model.nunique() >= _MANY_TREATMENTS:
        yield (
            f"The first of these {len(board)} systems was picked on the test speakers, so its "
            "figures are optimistic. `ship` chooses on other speakers."
        )


def _near_chance(run: RunTables, system: str) -> bool:
    return bool(chance_warning(run.rows(tables.LEADERBOARD, system=system).clean_eer_pct.iloc[0]))


def _like_with_like(run: RunTables) -> Iterator[tuple[str, str]]:
    """For each two of the best models, two systems that differ in the model alone."""
    board = run.rows(tables.LEADERBOARD, told_condition=False)
    stages = list(tables.STAGE_COLUMNS)
    for first, second in combinations(board.model.unique()[:3], 2):
        ours, theirs = board[board.model == first], board[board.model == second]
        alike = ours.merge(theirs, on=stages)
        if alike.empty:  # One brings its own back end, so only their treatments can be alike.
            alike = ours.merge(theirs, on=[name for name in stages if name != "backend"])
        yield alike.system_x.iloc[0], alike.system_y.iloc[0]


def _duel(run: Deployments, criteria: Criteria, first: str, second: str) -> str:
    metric, board = declared_metrics()[criteria.rank_by], run.rows(tables.LEADERBOARD)
    both = board.set_index("system").loc[[first, second]]
    names = run.system(first), run.system(second)
    beside = []
    for error in set(with_counterpart(criteria.rank_by)) - {criteria.rank_by}:
        ours, theirs = (figure(run.highest(system, error), error) for system in (first, second))
        beside.append(f"{declared_metrics()[error].label} at worst: {ours} against {theirs}.")
    if criteria.ranks_by_misses and both.breaks_far.any():
        leaky = listed([run.system(system) for system in both.index[both.breaks_far]])
        return (
            f"{names[0]} against {names[1]}: their misses cannot be compared, since too many "
            f"impostors get past {leaky}. {beside[0]}"
        )
    rows = run.between(tables.COMPARISONS, first, second)
    winners = [better(names, own, criteria.rank_by) for own in rows.difference[rows.significant]]
    wins = [
        f"{name} is significantly better under {winners.count(name)} of {len(rows)} conditions"
        for name in names
        if name in winners
    ]
    outcome = "; ".join(wins) or "no significant difference under any single condition"
    parts = [f"{names[0]} against {names[1]}{run.when('test')}: {outcome}.", *beside]
    at_ceiling = any(_near_chance(run, system) for system in (first, second))
    at_ceiling |= bool(metric.rate_of) and both[f"clean_{criteria.rank_by}"].max() > _CEILING_PCT
    subjects = {POINTS_ADDED: "change from clean audio", RATIO_TO_CLEAN: "ratio to clean audio"}
    for row in run.between(tables.ROBUSTNESS, first, second).dropna().to_dict("records"):
        if row["meaning"] in subjects and at_ceiling:
            continue  # Guessing or rejecting everyone cannot get worse, which is no robustness.
        subject = subjects.get(row["meaning"], f"mean {metric.label} under stress")
        digits = 1 if metric.unit == "%" and row["meaning"] != RATIO_TO_CLEAN else 2
        winner = better(names, row["difference"], criteria.rank_by)
        verdict = f"{winner} is better" if row["significant"] else "no significant difference"
        values = f"{row['value']:.{digits}f} against {row['other_value']:.{digits}f}"
        parts.append(f"In the {subject} ({values}), {verdict}.")
    # Every curve that shows a gap is named, whichever system it favours.
    gaps = run.between(tables.SNR_GAPS, first, second)
    for row in gaps[gaps.significant.astype(bool)].to_dict("records"):
        ahead = row["gap_db"] > 0
        ends = (row["gap_low_db"], row["gap_high_db"])
        low, high = ends if ahead else (-ends[1], -ends[0])
        parts.append(
            f"At {row['at_eer_pct']:.1f} % EER, {names[int(not ahead)]} withstands "
            f"{abs(row['gap_db']):.1f} dB{bounds(low, high)} more {run.curve(row['curve'])}."
        )
    return " ".join(parts)
