"""One system's pipeline: from the features of clips to the scores of trials."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import takewhile
from sys import intern
from typing import Any, TypeVar

import numpy as np

from robustbench_spk.backends.base import Scores
from robustbench_spk.compensation.base import Pairs
from robustbench_spk.conditions.conditions import Condition
from robustbench_spk.core.background import Background, run_now
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import array_fingerprint, fingerprint
from robustbench_spk.core.parts import Items, codes
from robustbench_spk.core.provenance import plugin_code, versions
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.extraction.features import Features
from robustbench_spk.extraction.versions import DegradedClips
from robustbench_spk.models.fitted import FittedStage
from robustbench_spk.models.fitted_system import Enrolments, FittedSystem
from robustbench_spk.models.model import Model
from robustbench_spk.models.system import NamedStage, System
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.stage_kinds import BACKEND, DENOISER, ENHANCER, NORM
from robustbench_spk.study.plan import Plan

T = TypeVar("T")

ClipFeatures = dict[int, Floats]
"""Features by clip, each (rows, size). A clip on which the model failed is absent."""

_MOST_BYTES_KEPT = 100 << 20


class ModelMemory:
    """What the systems of one model share: its features, and whatever is fitted on them."""

    def __init__(self, model: Model, features: Features) -> None:
        self.model, self._features = model, features
        self._kept: dict[object, Any] = {}
        self.enrolled: dict[str, Enrolments] = {}
        """Speaker models by key. A classifier takes long to train, and serves every condition."""
        self._recent: dict[DegradedClips, tuple[ClipFeatures, int]] = {}

    def once(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def rows(self, audio: DegradedClips) -> ClipFeatures:
        """The front end's output. The latest is kept, since systems and protocols share it."""
        if not (found := self._recent.pop(audio, None)):
            rows = self._load(audio)
            found = rows, sum(matrix.nbytes for matrix in rows.values())
        self._recent[audio] = found
        # The latest enrolments stay whatever their size, since `enrolled` holds them anyway.
        staying = next((kept for kept in reversed(self._recent) if kept.enrols), None)
        others = [(kept, size) for kept, (_, size) in self._recent.items() if kept is not staying]
        while sum(size for _, size in others) > _MOST_BYTES_KEPT:
            del self._recent[others.pop(0)[0]]
        return found[0]

    def _load(self, audio: DegradedClips) -> ClipFeatures:
        outcomes = dict(zip(audio.clips, self._features.load(self.model, audio), strict=True))
        rows = {clip: found for clip, found in outcomes.items() if not isinstance(found, str)}
        if not rows and not audio.chain.steps:
            reason = outcomes[audio.clips[0]]
            where = f"every clean clip of '{audio.data.corpus.name}'"
            raise UserError(f"'{self.model.name}' failed on {where}: {reason}")
        if len(sizes := {matrix.shape[1] for matrix in rows.values()}) > 1:
            raise UserError(
                f"'{self.model.name}' gives vectors of {min(sizes)} to {max(sizes)} values. "
                "An embedding must have one size for all clips."
            )
        return rows


class Pipeline:
    """A system whose stages are fitted when they are first needed.

    Every stage is fitted on what the stages before it give. `told` is the chain that a stage is
    told a clip went through; only a stage that declares `told_condition` makes use of it.
    """

    def __init__(self, system: System, memory: ModelMemory, plan: Plan) -> None:
        self.system, self._memory, self._plan = system, memory, plan

    def features(self, audio: DegradedClips) -> ClipFeatures:
        """The front end's output for the clips, behind any enhancer."""
        return self._memory.rows(self._plan.heard_by(self.system, audio))

    def embeddings(
        self, audio: DegradedClips, told: Chain, before: NamedStage | None = None
    ) -> ClipFeatures:
        """The clips' features after all denoisers, or after those `before` one."""
        rows = self.features(audio)
        items = Items.of(rows.values())
        for named in self._denoisers(told, before) if rows else []:
            items = self.fitted(named, told).treated(items)
        return dict(zip(rows, items.rows, strict=True))

    def _denoisers(self, told: Chain, before: NamedStage | None = None) -> list[NamedStage]:
        stages = takewhile(lambda named: named is not before, self.system.of_kind(DENOISER))
        return [named for named in stages if told.steps or not named.stage.skips_clean_audio]

    def stages_under(self, told: Chain) -> list[NamedStage]:
        """The stages behind the front end that take part in a test under a chain."""
        system = self.system
        return [*system.of_kind(BACKEND), *self._denoisers(told), *system.of_kind(NORM)]

    def fitted(self, named: NamedStage, told: Chain) -> Any:
        """One of the system's stages, as a `FittedStage`."""
        return self._started(named, told, run_now).result()

    def fitted_system(self, told: Condition, tested: Chain) -> FittedSystem:
        """With its denoisers told of one condition, and the others of the true chain."""

        def fitted(stages: Sequence[NamedStage], chain: Chain) -> tuple[Any, ...]:
            return tuple(self.fitted(named, chain) for named in stages)

        parts: tuple[Any, ...] = (
            *fitted(self.system.of_kind(BACKEND), tested),
            *(fitted(self._denoisers(chain), chain) for chain in (told.enrol, told.test)),
            fitted(self.system.of_kind(NORM), tested),
        )
        return self._memory.once(parts, lambda: FittedSystem(*parts))

    def start_fits(self, told: Chain, background: Background) -> None:
        """Begin to fit the denoisers that are worth a core of their own."""
        for named in self._denoisers(told):
            if named.stage.fits_in_background:
                self._started(named, told, background.start)

    def _started(
        self,
        named: NamedStage,
        told: Chain,
        start: Callable[[Callable[[], FittedStage]], Future[FittedStage]],
    ) -> Future[FittedStage]:
        identity = self._identity(named, told)
        return self._memory.once(identity, lambda: start(self._fit_of(named, told)))

    def _fit_of(self, named: NamedStage, told: Chain) -> Callable[[], FittedStage]:
        """Gathers the training data. What it returns does the fit, and may run on any thread."""
        stage, data = named.stage, self._training_data(named, told)
        if isinstance(data, Pairs):
            arrays = [data.noisy, data.clean, data.speaker, data.condition]
            content = array_fingerprint([array for array in arrays if array is not None])
            size = data.clean.shape[1]
        else:
            content, size = data.fingerprint, data.rows[0].shape[1] if len(data) else 0
        key = fingerprint("fitted", stage.fingerprint, versions(stage), content)

        def fit() -> FittedStage:
            compute = partial(stage.fit, data)
            state = (
                self._plan.store.remembered_arrays(key, compute) if stage.storable else compute()
            )
            return FittedStage.of(named.spec, stage, state, size, key)

        return fit

    def _identity(self, named: NamedStage, told: Chain) -> tuple[object, ...]:
        """Equal for two systems of one model whose stages are fitted alike."""
        chains = self._plan.stress.training_chains(named.stage.trains_on, told)
        earlier = takewhile(lambda other: other is not named, self.system.of_kind(DENOISER))
        stages = (*self.system.of_kind(ENHANCER), *earlier, named)
        return *(own.stage.fingerprint for own in stages), *(c.fingerprint for c in chains)

    def _training_data(self, named: NamedStage, told: Chain) -> Items | Pairs:
        stage = named.stage
        versions = self._plan.training_audio(stage.trains_on, told)
        given = [(audio, self.embeddings(audio, audio.chain, named)) for audio in versions]
        if stage.trains_on.endswith("pairs"):
            return self._pairs(given)
        parts = []
        for audio, rows in given:
            names = [audio.data.corpus.clips[clip].id for clip in audio.clips]
            items, _ = items_of(audio, rows, [[clip] for clip in audio.clips], names)
            if named.kind is NORM and stage.trains_on == "multi":
                # A cohort is even over the conditions, whatever `channel` labels the clips have.
                items = replace(items, channels=[audio.chain.name] * len(items))
            parts.append(items)
        return Items.joined(parts).writable()

    def _pairs(self, given: Sequence[tuple[DegradedClips, ClipFeatures]]) -> Pairs:
        (audio, clean), *degraded = given
        pairs = [
            (clip, row, version.chain.name)
            for version, rows in degraded
            for clip, row in rows.items()
            if clip in clean
        ]
        targets = [clean[clip] for clip, _, _ in pairs]
        if all(np.array_equal(target, targets[0]) for target in targets):
            raise UserError(
                f"'{self.system.model.name}' gives no two different training pairs, so no denoiser "
                "can be fitted. Try `check --model`."
            )
        return Pairs(
            np.concatenate([row for _, row, _ in pairs], dtype=np.float64),
            np.concatenate(targets, dtype=np.float64),
            codes([audio.data.corpus.clips[clip].speaker for clip, _, _ in pairs]),
            codes([condition for _, _, condition in pairs]),
        )

    def score(
        self, fitted: FittedSystem, enrolments: Items, tests: Items, enrol: Indices, test: Indices
    ) -> Scores:
        """`FittedSystem.trial_scores`, with the enrolled speakers kept for the next condition."""
        # Our own stages change nothing, and a copy of a large corpus's rows takes much memory.
        if any(plugin_code(own.stage) or not own.stage.storable for own in fitted.stages):
            enrolments, tests = enrolments.writable(), tests.writable()
        enrolled = fitted.enrol(enrolments)
        enrolled = self._memory.enrolled.setdefault(enrolled.key, enrolled)
        scores = fitted.trial_scores(enrolled, tests, enrol, test, self._plan.store)
        finite = all(np.isfinite(values).all() for values in scores.values())
        if not (finite or fitted.backend.stage.looks_up):
            raise UserError(f"The back end of '{self.system.name}' gave NaN or infinite scores.")
        return scores


def items_of(
    audio: DegradedClips, rows: ClipFeatures, groups: Sequence[Sequence[int]], names: Sequence[str]
) -> tuple[Items, Indices]:
    """An item for each group of clips, and each group's item.

    A group with a failed clip has failed, and its item is -1: dropping the clip alone might help.
    """
    kept = [index for index, group in enumerate(groups) if all(clip in rows for clip in group)]
    firsts = [audio.data.corpus.clips[groups[index][0]] for index in kept]
    items = Items(
        [_joined([rows[clip] for clip in groups[index]]) for index in kept],
        [names[index] for index in kept],
        [clip.speaker for clip in firsts],
        [intern(f"{audio.chain.name} {clip.label('channel')}".strip()) for clip in firsts],
    )
    position = np.full(len(groups), -1, dtype=np.int32)
    position[kept] = np.arange(len(kept))
    return items, position


def _joined(matrices: list[Floats]) -> Floats:
    return matrices[0] if len(matrices) == 1 else np.concatenate(matrices)


def anonymous(items: Items) -> Items:
    """Test items without their speakers, which no back end gets to see."""
    return replace(items, speakers=[""] * len(items))
