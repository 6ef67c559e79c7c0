"""Who attacks each system of a study, and on which trials."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from robustbench_spk.conditions.conditions import Condition
from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import Flags, Trials
from robustbench_spk.core.specs import Spec, display_name
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.models import MODELS
from robustbench_spk.models.model import Model
from robustbench_spk.models.specs import build_model
from robustbench_spk.models.system import NamedStage, System
from robustbench_spk.stage_kinds import BACKEND

WHITE_BOX, TRANSFER = "white-box", "transfer"
LONGEST_SECONDS = 60
"""A gradient keeps all of a network's activations, which for longer clips take gigabytes."""


@dataclass(frozen=True)
class Knowledge:
    """The model and back end that an attack is made for, and the labels of what else is in its way.

    `kind` is white-box if that model is the attacked system's own, and otherwise transfer.
    """

    surrogate: System
    kind: str
    unaware_of: list[str]


@dataclass(frozen=True, eq=False)
class AttackPlan:
    """A study's conditions that have an attack, on up to `most_trials` of its trials."""

    conditions: Sequence[Condition]
    systems: Sequence[System]
    data: Dataset
    trials: Trials
    most_trials: int
    seed: int

    def __post_init__(self) -> None:
        """Refuse the attacks that cannot be made."""
        for condition, system in product(self.conditions, self.systems):
            _check_pair(system, self.knowledge(system, condition).surrogate)

    @cached_property
    def _sources(self) -> dict[str, Model]:
        names = {c.attack.source for c in self.conditions if c.attack} - {""}
        models = list(dict.fromkeys(system.model for system in self.systems))
        return {name: _source(name, models) for name in names}

    @cached_property
    def _short_enough(self) -> Flags:
        return np.array(self.data.seconds)[self.trials.tested()] <= LONGEST_SECONDS

    @cached_property
    def sample(self) -> Flags:
        """The attacked trials, alike for every system and level. Each needs audio of its own.

        Half are of each kind, and a test clip is in at most one trial of a kind. The order and the
        names of the trials change nothing, and a larger sample holds a smaller one.
        """
        by_pair = np.argsort(self.data.pair_numbers(self.trials), kind="stable")
        order = generator("attacked trials", self.seed).permutation(by_pair)
        order, target = order[self._short_enough[order]], self.trials.target
        chosen = np.zeros(len(target), dtype=bool)
        for of_kind in (order[target[order]], order[~target[order]]):
            _, firsts = np.unique(self.trials.tested(of_kind), return_index=True)
            chosen[of_kind[np.sort(firsts)[: self.most_trials // 2]]] = True
        if not ((chosen & target).any() and (chosen & ~target).any()):
            raise UserError(
                f"Attacks take test clips of up to {LONGEST_SECONDS} s, and that leaves no target "
                "or no non-target trial. Give shorter segments in the manifest."
            )
        return chosen

    def notes(self) -> Iterator[str]:
        """What a reader of the results should know about the sample and the systems."""
        if not self.conditions:
            return
        yield "Attacks are scored on a sample of the trials, and take no part in the ranking."
        if left := (~self._short_enough).sum():
            yield f"{left:,} trials with test clips over {LONGEST_SECONDS} s could not be attacked."
        if any(system.told_condition for system in self.systems):
            yield "A stage that is told the condition is told of no attack, only of later steps."

    def source(self, condition: Condition) -> Model | None:
        """The model that the condition's attack is transferred from, if it names one."""
        return self._sources.get(condition.attack.source) if condition.attack else None

    def content(self, condition: Condition) -> tuple[str | None, list[int]]:
        """For a condition's key: any model that its attack is transferred from, and the trials."""
        source, pairs = self.source(condition), self.data.pair_numbers(self.trials)[self.sample]
        return source.fingerprint if source else None, sorted(pairs.tolist())

    def columns(self, system: System, condition: Condition) -> dict[str, object]:
        """How attacks.csv describes a condition's attack on a system, if it has one."""
        if not condition.attack:
            return {}
        known = self.knowledge(system, condition)
        return {
            "attacker": known.kind,
            "source": known.surrogate.model.name,
            "unaware_of": "; ".join(known.unaware_of),
            "snr_db": condition.attack.level.low,
        }

    def knowledge(self, system: System, condition: Condition) -> Knowledge:
        if source := self.source(condition):
            # Always with cosine scoring, so that every system hears the same audio.
            surrogate = System(source, (NamedStage.of(BACKEND, "cosine"),))
        else:
            surrogate = System(system.model, tuple(system.of_kind(BACKEND)))
        unknown = [step.label for step in condition.test.steps]
        if not _same_model(surrogate.model, system.model):
            return Knowledge(surrogate, TRANSFER, unknown + [s.label for s in system.treatments])
        stages = [named.label for named in system.stages if named not in surrogate.stages]
        return Knowledge(surrogate, WHITE_BOX, unknown + stages)


def _same_model(one: Model, other: Model) -> bool:
    """The fingerprint of a user's code cannot vouch for it."""
    return one is other or (one.frontend.cacheable and one.fingerprint == other.fingerprint)


def _source(name: str, models: Sequence[Model]) -> Model:
    for model in models:
        if model.name in (name, display_name(name, MODELS)):
            return model
    if Spec.of(name, MODELS).runs_code:  # A suite or a run folder may come from anyone.
        raise UserError(
            f"The source '{name}' may run code, so it must be a model of the run. Add "
            f"--model {name},name=NAME and write source=NAME."
        )
    if not (":" in name or name.lower() in MODELS.entries() or os.path.isdir(name)):
        raise UserError(
            f"The source '{name}' is no model of this run, no registered model and no folder. "
            f"The run has {some([model.name for model in models])}."
        )
    return build_model(name)


def _check_pair(system: System, surrogate: System) -> None:
    if not system.model.frontend.listens:
        raise UserError(
            f"'{system.model.name}' was computed elsewhere, so it cannot hear attacked audio. "
            "Run it apart, without attacks."
        )
    model = surrogate.model
    if model.backend or not model.frontend.has_gradient:
        raise UserError(
            f"No gradient passes through '{model.name}'. That takes a bundled, trained, torch or "
            "SpeechBrain model. To attack any other, transfer from one of those, as in "
            "attack:pgd,source=resnet-small."
        )
