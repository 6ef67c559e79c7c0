"""Run one system's identification protocols and scenarios, and enter the results."""

import numpy as np

from robustbench_spk.analysis import identification
from robustbench_spk.analysis.identification import Ranking
from robustbench_spk.analysis.rates import Row, with_interval
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.bootstrap import speaker_counts
from robustbench_spk.metrics.support import LEAST_SPEAKERS
from robustbench_spk.runner.ledger import Ledger
from robustbench_spk.runner.plan import Plan, Task
from robustbench_spk.runner.scoring import Scorer
from robustbench_spk.systems.protocols import Protocol
from robustbench_spk.systems.scenarios import Scenario
from robustbench_spk.systems.system import System

Rankings = dict[str, Ranking]
"""By the name of the score that ranks."""


def identify(plan: Plan, scorer: Scorer, system: System, ledger: Ledger) -> None:
    if not plan.identification:
        return
    corpus = plan.data.corpus
    counts = speaker_counts(len(corpus.speakers))
    ranked: dict[Protocol, list[Rankings]] = {}

    def rankings(protocol: Protocol) -> list[Rankings]:
        """One entry for each audio condition."""
        if protocol not in ranked:
            every = (
                scorer.scores(system, Task(plan.data, protocol), c) for c in plan.audio_conditions
            )
            ranked[protocol] = [
                {
                    name: Ranking.of(values, protocol.folds, corpus)
                    for name, values in scores.items()
                }
                for scores in every
            ]
            scorer.forget_enrolments()
        return ranked[protocol]

    for position, condition in enumerate(plan.audio_conditions):
        named = {"system": system.name, "condition": condition.name}
        closed = rankings(plan.identification["closed-set"])[position]
        row = identification.closed_set(closed["score"], counts)
        if "open-set" in plan.identification:
            opened = rankings(plan.identification["open-set"])[position]["score"]
            row |= identification.open_set(opened, counts)
        ledger.add("identification", [row], named)
        ledger.add("confusion", identification.confusion(closed["score"], corpus.speakers), named)
        if rules := {name: ranking for name, ranking in closed.items() if name != "score"}:
            ledger.add("decisions", identification.decisions(rules, counts), named)
        for scenario in plan.scenarios:
            changed, reference = (
                rankings(p)[position]["score"] for p in (scenario.protocol, scenario.reference)
            )
            ledger.add("scenarios", [_scenario_row(scenario, changed, reference, counts)], named)


def _scenario_row(scenario: Scenario, changed: Ranking, reference: Ranking, counts: Floats) -> Row:
    """Both are judged on the same clips, so that only the enrolment differs."""
    changed = changed.focused(scenario.focus)
    reference = reference.focused(set(changed.clip.tolist()))
    speakers = len(np.unique(changed.speaker))
    ours, theirs = (ranking.share(ranking.rank == 1, counts) for ranking in (changed, reference))
    rates = {"top1_pct": ours, "reference_top1_pct": theirs, "change_pct": ours - theirs}
    rates |= {
        "top5_pct": changed.share(changed.rank <= 5, counts),
        "macro_f1": changed.macro_f1(counts),
    }
    row = {
        "scenario": scenario.name,
        "tested": scenario.tested,
        "n_speakers": speakers,
        "n_tests": len(changed.clip),
        "n_correct": int((changed.rank == 1).sum()),
    }
    for name, values in rates.items():
        row |= with_interval(name, values if speakers >= LEAST_SPEAKERS else values * np.nan)
    return row
