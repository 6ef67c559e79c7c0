"""Things to look at and listen to: t-SNE views of the embeddings, and one clip at each severity."""

import io
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import soundfile
from scipy.signal import spectrogram

from robustbench_spk.analysis import projection
from robustbench_spk.analysis.rates import Row, speaker_mean, with_interval
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Indices, Samples
from robustbench_spk.dsp.audio import read
from robustbench_spk.metrics.bootstrap import speaker_counts
from robustbench_spk.perturb.base import Audio
from robustbench_spk.runner.ledger import Ledger
from robustbench_spk.runner.plan import Plan
from robustbench_spk.runner.scoring import Rows, Scorer
from robustbench_spk.systems.conditions import Condition
from robustbench_spk.systems.system import NONE, System

Cloud = tuple[str, str, Rows]
"""A condition, the denoiser applied (or "none"), and the test clips' vectors."""

_SHOWN = 2  # Conditions, and denoisers, in one picture.
_LEAST_CLIPS = 4
_LISTEN_SECONDS, _COLUMNS, _RANGE_DB = 6, 120, 80


def _hardest(conditions: Sequence[Condition]) -> list[Condition]:
    """The hardest condition of the first curve of each family."""

    def severity(condition: Condition) -> float:
        place = condition.columns()
        return (
            0.0 if not place["curve"] else place["level"] * (1 if place["harder"] == "up" else -1)
        )

    curves: dict[str, list[Condition]] = {}
    for condition in conditions:
        members = curves.setdefault(condition.columns()["family"], [condition])
        if condition.columns()["curve"] == members[0].columns()["curve"]:
            members.append(condition)
    return [max(members, key=severity) for members in curves.values()][:_SHOWN]


def project(plan: Plan, scorer: Scorer, systems: Sequence[System], ledger: Ledger) -> None:
    """For the systems of one model that gives embeddings."""
    corpus, seed, model = plan.data.corpus, plan.study.seed, systems[0].model_name
    speaker = corpus.speaker_index
    cleaners = list({s.denoiser_label: s for s in systems if s.denoiser}.items())
    cleaners = sorted(cleaners, key=lambda pair: pair[0].startswith("shift"))[:_SHOWN]

    def clouds(condition: Condition) -> list[Cloud]:
        rows = scorer.rows(plan.sides(plan.main, plan.main.protocol.trials, condition)[1])
        denoised = [
            (label, scorer.denoised(s, condition, rows))
            for label, s in cleaners
            if condition.test.steps
        ]
        return [(condition.name, label, vectors) for label, vectors in [(NONE, rows), *denoised]]

    def draw(view: str, shown: Sequence[Cloud], clips: Sequence[int]) -> None:
        vectors = np.vstack([_matrix(rows, clips) for *_, rows in shown])
        points = iter(
            ledger.analysed(
                ["t-SNE", seed], [vectors], lambda: projection.tsne(vectors, seed).tolist()
            )
        )
        for condition, denoiser, _ in shown:
            about: Row = {
                "model": model,
                "view": view,
                "condition": condition,
                "denoiser": denoiser,
            }
            about |= {"perplexity": projection.perplexity_for(len(vectors))}
            labels = ("id", "speaker", "language", "gender")
            rows = [{name: corpus.clips[clip].label(name) for name in labels} for clip in clips]
            ledger.add(
                "projections",
                [row | dict(zip("xy", next(points), strict=True)) for row in rows],
                about,
            )

    (clean,) = clouds(Condition())
    for condition in plan.audio_conditions[1:]:
        for name, denoiser, rows in clouds(condition):
            clips = _common([clean, (name, denoiser, rows)])
            if len(set(speaker[clips])) > 1:
                arrays: list[Any] = [_matrix(clean[2], clips), _matrix(rows, clips), speaker[clips]]
                row = ledger.analysed(
                    ["apart", len(corpus.speakers)],
                    arrays,
                    partial(_separability, len(corpus.speakers), *arrays),
                )
                ledger.add(
                    "separability", [row], {"model": model, "condition": name, "denoiser": denoiser}
                )
    degraded = [clouds(condition) for condition in _hardest(plan.audio_conditions[1:])]
    shown = [clean, *(cloud for group in degraded for cloud in group)]
    if len(clips := _common(shown)) >= _LEAST_CLIPS:
        draw("speakers", shown, [clips[i] for i in projection.speaker_sample(speaker[clips], seed)])
        if degraded:
            centre = int(generator("neighbourhood", seed).integers(len(clips)))
            near = projection.neighbourhood(_matrix(degraded[0][0][2], clips), centre)
            draw("neighbourhood", [clean, *degraded[0]], [clips[i] for i in near])


def _common(clouds: Sequence[Cloud]) -> list[int]:
    return sorted(set.intersection(*(set(rows) for *_, rows in clouds)))


def _matrix(rows: Rows, clips: Sequence[int]) -> Floats:
    return np.concatenate([rows[clip] for clip in clips], dtype=float)


def _separability(n_speakers: int, clean: Floats, noisy: Floats, speaker: Indices) -> Row:
    shares, speaker = projection.separability(clean, noisy, speaker)
    return with_interval(
        "separability_pct", speaker_mean(shares, speaker, speaker_counts(n_speakers))
    )


def listening(plan: Plan, ledger: Ledger) -> None:
    """The test clip of median length, exactly as the models heard it, then scaled for playing."""
    tested = sorted(
        set(plan.main.protocol.trials.test_clips.tolist()), key=plan.data.seconds.__getitem__
    )
    clip = plan.data.corpus.clips[tested[len(tested) // 2]]
    audio = Audio.clean(read(clip.audio))
    for condition in plan.audio_conditions:
        condition.test.prepare()
        samples = plan.hearing(condition.test, "test").hear(audio, clip.id)[0][
            : _LISTEN_SECONDS * SAMPLE_RATE
        ]
        samples = 0.7 * samples / max(np.abs(samples).max(), np.abs(audio.samples).max())
        encoded = io.BytesIO()
        soundfile.write(encoded, samples, SAMPLE_RATE, format="MP3", compression_level=0.3)
        row = {"condition": condition.name, "id": clip.id, "seconds": len(samples) / SAMPLE_RATE}
        ledger.add("listen", [row | {"mp3": encoded.getvalue(), **_picture(samples)}])


def _picture(samples: Samples) -> Row:
    """A spectrogram as bytes, low frequencies first, 80 dB deep."""
    padded = np.pad(samples, (0, max(0, 256 - len(samples))))
    power = spectrogram(padded, nperseg=256, noverlap=128, window="hann", scaling="spectrum")[2]
    power = power[1:].reshape(64, 2, -1).mean(axis=1)
    columns = np.array_split(power, min(_COLUMNS, power.shape[1]), axis=1)
    level = 10 * np.log10(np.column_stack([part.mean(axis=1) for part in columns]) + 1e-20) + 15
    return {
        "bands": 64,
        "spectrogram": (255 * np.clip(1 + level / _RANGE_DB, 0, 1)).astype(np.uint8).tobytes(),
    }
