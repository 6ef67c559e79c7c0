"""t-SNE pictures of one model's embeddings, and how far clean and degraded ones lie apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from robustbench_spk.analysis import projection
from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.resampling import ClipResampling
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.evaluation.analysis_cache import analysed
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.evaluation.pipeline import Rows
from robustbench_spk.experiment.conditions import CLEAN, Condition
from robustbench_spk.experiment.sweeps import sweeps_of
from robustbench_spk.models.system import EMBEDDING, NONE, System
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Row, TableBuilder

_SHOWN = 2  # Conditions, and denoisers, in one picture.
_LEAST_CLIPS = 4


@dataclass(frozen=True)
class Cloud:
    """The test clips' embeddings under one condition, after one denoiser or none."""

    condition: str
    denoiser: str
    rows: Rows

    def matrix(self, clips: Sequence[int]) -> Floats:
        return np.concatenate([self.rows[clip] for clip in clips], dtype=float)


class ProjectionTables:
    """For the systems of one model that gives embeddings."""

    def __init__(
        self, evaluator: Evaluator, systems: Sequence[System], found: TableBuilder
    ) -> None:
        self._evaluator, self._plan, self._found = evaluator, evaluator.plan, found
        self._corpus, self._plain = self._plan.test.data.corpus, systems[0]
        by_stage = {named.name: s for s in systems for named in s.of_kind(EMBEDDING)}
        # A shift moves a cloud without changing its shape, so it is the last to be shown.
        self._denoised = sorted(by_stage.items(), key=lambda pair: pair[0].startswith("shift"))[
            :_SHOWN
        ]

    def add(self) -> None:
        plan, speaker = self._plan, self._corpus.speaker_index
        (clean,) = self._clouds(CLEAN)
        for condition in plan.audio_conditions[1:]:
            for cloud in self._clouds(condition):
                self._add_separability(clean, cloud)
        degraded = [self._clouds(condition) for condition in _hardest(plan.audio_conditions[1:])]
        shown = [clean, *(cloud for group in degraded for cloud in group)]
        if len(clips := _common(shown)) < _LEAST_CLIPS:
            return
        sample = projection.speaker_sample(speaker[clips], plan.study.seed)
        self._add_picture("speakers", shown, [clips[index] for index in sample])
        if degraded:
            centre = int(generator("neighbourhood", plan.study.seed).integers(len(clips)))
            near = projection.neighbourhood(degraded[0][0].matrix(clips), centre)
            self._add_picture("neighbourhood", [clean, *degraded[0]], [clips[i] for i in near])

    def _clouds(self, condition: Condition) -> list[Cloud]:
        audio = self._plan.test_clips(condition)
        rows = self._evaluator.pipeline(self._plain).embeddings(audio, condition.test)
        clouds = [Cloud(condition.name, NONE, rows)]
        for name, system in self._denoised if rows and condition.test.steps else []:
            treated = self._evaluator.pipeline(system).treated(rows, condition.test)
            # Only vectors of one size can share a picture.
            if next(iter(treated.values())).shape == next(iter(rows.values())).shape:
                clouds.append(Cloud(condition.name, name, treated))
        return clouds

    def _add_separability(self, clean: Cloud, degraded: Cloud) -> None:
        clips, n_speakers = _common([clean, degraded]), len(self._corpus.speakers)
        speaker = self._corpus.speaker_index[clips]
        if len(set(speaker)) > 1:
            arrays = (clean.matrix(clips), degraded.matrix(clips), speaker)
            compute = partial(_separability, *arrays, n_speakers)
            row = analysed(self._plan.store, ["separability", n_speakers], arrays, compute)
            self._found.add(tables.SEPARABILITY, [row], **self._names(degraded))

    def _add_picture(self, view: str, clouds: Sequence[Cloud], clips: Sequence[int]) -> None:
        vectors, seed = np.vstack([cloud.matrix(clips) for cloud in clouds]), self._plan.study.seed
        points = analysed(
            self._plan.store,
            ["t-SNE", seed],
            [vectors],
            lambda: projection.tsne(vectors, seed).tolist(),
        )
        labels = [
            {
                name: self._corpus.clips[clip].label(name)
                for name in ("id", "speaker", "language", "gender")
            }
            for clip in clips
        ]
        for cloud, own in zip(clouds, np.split(np.array(points), len(clouds)), strict=True):
            rows = [known | {"x": x, "y": y} for known, (x, y) in zip(labels, own, strict=True)]
            perplexity = projection.perplexity_for(len(vectors))
            self._found.add(
                tables.PROJECTIONS, rows, view=view, perplexity=perplexity, **self._names(cloud)
            )

    def _names(self, cloud: Cloud) -> Row:
        return {
            "model": self._plain.model.name,
            "condition": cloud.condition,
            "denoiser": cloud.denoiser,
        }


def _hardest(conditions: Sequence[Condition]) -> list[Condition]:
    """For the first families of stress: the hardest condition of a sweep, or else the first."""
    hardest = {condition.family: condition for condition in reversed(conditions)}
    for sweep in reversed(sweeps_of(conditions)):
        last = list(sweep.conditions.values())[-1]
        hardest[last.family] = last
    families = dict.fromkeys(condition.family for condition in conditions)
    return [hardest[family] for family in families][:_SHOWN]


def _common(clouds: Sequence[Cloud]) -> list[int]:
    return sorted(set.intersection(*(set(cloud.rows) for cloud in clouds)))


def _separability(clean: Floats, noisy: Floats, speaker: Indices, n_speakers: int) -> Row:
    shares, speaker = projection.separability(clean, noisy, speaker)
    return with_interval("separability_pct", 100 * ClipResampling(speaker, n_speakers).mean(shares))
