"""Who attacks each system of a study, and on which trials."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from robustbench_spk.attacks.sample import LONGEST_SECONDS, sample_trials, short_enough
from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.records import Flags, Trials
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.experiment.conditions import Condition
from robustbench_spk.models import MODELS
from robustbench_spk.models.model import Model, Subject
from robustbench_spk.models.specs import build_model, display_name, runs_code
from robustbench_spk.models.system import BACKEND, NamedStage, System
from robustbench_spk.study.study import Study

WHITE_BOX, TRANSFER = "white-box", "transfer"


@dataclass(frozen=True)
class Knowledge:
    """The model and back end that an attack is made for, and the labels of what else is in its way.

    `kind` is white-box if that model is the attacked system's own, and otherwise transfer.
    """

    surrogate: System
    kind: str
    unaware_of: list[str]


class StudyAttacks:
    """A study's conditions that start with an attack. It refuses those that cannot be made."""

    def __init__(
        self,
        study: Study,
        conditions: Sequence[Condition],
        systems: Sequence[System],
        data: Dataset,
        trials: Trials,
    ) -> None:
        self._study, self._data, self._trials, self._systems = study, data, trials, systems
        self.conditions = [condition for condition in conditions if condition.test.attack]
        names = {attack.source for c in self.conditions if (attack := c.test.attack)} - {""}
        models = list(dict.fromkeys(system.model for system in systems))
        self._sources = {name: _source(name, models) for name in names}
        if self.conditions and study.scheduler:
            raise UserError("Attacks are made on this machine. Run them without --scheduler.")
        for condition in self.conditions:
            for system in systems:
                _check_pair(system, self.knowledge(system, condition).surrogate)

    @cached_property
    def sample(self) -> Flags:
        """The trials that are attacked, alike for every system and level."""
        study, target = self._study, self._trials.target
        chosen = sample_trials(self._data, self._trials, study.attack_trials, study.seed)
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
        if left := (~short_enough(self._data, self._trials)).sum():
            yield f"{left:,} trials with test clips over {LONGEST_SECONDS} s could not be attacked."
        if any(system.told_condition for system in self._systems):
            yield "A stage that is told the condition is told of no attack, only of later steps."

    def source(self, condition: Condition) -> Subject | None:
        """The model that the condition's attack is transferred from, if it names one."""
        attack = condition.test.attack
        return self._sources.get(attack.source) if attack else None

    def knowledge(self, system: System, condition: Condition) -> Knowledge:
        if source := self.source(condition):
            # Always with cosine scoring, so that every system hears the same audio.
            surrogate = System(source, (NamedStage.of(BACKEND, "cosine"),))
        else:
            surrogate = System(system.model, tuple(system.of_kind(BACKEND)))
        unknown = [step.label for step in condition.test.after_attack.steps]
        if not _same_model(surrogate.model, system.model):
            return Knowledge(surrogate, TRANSFER, unknown + [s.label for s in system.treatments])
        stages = [named.label for named in system.stages if named not in surrogate.stages]
        return Knowledge(surrogate, WHITE_BOX, unknown + stages)


def _same_model(one: Subject, other: Subject) -> bool:
    """The fingerprint of a user's code cannot vouch for it."""
    vouched = isinstance(one, Model) and one.frontend.cacheable
    return one is other or (vouched and one.fingerprint == other.fingerprint)


def _source(name: str, models: Sequence[Subject]) -> Subject:
    for model in models:
        if model.name in (name, display_name(name, [])):
            return model
    if runs_code(name):  # A suite or a run folder may come from anyone.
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
    if not isinstance(system.model, Model) or not system.model.frontend.listens:
        raise UserError(
            f"'{system.model.name}' was computed elsewhere, so it cannot hear attacked audio. "
            "Run it apart, without attacks."
        )
    model = surrogate.model
    if not isinstance(model, Model) or model.backend or not model.frontend.has_gradient:
        raise UserError(
            f"No gradient passes through '{model.name}'. That takes a bundled, trained, torch or "
            "SpeechBrain model. To attack any other, transfer from one of those, as in "
            "attack:pgd,source=resnet-small."
        )
