"""The plan: a study resolved to data, systems, conditions and protocols."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import Trials
from robustbench_spk.core.store import Store
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.perturb.suites import Expanded
from robustbench_spk.runner.datasets import Dataset
from robustbench_spk.runner.study import RESULTS_BY_VALUE, Study
from robustbench_spk.runner.views import Hearing, View
from robustbench_spk.systems.conditions import Condition
from robustbench_spk.systems.model import Model
from robustbench_spk.systems.protocols import Protocol
from robustbench_spk.systems.scenarios import Scenario
from robustbench_spk.systems.system import System


@dataclass(frozen=True)
class Task:
    data: Dataset
    protocol: Protocol


@dataclass(frozen=True)
class Fitting:
    """Training data, the clips of it that are degraded, and the chains for that by name."""

    data: Dataset
    pair_clips: list[int]
    chains: dict[str, Chain]


@dataclass(frozen=True)
class Plan:
    study: Study
    store: Store
    stress: Expanded
    models: dict[str, Model]
    systems: list[System]
    conditions: list[Condition]
    main: Task
    dev: Task | None
    fitting: Fitting | None
    identification: dict[str, Protocol]
    scenarios: list[Scenario]
    groups: list[str]

    @property
    def data(self) -> Dataset:
        return self.main.data

    @cached_property
    def audio_conditions(self) -> list[Condition]:
        """One condition for each distinct audio, with no selection; `clean` comes first."""
        named = {c.test.name: Condition(c.test, c.enrol, None, c.swept) for c in self.conditions}
        return list(named.values())

    @cached_property
    def protocols(self) -> list[Protocol]:
        pairs = [(scenario.protocol, scenario.reference) for scenario in self.scenarios]
        every = [
            self.main.protocol,
            *self.identification.values(),
            *(p for two in pairs for p in two),
        ]
        return list(dict.fromkeys(every))

    def hearing(self, chain: Chain, side: str, take: int = 0) -> Hearing:
        return Hearing(chain, self.study.seed, side, take)

    def sides(self, task: Task, fold: Trials, condition: Condition) -> tuple[View, View]:
        """The enrolment clips and the test clips, as the condition has them heard."""
        chain = Chain(task.protocol.enrol_chain.steps + condition.enrol.steps)
        return (
            View(task.data, fold.enrolled_clips, self.hearing(chain, "enrol")),
            View(task.data, fold.test_clips.tolist(), self.hearing(condition.test, "test")),
        )

    def clean_training(self, paired_only: bool = False) -> View:
        assert self.fitting
        clips = self.fitting.pair_clips if paired_only else range(len(self.fitting.data.digests))
        return View(self.fitting.data, clips, self.hearing(Chain(), "test"))

    def degraded_training(self, chain_names: Sequence[str], draws: int) -> list[View]:
        assert self.fitting
        hearings = (
            self.hearing(self.fitting.chains[name], "test", take)
            for name in sorted(chain_names)
            for take in range(draws)
        )
        return [View(self.fitting.data, self.fitting.pair_clips, hearing) for hearing in hearings]

    def pair_chains(self, regime: str, condition: Condition) -> list[str]:
        """The chains whose pairs fit a denoiser for this condition."""
        assert self.fitting
        if regime == "matched":
            return [condition.test.name]
        chains = self.fitting.chains
        tested = chains[condition.test.name].ingredients if regime == "unseen" else frozenset()
        names = [name for name, chain in chains.items() if not tested & chain.ingredients]
        if not names:
            raise UserError(
                "The unseen regime fits on the study's other kinds of stress, and "
                f"'{condition.name}' "
                "has none. Add another, such as --stress noise:pink@5."
            )
        return names

    def views(self, model_name: str) -> Iterator[View]:
        """All the audio that a model's systems will ask for."""
        tasks = [(Task(self.data, protocol), self.audio_conditions) for protocol in self.protocols]
        for task, conditions in tasks + ([(self.dev, [Condition()])] if self.dev else []):
            for condition in conditions:
                yield from self.sides(task, task.protocol.trials, condition)
        systems = [system for system in self.systems if system.model_name == model_name]
        denoised = any(system.denoiser for system in systems)
        if self.fitting and any(system.training for system in systems):
            yield self.clean_training()
        if self.fitting and (denoised or any("multi" in system.training for system in systems)):
            yield self.clean_training(paired_only=True)
            draws = self.study.draws if denoised else 1
            yield from self.degraded_training(list(self.fitting.chains), draws)

    def condition_fingerprint(self, condition: Condition) -> str:
        enrol = self.hearing(condition.enrol, "enrol")
        test = self.hearing(condition.test, "test")
        selection = condition.selection and [condition.selection.name, self.data.labels_fingerprint]
        return fingerprint(enrol.identity, test.identity, selection)

    @cached_property
    def hashes(self) -> dict[str, str | None]:
        """Two runs have the same `study` if they ask the same question of the same content."""
        dev = self.dev and [
            self.dev.data.fingerprint,
            self.dev.data.trials_fingerprint(self.dev.protocol.trials),
        ]
        hashes = {
            "audio": self.data.fingerprint,
            "labels": self.data.labels_fingerprint,
            "trials": self.data.trials_fingerprint(self.main.protocol.trials),
            "training": self.fitting.data.fingerprint if self.fitting else None,
            "development": fingerprint(dev) if dev else None,
        }
        # In order, since score files are numbered by position.
        systems = [(system.name, system.fingerprint) for system in self.systems]
        conditions = list(map(self.condition_fingerprint, self.conditions))
        values = self.study.model_dump(mode="json", include=set(RESULTS_BY_VALUE))
        return hashes | {"study": fingerprint(hashes, systems, conditions, values)}
