"""One system's pipeline: from the features of clips to the scores of trials."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar, cast

import numpy as np

from robustbench_spk.backends.base import Backend, Scores
from robustbench_spk.backends.norms import Cohort, Norm, Scored
from robustbench_spk.compensation.base import EmbeddingStage, Pairs
from robustbench_spk.core.background import Background, run_now
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import array_fingerprint, fingerprint
from robustbench_spk.core.parts import Items, Stage, State, codes
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.extraction.features import Features
from robustbench_spk.extraction.versions import DegradedClips
from robustbench_spk.models.model import Model
from robustbench_spk.models.system import BACKEND, EMBEDDING, ENHANCER, NORM, System
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.study.plan import Plan

T = TypeVar("T")

Rows = dict[int, Floats]
"""Features by clip, each (rows, size). A clip on which the model failed is absent."""

_CLEAN_SETS_KEPT = 3


@dataclass(frozen=True)
class FittedState:
    """A stage's state. `key` identifies its settings and its data, and `size` is its input's."""

    key: str
    state: State
    size: int


class ModelMemory:
    """What the systems of one model share: its features, and whatever is fitted on them."""

    def __init__(self, model: Model, features: Features) -> None:
        self.model, self._features = model, features
        self._kept: dict[object, Any] = {}
        self.enrolled: dict[str, Any] = {}
        """Speaker models by key. A classifier takes long to train, and serves every condition."""
        # Clean clips are asked for again under every condition.
        self._clean_rows = lru_cache(_CLEAN_SETS_KEPT)(self._load)

    def once(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def rows(self, audio: DegradedClips) -> Rows:
        """The front end's output."""
        return self._load(audio) if audio.chain.steps else self._clean_rows(audio)

    def _load(self, audio: DegradedClips) -> Rows:
        outcomes = dict(zip(audio.clips, self._features.load(self.model, audio), strict=True))
        rows = {clip: found for clip, found in outcomes.items() if not isinstance(found, str)}
        if not rows and not audio.chain.steps:
            reason = outcomes[audio.clips[0]]
            raise UserError(f"'{self.model.name}' failed on every clean clip: {reason}")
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
        self.embedding_stages = [cast(EmbeddingStage, s.stage) for s in system.of_kind(EMBEDDING)]
        self.backend = cast(Backend, system.of_kind(BACKEND)[0].stage)
        self._norms = [cast(Norm, named.stage) for named in system.of_kind(NORM)]

    def embeddings(self, audio: DegradedClips, told: Chain, depth: int | None = None) -> Rows:
        """The clips' features behind any enhancer, after `depth` embedding stages or after all."""
        heard = self._plan.heard_by(self.system, audio)
        return self.treated(self._memory.rows(heard), told, depth)

    def treated(self, rows: Rows, told: Chain, depth: int | None = None) -> Rows:
        """A front end's output, through the embedding stages."""
        for position, stage in enumerate(self.embedding_stages[:depth]):
            if rows and (told.steps or not stage.skips_clean_audio):
                vectors = np.concatenate(list(rows.values()), dtype=np.float64)
                treated = stage.apply(self.fitted(stage, told, position).state, vectors)
                rows = dict(zip(rows, treated[:, None], strict=True))
        return rows

    def fitted(
        self, stage: EmbeddingStage | Backend, told: Chain, depth: int | None
    ) -> FittedState:
        """The state of the stage that follows `depth` embedding stages, or all."""
        return self._started(stage, told, depth, run_now).result()

    def start_fits(self, told: Chain, background: Background) -> None:
        """Begin to fit the embedding stages that are worth a core of their own."""
        for depth, stage in enumerate(self.embedding_stages):
            if stage.fits_in_background and (told.steps or not stage.skips_clean_audio):
                self._started(stage, told, depth, background.start)

    def _started(
        self,
        stage: EmbeddingStage | Backend,
        told: Chain,
        depth: int | None,
        start: Callable[[Callable[[], FittedState]], Future[FittedState]],
    ) -> Future[FittedState]:
        identity = ("fitted", *self._identity(stage, told, depth))
        return self._memory.once(identity, lambda: start(self._fit_of(stage, told, depth)))

    def _fit_of(
        self, stage: EmbeddingStage | Backend, told: Chain, depth: int | None
    ) -> Callable[[], FittedState]:
        """Gathers the training data. What it returns does the fit, and may run on any thread."""
        data = self._training_data(stage, told, depth)
        if isinstance(data, Pairs):
            content = array_fingerprint([data.noisy, data.clean, data.speaker])
            size = data.clean.shape[1]
        else:
            content, size = data.fingerprint, data.rows[0].shape[1] if len(data) else 0
        key, store = fingerprint("fitted", stage.fingerprint, content), self._plan.store
        return lambda: FittedState(key, store.remembered_arrays(key, lambda: stage.fit(data)), size)  # type: ignore[arg-type]

    def _identity(self, stage: Stage, told: Chain, depth: int | None) -> tuple[object, ...]:
        """Equal for two systems of one model whose stages are fitted alike."""
        chains = self._plan.stress.training_chains(stage.trains_on, told)
        enhancers = [named.stage for named in self.system.of_kind(ENHANCER)]
        before = [earlier.fingerprint for earlier in (*enhancers, *self.embedding_stages[:depth])]
        return stage.fingerprint, tuple(before), tuple(chain.fingerprint for chain in chains)

    def _training_data(self, stage: Stage, told: Chain, depth: int | None) -> Items | Pairs:
        versions = self._plan.training_audio(stage.trains_on, told)
        given = [(audio, self.embeddings(audio, audio.chain, depth)) for audio in versions]
        if stage.trains_on.endswith("pairs"):
            return self._pairs(given)
        parts = []
        for audio, rows in given:
            names = [audio.data.corpus.clips[clip].id for clip in audio.clips]
            parts.append(items_of(audio, rows, [[clip] for clip in audio.clips], names)[0])
        return Items.joined(parts)

    def _pairs(self, given: Sequence[tuple[DegradedClips, Rows]]) -> Pairs:
        (audio, clean), *degraded = given
        pairs = [(c, row) for _, rows in degraded for c, row in rows.items() if c in clean]
        targets = [clean[clip] for clip, _ in pairs]
        if all(np.array_equal(target, targets[0]) for target in targets):
            raise UserError(
                f"'{self.system.model.name}' gives no two different training pairs, so no denoiser "
                "can be fitted. Try `check --model`."
            )
        return Pairs(
            np.concatenate([row for _, row in pairs], dtype=np.float64),
            np.concatenate(targets, dtype=np.float64),
            codes([audio.data.corpus.clips[clip].speaker for clip, _ in pairs]),
        )

    def score(
        self, enrolments: Items, tests: Items, enrol: Indices, test: Indices, tested: Chain
    ) -> Scores:
        """Trial `i` sets enrolment `enrol[i]` against test item `test[i]`, heard under `tested`."""
        backend, fitted = self.backend, self.fitted(self.backend, tested, None)
        models_key = fingerprint(fitted.key, enrolments.fingerprint)

        def models() -> Any:
            if models_key not in self._memory.enrolled:
                self._memory.enrolled[models_key] = backend.enrol(fitted.state, enrolments)
            return self._memory.enrolled[models_key]

        def cached(stages: list[str], compute: Callable[[], Scores]) -> Scores:
            if not backend.slow:
                return compute()
            trials = array_fingerprint([enrol, test])
            key = fingerprint("scores", models_key, tests.fingerprint, trials, stages)
            return self._plan.store.remembered_arrays(key, compute)

        scores = cached([], lambda: backend.score(fitted.state, models(), tests, enrol, test))
        passed: list[str] = []
        for norm in self._norms:
            cohort = self._cohort(norm, fitted, tested)
            passed += [norm.fingerprint, cohort.items.fingerprint]

            def normalised(
                norm: Norm = norm, cohort: Cohort = cohort, raw: Scores = scores
            ) -> Scores:
                scored = Scored(raw["score"], models(), len(enrolments), tests, enrol, test)
                return {"score": norm.apply(scored, cohort)}

            scores = cached(passed, normalised)
        if not all(np.isfinite(values).all() for values in scores.values()):
            raise UserError(f"The back end of '{self.system.name}' gave NaN or infinite scores.")
        return scores

    def _cohort(self, norm: Norm, backend: FittedState, tested: Chain) -> Cohort:
        def gather() -> Cohort:
            members = norm.choose(cast(Items, self._training_data(norm, tested, None)))
            return Cohort(self.backend, backend.state, members)

        return self._memory.once(
            ("cohort", backend.key, *self._identity(norm, tested, None)), gather
        )


def items_of(
    audio: DegradedClips, rows: Rows, groups: Sequence[Sequence[int]], names: Sequence[str]
) -> tuple[Items, Indices]:
    """An item for each group of clips, and each group's item.

    A group with a failed clip has failed, and its item is -1: dropping the clip alone might help.
    """
    kept = [index for index, group in enumerate(groups) if all(clip in rows for clip in group)]
    firsts = [audio.data.corpus.clips[groups[index][0]] for index in kept]
    items = Items(
        [np.concatenate([rows[clip] for clip in groups[index]]) for index in kept],
        [names[index] for index in kept],
        [clip.speaker for clip in firsts],
        [f"{audio.chain.name} {clip.label('channel')}".strip() for clip in firsts],
    )
    position = np.full(len(groups), -1, dtype=np.int32)
    position[kept] = np.arange(len(kept))
    return items, position


def anonymous(items: Items) -> Items:
    """Test items without their speakers, which no back end gets to see."""
    return replace(items, speakers=[""] * len(items))
