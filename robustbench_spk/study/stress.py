"""A study's stress, set up alike for every command: for the test, and for fitting."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from robustbench_spk.conditions.attack import Attack
from robustbench_spk.conditions.conditions import Condition, build_conditions, conditions_of
from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.parts import Training
from robustbench_spk.core.store import Store
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.perturb.base import Resources
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.perturb.spec import ChainBuilder, refuse_trial_terms, terms
from robustbench_spk.perturb.suites import expand
from robustbench_spk.study import datasets
from robustbench_spk.study.study import Study


class StudyStress:
    """Builds a study's conditions, and the chains that degrade its training clips.

    `needs` is the training data that the study's stages ask for. A folder of recordings that any of
    them is fitted on is split, for every system of the run. `speaker_of` gives the speaker of each
    training clip by content hash, so that none gets babble of their own voice.
    """

    def __init__(
        self,
        study: Study,
        store: Store,
        needs: set[Training] | frozenset[Training] = frozenset(),
        speaker_of: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self._study = study
        self.expanded = expand(list(study.stress), study.side, study.snr_reference)
        fit_specs = expand(study.fit_stress, None, None).specs or self.expanded.specs
        every_spec = [*self.expanded.specs, *fit_specs]
        resources = Resources(
            store,
            lambda: self._voices.corpus,
            snr_reference=self.expanded.snr_reference,
            seed=study.seed,
            skip_unusable=study.skip_unusable,
        )
        self._for_fitting = ChainBuilder(
            replace(resources, role="fit", speaker_of=speaker_of), every_spec
        )
        pooled = needs & {"multi", "multi pairs", "unseen pairs"}
        if study.fit_stress and not pooled:
            raise UserError("--fit-stress has no effect without a stage such as plda:multi.")
        if study.fit_stress:  # The test's own stress may hold attacks, whose later steps serve.
            refuse_trial_terms([s for s in fit_specs if terms(s)[0].family == Attack.family])
        self.fitted = self._fit_chains(fit_specs) if pooled else []
        """What `multi` stages are fitted on. The study names it, so no later question moves it."""
        matched = (
            self._fit_chains(self.expanded.specs) if needs & {"matched", "matched pairs"} else []
        )
        withheld = frozenset(digest for c in self.fitted + matched for digest in c.recordings)
        self.chain_builder = ChainBuilder(replace(resources, withheld=withheld), every_spec)
        self._both_sides = self.expanded.side == "both"
        self.conditions = build_conditions(
            self.expanded.specs, self.chain_builder, self._both_sides
        )

    @cached_property
    def _voices(self) -> Dataset:
        return datasets.usable(self._study, datasets.read(self._study, self._study.babble))

    def _fit_chains(self, specs: Sequence[str]) -> list[Chain]:
        conditions = build_conditions(specs, self._for_fitting, both_sides=False)
        chains = {c.test.name: c.test for c in conditions if c.test.steps}
        return [chains[name] for name in sorted(chains)]

    def fill_cache(self) -> Iterator[object]:
        """`Stress.fill_cache` for each step of each condition."""
        for condition in self.conditions:
            yield from condition.test.fill_cache()

    def conditions_of(self, spec: str) -> list[Condition]:
        """Further conditions, outside the study's own."""
        return conditions_of(spec, self.chain_builder, self._both_sides)

    def training_chains(self, need: Training, tested: Chain) -> list[Chain]:
        """The chains that degrade the training clips of a stage, for a test under `tested`."""
        if need in ("multi", "multi pairs"):
            return self.fitted
        if need in ("none", "clean", "field") or not tested.steps:
            return []
        return self._unseen(tested) if need == "unseen pairs" else [self._matched(tested)]

    def _matched(self, tested: Chain) -> Chain:
        if tested.role == "fit":
            return tested
        (chain,) = self._for_fitting.chains(tested.spec)
        if chain.recordings & tested.recordings:
            raise UserError(
                f"A stage would be fitted on the recordings that '{tested.name}' tests. Name that "
                "folder in the study's --stress, which splits it."
            )
        return chain

    def _unseen(self, tested: Chain) -> list[Chain]:
        # The two halves of a split folder share no content, but are one kind of stress.
        written = {step.written for step in tested.steps}
        twins = [step for chain in self.fitted for step in chain.steps if step.written in written]
        heard = tested.ingredients | Chain(tuple(twins)).ingredients
        if not (chains := [chain for chain in self.fitted if not heard & chain.ingredients]):
            raise UserError(
                f"The unseen regime fits on the study's other kinds of stress, and '{tested.name}' "
                "has none. Add another, such as --stress noise:pink@5."
            )
        return chains

    def refuse_own_audio(self, data: Dataset, role: str, conditions: Sequence[Condition]) -> None:
        """Refuse stress, for the test or for fitting, that plays these clips or their speakers."""
        if "_voices" in vars(self):  # They are loaded only if some stress asks for them.
            datasets.refuse_overlap(
                self._voices, data, f"babble and {role}", "Name others with --babble."
            )
        chains = [condition.test for condition in conditions] + self.fitted
        played = frozenset(d for chain in chains for d in chain.recordings)
        played |= self.chain_builder.resources.withheld
        clips = zip(data.corpus.clips, data.digests, strict=True)
        if copies := [clip.id for clip, digest in clips if digest in played]:
            raise UserError(
                f"The stress would play the {role} clips {some(copies)}. Use other recordings."
            )
