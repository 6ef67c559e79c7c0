"""Score one system's identification protocols and scenarios, and fill the tables with that."""

from dataclasses import replace
from functools import partial

import numpy as np

from robustbench_spk.analysis import identification
from robustbench_spk.analysis.identification import Population, Ranking
from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.paired import with_change
from robustbench_spk.analysis.resampling import SourceWeights
from robustbench_spk.conditions.conditions import Condition
from robustbench_spk.conditions.protocols import Protocol
from robustbench_spk.conditions.scenarios import Scenario
from robustbench_spk.evaluation.draws import Draws
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.metrics.support import LEAST_SPEAKERS, unseen_rate_pct
from robustbench_spk.models.system import System
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row, TableBuilder
from robustbench_spk.study.plan import TrialSet

Rankings = dict[str, Ranking]
"""By the name of the score that ranks."""


def add_identification(
    evaluator: Evaluator, draws: Draws, system: System, found: TableBuilder
) -> None:
    plan = evaluator.plan
    if not plan.identification:
        return
    corpus, closed_set = plan.test.data.corpus, plan.identification["closed-set"]
    # Every protocol tests some of the closed set's clips, which draw alike in all of them.
    tested = TrialSet(plan.test.data, closed_set)
    drawn = {audio: draws.source_weights(tested, audio) for audio in plan.audio_conditions}
    ranked: dict[Condition, dict[Protocol, Rankings]] = {audio: {} for audio in drawn}
    # A protocol's enrolments serve all conditions, so the protocols are the outer loop.
    for protocol in plan.identification_protocols:
        for condition, sources in drawn.items():
            ranked[condition][protocol] = _rankings(evaluator, system, protocol, condition, sources)
        evaluator.forget_enrolments()
    for condition, sources in drawn.items():
        add = partial(found.add, system=system.name, condition=condition.name)
        population = Population(len(corpus.speakers), sources.weights if sources else None)
        by_score = {protocol: own["score"] for protocol, own in ranked[condition].items()}
        row = identification.closed_set(by_score[closed_set], population)
        if open_set := plan.identification.get("open-set"):
            row |= identification.open_set(by_score[open_set], population)
        add(tables.IDENTIFICATION, [row])
        add(tables.CONFUSION, identification.confusion(by_score[closed_set], corpus.speakers))
        if rules := {n: own for n, own in ranked[condition][closed_set].items() if n != "score"}:
            add(tables.DECISIONS, identification.decisions(rules, population))
        add(tables.SCENARIOS, [_scenario(own, by_score, population) for own in plan.scenarios])


def _rankings(
    evaluator: Evaluator,
    system: System,
    protocol: Protocol,
    condition: Condition,
    sources: SourceWeights | None,
) -> Rankings:
    """Over all draws of the condition. A draw that lacks a rule's scores has its main ones."""
    data, draws = evaluator.plan.test.data, []
    for repeat in range(evaluator.plan.repeats(condition)):
        scores = evaluator.scores(system, TrialSet(data, protocol), condition, repeat)
        own = {name: Ranking.of(each, protocol.folds, data.corpus) for name, each in scores.items()}
        if sources:
            rows = sources.rows(repeat, [data.corpus.clips[clip].id for clip in own["score"].clip])
            own = {name: replace(ranking, source=rows) for name, ranking in own.items()}
        draws.append(own)
    names = max(draws, key=len)
    return {name: Ranking.joined([own.get(name, own["score"]) for own in draws]) for name in names}


def _scenario(scenario: Scenario, ranked: dict[Protocol, Ranking], population: Population) -> Row:
    """Both are judged on the same clips, so that only the enrolment differs."""
    changed = ranked[scenario.protocol].focused(scenario.focus)
    reference = ranked[scenario.reference].focused(set(changed.clip.tolist()))
    speakers = len(np.unique(changed.speaker))
    after, before = (
        population.share_pct(ranking, ranking.rank == 1) for ranking in (changed, reference)
    )
    figures = {
        "top1_pct": after,
        "reference_top1_pct": before,
        "top5_pct": population.share_pct(changed, changed.rank <= 5),
        "macro_f1": population.macro_f1(changed),
    }
    row = {
        "scenario": scenario.name,
        "tested": scenario.tested,
        "n_speakers": speakers,
        "n_tests": len(changed.clip),
        "n_correct": int((changed.rank == 1).sum()),
    }
    n_clips, known = len(np.unique(changed.clip)), 1 if speakers >= LEAST_SPEAKERS else np.nan
    for name, values in figures.items():
        row |= with_interval(name, known * values, n_clips if "top" in name else None)
    return row | with_change("change_pct", known * (after - before), unseen_rate_pct(n_clips))
