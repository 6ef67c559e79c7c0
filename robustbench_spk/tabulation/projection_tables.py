"""t-SNE pictures of one model's embeddings, and how far clean and degraded ones lie apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from robustbench_spk.analysis import projection
from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.remembered import analysed
from robustbench_spk.analysis.resampling import ClipResampling
from robustbench_spk.conditions.conditions import CLEAN, Condition
from robustbench_spk.conditions.sweeps import sweeps_of
from robustbench_spk.core.background import Background
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import Corpus, Floats, Indices
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.evaluation.pipeline import ClipFeatures
from robustbench_spk.extraction.versions import DegradedClips
from robustbench_spk.models.system import NONE, System
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row, TableBuilder
from robustbench_spk.stage_kinds import DENOISER

_MOST_DENOISERS, _MOST_ENHANCERS = 3, 2  # In one picture.
_MOST_CONDITIONS = 8  # Up to this many, each has a picture.
_LEAST_CLIPS = 4
_FIELD_CLIPS = 150  # In each cloud of the field's picture.


@dataclass(frozen=True)
class Cloud:
    """The test clips' embeddings under one condition, with at most one treatment."""

    condition: str
    rows: ClipFeatures
    denoiser: str = NONE
    enhancer: str = NONE

    def matrix(self, clips: Sequence[int]) -> Floats:
        return np.concatenate([self.rows[clip] for clip in clips], dtype=float)


class ProjectionTables:
    """For the systems of one model that gives embeddings.

    A picture is one joint projection of some clips: clean, under one condition, and denoised. Its
    `view` is "speakers", "speakers 2" and so on, "neighbourhood", which starts at its centre, or
    "field".
    """

    def __init__(
        self,
        evaluator: Evaluator,
        systems: Sequence[System],
        found: TableBuilder,
        background: Background,
    ) -> None:
        self._background = background
        self._unfinished: list[Callable[[], None]] = []
        self._evaluator, self._plan, self._found = evaluator, evaluator.plan, found
        self._corpus, self._plain = self._plan.test.data.corpus, systems[0]
        # Of the systems with one denoiser, the first has the fewest other stages.
        by_stage: dict[str, System] = {}
        by_enhancer: dict[str, System] = {}
        for system in systems:
            if system.enhancer:
                by_enhancer.setdefault(system.enhancer.name, system)
            else:
                for named in system.of_kind(DENOISER):
                    by_stage.setdefault(named.name, system)
        self._enhanced = list(by_enhancer.items())[:_MOST_ENHANCERS]
        # A shift moves a cloud without changing its shape, so it is the last to be shown.
        ordered = sorted(by_stage.items(), key=lambda pair: pair[0].startswith("shift"))
        self._denoised = ordered[:_MOST_DENOISERS]

    def start(self) -> None:
        """Begin the work in the background. `finish` adds the rows."""
        stressed, seed = self._plan.audio_conditions[1:], self._plan.study.seed
        (clean,) = self._clouds(CLEAN)
        for condition in stressed:
            for cloud in self._clouds(condition):
                self._start_separability(clean, cloud)
        number = 0
        for condition in _pictured(stressed) or [CLEAN]:
            clouds = [clean] if condition == CLEAN else [clean, *self._clouds(condition)]
            if len(clips := _common(clouds)) < _LEAST_CLIPS:
                continue
            number += 1
            sample = projection.speaker_sample(self._corpus.speaker_index[clips], seed)
            view = "speakers" if number == 1 else f"speakers {number}"
            self._start_picture(view, clouds, [clips[index] for index in sample])
            # A neighbourhood may hold 1,000 clips, which is too slow to project for each condition.
            if number == 1 and condition != CLEAN:
                centre = int(generator("neighbourhood", seed).integers(len(clips)))
                near = projection.neighbourhood(clouds[1].matrix(clips), centre)
                self._start_picture("neighbourhood", clouds, [clips[index] for index in near])

    def start_field(self, recordings: DegradedClips, nearest: Condition) -> None:
        """Field recordings beside the test clips: clean, and under the nearest condition."""
        seed, groups = self._plan.study.seed, []
        audios = {c.name: self._plan.test_clips(c) for c in (CLEAN, nearest)}
        for name, audio in (audios | {tables.FIELD.name: recordings}).items():
            cloud = Cloud(name, self._evaluator.pipeline(self._plain).features(audio))
            clips, corpus = sorted(cloud.rows), audio.data.corpus
            chosen = generator("field view", seed).permutation(clips)[:_FIELD_CLIPS].tolist()
            groups += [(cloud, corpus, chosen)] if chosen else []
        self._start_groups("field", groups)

    def finish(self) -> None:
        for add_rows in self._unfinished:
            add_rows()

    def _clouds(self, condition: Condition) -> list[Cloud]:
        audio = self._plan.test_clips(condition)
        rows = self._evaluator.pipeline(self._plain).embeddings(audio, condition.test)
        clouds = [Cloud(condition.name, rows)]
        for name, system in self._denoised if rows and condition.test.steps else []:
            treated = self._evaluator.pipeline(system).embeddings(audio, condition.test)
            # Only vectors of one size can share a picture.
            if next(iter(treated.values())).shape == next(iter(rows.values())).shape:
                clouds.append(Cloud(condition.name, treated, denoiser=name))
        for name, system in self._enhanced if condition.test.steps else []:
            # An enhancer that always fails must not take the other clouds' clips out of a picture.
            if enhanced := self._evaluator.pipeline(system).features(audio):
                clouds.append(Cloud(condition.name, enhanced, enhancer=name))
        return clouds

    def _start_separability(self, clean: Cloud, degraded: Cloud) -> None:
        clips = projection.compared_clips(_common([clean, degraded]))
        speaker, n_speakers = self._corpus.speaker_index[clips], len(self._corpus.speakers)
        if len(set(speaker)) > 1:
            arrays = (clean.matrix(clips), degraded.matrix(clips), speaker)
            compute = partial(_separability, *arrays, n_speakers)
            what, names = ["separability", n_speakers], self._names(degraded)
            row = self._background.start(partial(analysed, self._plan.store, what, arrays, compute))
            self._unfinished.append(
                lambda: self._found.add(tables.SEPARABILITY, [row.result()], **names)
            )

    def _start_picture(self, view: str, clouds: Sequence[Cloud], clips: Sequence[int]) -> None:
        self._start_groups(view, [(cloud, self._corpus, clips) for cloud in clouds])

    def _start_groups(
        self, view: str, groups: Sequence[tuple[Cloud, Corpus, Sequence[int]]]
    ) -> None:
        """One picture of the chosen clips of each cloud."""
        vectors = np.vstack([cloud.matrix(clips) for cloud, _, clips in groups])
        seed, known = self._plan.study.seed, ("id", "speaker", "language", "gender")
        labels = [
            self._names(cloud) | {name: corpus.clips[clip].label(name) for name in known}
            for cloud, corpus, clips in groups
            for clip in clips
        ]

        def project() -> list[list[float]]:
            return projection.tsne(vectors, seed).tolist()

        points = self._background.start(
            partial(analysed, self._plan.store, ["t-SNE", seed], [vectors], project)
        )

        def add_rows() -> None:
            placed = zip(labels, points.result(), strict=True)
            rows = [label | {"x": x, "y": y} for label, (x, y) in placed]
            perplexity = projection.perplexity_for(len(rows))
            self._found.add(tables.PROJECTIONS, rows, view=view, perplexity=perplexity)

        self._unfinished.append(add_rows)

    def _names(self, cloud: Cloud) -> Row:
        return {
            "model": self._plain.model.name,
            "condition": cloud.condition,
            "enhancer": cloud.enhancer,
            "denoiser": cloud.denoiser,
        }


def _pictured(conditions: Sequence[Condition]) -> list[Condition]:
    """The hardest condition of each kind, and then the others: all if they are few, or else those
    that the study gives a name.
    """
    milder = {c for sweep in sweeps_of(conditions) for c in list(sweep.conditions.values())[:-1]}
    few = len(conditions) <= _MOST_CONDITIONS
    hardest = [condition for condition in conditions if condition not in milder]
    return hardest + [c for c in conditions if c in milder and (few or c.given_name)]


def _common(clouds: Sequence[Cloud]) -> list[int]:
    return sorted(set.intersection(*(set(cloud.rows) for cloud in clouds)))


def _separability(clean: Floats, noisy: Floats, speaker: Indices, n_speakers: int) -> Row:
    shares = projection.separability(clean, noisy, speaker)
    return with_interval("separability_pct", 100 * ClipResampling(speaker, n_speakers).mean(shares))
