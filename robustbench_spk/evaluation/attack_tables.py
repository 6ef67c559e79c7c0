"""A system under an attack: its scores, and its row of attacks.csv."""

from dataclasses import asdict, dataclass, field

import numpy as np

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.resampling import ClipResampling
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.experiment.conditions import Condition
from robustbench_spk.metrics.bootstrap import Bootstrap
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.models.system import System
from robustbench_spk.results.builder import Row
from robustbench_spk.results.schema import with_bounds


@dataclass
class AttackOutcome:
    """(repeats, trials) scores under the attack, under its control and with neither.

    Trials outside the sample score NaN. `snr_db` has a value for each trial that was changed.
    """

    attacked: Floats
    control: Floats
    unattacked: Floats
    snr_db: Floats
    n_not_attacked: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    """Why the system failed on an attacked clip, by its id."""


def attack_outcome(evaluator: Evaluator, system: System, condition: Condition) -> AttackOutcome:
    plan, adversary = evaluator.plan, evaluator.adversary
    sample, target = plan.attacks.sample, plan.test.trials.target
    attacked, control, unattacked = np.full((3, plan.repeats(condition), len(sample)), np.nan)
    found = AttackOutcome(attacked, control, unattacked, np.full(len(sample), np.nan))

    def fill(scores: Floats, trials: Indices, tests: Dataset) -> dict[str, str]:
        failures: dict[str, str] = {}
        for repeat, row in enumerate(scores):
            row[trials], failed = evaluator.scores_of(
                system, trials, condition.after_attack, repeat, tests
            )
            failures |= failed
        return failures

    fill(unattacked, np.flatnonzero(sample), plan.test.data)
    # A clip may be in one trial of each kind, and is then attacked in two ways.
    for trials in (np.flatnonzero(sample & target), np.flatnonzero(sample & ~target)):
        with adversary.attacked(system, condition, trials) as clips:
            found.failures |= fill(attacked, trials, clips.data)
            found.snr_db[trials] = np.array(clips.snr_db, dtype=float)
            found.n_not_attacked += clips.snr_db.count(None)
        with adversary.attacked(system, condition, trials, as_control=True) as clips:
            fill(control, trials, clips.data)
    return found


def attack_row(
    evaluator: Evaluator,
    system: System,
    condition: Condition,
    outcome: AttackOutcome,
    bootstrap: Bootstrap,
    point: OperatingPoint,
) -> Row:
    plan, knowledge = evaluator.plan, evaluator.plan.attacks.knowledge(system, condition)
    row: Row = {
        "attacker": knowledge.kind,
        "source": knowledge.surrogate.model.name,
        "unaware_of": "; ".join(knowledge.unaware_of),
        "snr_db": condition.test.steps[0].level.low,
        "far_pct": point.main.far_pct if point.main else np.nan,
        "threshold": point.main.values[0] if point.main else point.threshold,
        "threshold_on": plan.threshold_on if point.main else "clean",
        "n_not_attacked": outcome.n_not_attacked,
    }
    variants = {
        "": outcome.attacked,
        "control_": outcome.control,
        "unattacked_": outcome.unattacked,
    }
    for prefix, scores in variants.items():
        trials = ScoredTrials(scores.ravel(), bootstrap)
        errors = trials.errors_with(point.main) if point.main else trials.errors_at(point.threshold)
        targets, nontargets = map(trials.support.independent, ("targets", "non-targets"))
        row |= with_interval(f"{prefix}impostor_success_pct", errors.false_accept_pct, nontargets)
        row |= with_interval(f"{prefix}evasion_success_pct", errors.miss_pct, targets)
        if scores is outcome.attacked:
            row |= asdict(trials.support) | {"n_failed": trials.n_failed}
    if (changed := ~np.isnan(outcome.snr_db)).any():
        corpus = plan.test.data.corpus
        speakers = ClipResampling(
            plan.test.trials.speakers(corpus)[1][changed], len(corpus.speakers)
        )
        row |= with_interval("reached_snr_db", speakers.mean(outcome.snr_db[changed]))
    else:
        row |= dict.fromkeys(with_bounds("reached_snr_db"), np.nan)
    return row
