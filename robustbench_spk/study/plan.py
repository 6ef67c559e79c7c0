"""The plan: a study resolved to data, systems, conditions and protocols."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from robustbench_spk.attacks.planning import AttackPlan
from robustbench_spk.conditions.conditions import CLEAN, Condition
from robustbench_spk.conditions.protocols import Protocol
from robustbench_spk.conditions.scenarios import Scenario
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.parts import Training
from robustbench_spk.core.records import Trials
from robustbench_spk.core.store import Store
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.data.text_tables import column_name
from robustbench_spk.enhancers.loaded import LoadedEnhancer
from robustbench_spk.extraction.versions import Degradation, DegradedClips
from robustbench_spk.models.model import Model
from robustbench_spk.models.system import System
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.study.sample import Taken
from robustbench_spk.study.stress import StudyStress
from robustbench_spk.study.study import Study
from robustbench_spk.study.threshold_rule import CHOSEN, ThresholdRule


class Limit(str):
    """A caveat that a paper's reader needs too. The others advise whoever runs the study."""


@dataclass(frozen=True)
class TrialSet:
    """A data set with the protocol that is scored on it."""

    data: Dataset
    protocol: Protocol

    @property
    def trials(self) -> Trials:
        return self.protocol.trials

    def of_size(self, clips: int) -> "TrialSet":
        """The same trials with so many clips in each enrolment, one of the study's sizes."""
        return TrialSet(self.data, self.protocol.other_sizes.get(clips, self.protocol))

    @cached_property
    def tests_own_clips(self) -> bool:
        """Some trial has one clip on both sides."""
        trials = self.trials
        pairs = zip(trials.enrol[trials.target], trials.tested(trials.target), strict=True)
        return any(test in trials.enrol_clips[enrol] for enrol, test in pairs)


@dataclass(frozen=True)
class TrainingSet:
    """The data that stages are fitted on, and those of its clips that are degraded for that."""

    data: Dataset
    pair_clips: tuple[int, ...]


@dataclass(frozen=True)
class FieldSet:
    """Recordings from the deployment, in parts that share no file and no known speaker."""

    judged: TrialSet
    for_thresholds: TrialSet | None
    for_fitting: Dataset | None
    labelled: bool
    caveat: str = ""

    @property
    def trial_sets(self) -> list[TrialSet]:
        """The judged part comes first."""
        return [self.judged, *filter(None, [self.for_thresholds])]


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a study asks for, checked and ready to be evaluated."""

    study: Study
    store: Store
    stress: StudyStress
    all_conditions: list[Condition]
    """In the order of the study, and with the attacks."""
    models: list[Model]
    systems: list[System]
    enhancers: dict[str, LoadedEnhancer]
    """By name. Each is loaded once, for all the systems that have it."""
    test: TrialSet
    dev: TrialSet | None
    training: TrainingSet | None
    identification: dict[str, Protocol]
    scenarios: list[Scenario]
    groups: list[str]
    field_set: FieldSet | None = None
    samples: dict[str, Taken] = field(default_factory=dict)
    """By role, the data sets of which only a sample is used."""
    drawn_by: dict[str, str] = field(default_factory=dict)
    """By chain, the release whose audio the imported results are for, if its draws were others."""
    notes: list[str] = field(default_factory=list)
    """Caveats that were found while checking it."""
    both_sides: "Plan | None" = None
    """The same study with degraded enrolments, which is scored too unless it names a side."""
    chosen_thresholds: dict[str, float] = field(default_factory=dict)
    """By system, those that `ship` has set."""
    ranks: bool = True
    """False where the conditions were picked to be hard, so that their mean ranks nothing."""

    @cached_property
    def conditions(self) -> list[Condition]:
        """Those that every system hears alike, so no attack."""
        return [condition for condition in self.all_conditions if not condition.attack]

    @cached_property
    def attacks(self) -> AttackPlan:
        study, test = self.study, self.test
        attacked = [condition for condition in self.all_conditions if condition.attack]
        if attacked and study.scheduler:
            raise UserError("Attacks are made on this machine. Run them without --scheduler.")
        return AttackPlan(
            attacked, self.systems, test.data, test.trials, study.attack_trials, study.seed
        )

    @cached_property
    def _by_chain(self) -> dict[str, Condition]:
        unselected = [c for c in self.conditions if not c.selection]
        bare = [replace(c, selection=None, given_name="") for c in self.conditions]
        named = {condition.test.name: condition for condition in reversed(unselected + bare)}
        return {c.test.name: named[c.test.name] for c in self.conditions}

    @property
    def audio_conditions(self) -> list[Condition]:
        """One for each distinct audio of those conditions; `clean` comes first."""
        return list(self._by_chain.values())

    def audio_of(self, condition: Condition) -> Condition:
        """The condition's audio, on all trials that have any."""
        return condition if condition.attack else self._by_chain[condition.test.name]

    @property
    def side(self) -> str:
        """Its deployment: "both" if enrolments are degraded too, and otherwise "test"."""
        degraded = any(condition.enrol.steps for condition in self.conditions)
        return "both" if degraded else self.stress.expanded.side or "test"

    def conditions_of(self, system: System) -> Iterator[tuple["Plan", Condition]]:
        """A system's conditions, each with its deployment's plan. Clean audio comes once."""
        yield from ((self, condition) for condition in self.conditions)
        if (both := self.both_sides) and system in both.systems:
            yield from ((both, condition) for condition in both.conditions if condition.test.steps)

    @cached_property
    def thresholds(self) -> ThresholdRule:
        names = [system.name for system in self.systems]
        rule = ThresholdRule.of(self.study, self.audio_conditions, names)
        chosen = self.chosen_thresholds
        return replace(rule, given=chosen, given_as=CHOSEN) if chosen else rule

    def at_thresholds(self, chosen: dict[str, float]) -> "Plan":
        """The plan of the named systems alone, with these thresholds."""
        systems = [system for system in self.systems if system.name in chosen]
        other = self.both_sides and self.both_sides.at_thresholds(chosen)
        used = {system.enhancer.spec for system in systems if system.enhancer}
        return replace(
            self,
            systems=systems,
            models=[m for m in self.models if any(system.model is m for system in systems)],
            enhancers={name: own for name, own in self.enhancers.items() if name in used},
            chosen_thresholds=chosen,
            both_sides=other if other and other.systems else None,
        )

    def threshold_pools(self, model: Model) -> list[list[Condition]]:
        """A threshold holds its rate on each of these."""
        pools, other = self.thresholds.pools, self.both_sides
        if self.thresholds.in_both_deployments and other and model in other.models:
            mirrored = [list(map(other.audio_of, pool)) for pool in pools]
            pools = pools + [pool for pool in mirrored if pool not in pools]
        return pools

    def dev_conditions(self, model: Model) -> list[Condition]:
        """The conditions under which the development speakers are scored."""
        pooled = (condition for pool in self.threshold_pools(model) for condition in pool)
        return list(dict.fromkeys([CLEAN, *pooled])) if self.dev else []

    @cached_property
    def identification_protocols(self) -> list[Protocol]:
        """Those of the closed and the open set, and of every scenario and its reference."""
        changed = [
            p for scenario in self.scenarios for p in (scenario.protocol, scenario.reference)
        ]
        return list(dict.fromkeys([*self.identification.values(), *changed]))

    @property
    def asked_groups(self) -> list[str]:
        """The columns that the study names itself, and that get a mismatch matrix."""
        return [column_name(name) for name in self.study.group]

    def repeats(self, condition: Condition) -> int:
        """How many draws of the condition are pooled."""
        return 1 if condition.test.deterministic else self.study.repeats

    def sides(
        self, trial_set: TrialSet, fold: Trials, condition: Condition, repeat: int = 0
    ) -> tuple[DegradedClips, DegradedClips]:
        """The enrolment clips and the test clips of a fold, as the condition degrades them."""
        enrol_chain = Chain(trial_set.protocol.enrol_chain.steps + condition.enrol.steps)
        enrol = Degradation(
            enrol_chain, self.study.seed, "test" if condition.shared_draws else "enrol", repeat
        )
        test = Degradation(condition.test, self.study.seed, "test", repeat)
        return (
            DegradedClips(trial_set.data, tuple(fold.enrolled_clips), enrol, enrols=True),
            DegradedClips(trial_set.data, tuple(fold.test_clips.tolist()), test),
        )

    def test_clips(self, condition: Condition, repeat: int = 0) -> DegradedClips:
        """The test side of the main trials."""
        return self.sides(self.test, self.test.trials, condition, repeat)[1]

    def training_audio(self, need: Training, tested: Chain) -> list[DegradedClips]:
        """The audio that a stage is fitted on for a test under `tested`, clean audio first."""
        if need == "field":
            own = self.field_set and self.field_set.for_fitting
            assert own
            whole = tuple(range(len(own.digests)))
            return [DegradedClips(own, whole, Degradation(Chain(), self.study.seed, "test"))]
        if need == "none" or self.training is None:
            return []
        data, paired, seed = self.training.data, self.training.pair_clips, self.study.seed
        in_pairs = need.endswith("pairs")
        degraded = [
            DegradedClips(data, paired, Degradation(chain, seed, "test", draw))
            for chain in self.stress.training_chains(need, tested)
            for draw in range(self.study.draws if in_pairs else 1)
        ]
        if need == "matched" and degraded:
            return degraded
        clips = paired if in_pairs else tuple(range(len(data.digests)))
        return [DegradedClips(data, clips, Degradation(Chain(), seed, "test")), *degraded]

    def heard_by(self, system: System, audio: DegradedClips) -> DegradedClips:
        """The audio as the system's front end gets it. Training clips count as the test side."""
        if system.enhancer is None:
            return audio
        loaded = self.enhancers[system.enhancer.spec]
        bypassed = audio.enrols and loaded.enhancer.sides == "test"
        return audio if bypassed else audio.through(loaded)

    def audio_for(self, system: System, conditions: Sequence[Condition]) -> Iterator[DegradedClips]:
        """All the audio that a system asks for under these conditions, before its enhancer."""
        protocols = [self.test.protocol, *self.identification_protocols]
        cells = [
            (TrialSet(self.test.data, protocol), condition)
            for protocol in dict.fromkeys(protocols)
            for condition in conditions
        ]
        cells += [
            (self.dev, condition) for condition in self.dev_conditions(system.model) if self.dev
        ]
        cells += [(own, CLEAN) for own in self.field_set.trial_sets] if self.field_set else []
        cells += [(own.of_size(n), c) for own, c in cells for n in own.protocol.other_sizes]
        for trial_set, condition in cells:
            for repeat in range(self.repeats(condition)):
                yield from self.sides(trial_set, trial_set.trials, condition, repeat)
        for need in sorted(system.needs):
            for condition in conditions:
                yield from self.training_audio(need, condition.test)

    def audio_by_model(self, model: Model) -> list[DegradedClips]:
        """All the audio that the study's own grid needs a model to hear."""
        # Systems with the same needs and the same enhancer ask for the same audio.
        own = [system for system in self.systems if system.model is model]
        unlike = {(frozenset(s.needs), s.enhancer and s.enhancer.spec): s for s in own}
        every = (
            self.heard_by(system, audio)
            for system in unlike.values()
            for audio in self.audio_for(system, self.audio_conditions)
        )
        return list(dict.fromkeys(every))
