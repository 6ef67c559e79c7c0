"""Read one new clip as a run reads its own, and refuse one that no decision should rest on."""

import os
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.records import SAMPLE_RATE, AudioRef, Samples
from robustbench_spk.dsp.audio import as_float, read_channels, resample
from robustbench_spk.dsp.channels import mixing_fault, with_channel
from robustbench_spk.dsp.decoding import UnusableAudio
from robustbench_spk.dsp.sample_scale import scale_fault

NewClip = str | os.PathLike[str] | tuple[ArrayLike, int]
"""An audio file, or samples with their rate in Hz."""

LEAST_SECONDS, LEAST_SOUND_SECONDS = 0.5, 0.25
_FRAME = SAMPLE_RATE // 50
# A muted microphone still gives a few steps of 16-bit noise, and two such clips would match.
_SILENT_DBFS = -70
_PAUSE_DB = 40  # Under the loudest frame.


def is_one_clip(given: Any) -> bool:
    """Whether this is a clip, and not a list of them."""
    with_rate = isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Real)
    return with_rate or isinstance(given, str | os.PathLike)


def name_of(clip: NewClip) -> str:
    """What starts a sentence about the clip."""
    return f"'{clip}'" if isinstance(clip, str | os.PathLike) else "The clip"


def samples_of(clip: NewClip, channel: str | None) -> Samples:
    """Mono samples at 16 kHz. `channel` is read where the clip has several."""
    if not is_one_clip(clip):
        raise UserError("A clip is the path of an audio file, or the pair (samples, rate in Hz).")
    try:
        frames, rate = _file(clip) if isinstance(clip, str | os.PathLike) else _array(*clip)
        if len(frames) == 0:
            raise UnusableAudio("empty")
        if not np.isfinite(frames).all():
            raise UnusableAudio("corrupt (holds NaN or infinite samples)")
        frames = _chosen_channels(frames, rate, channel)
        if fault := scale_fault(frames):
            raise UnusableAudio(fault)
        samples = resample(frames.mean(axis=1), rate, SAMPLE_RATE)
        if fault := sound_fault(samples):
            raise UnusableAudio(fault)
    except UnusableAudio as error:
        raise UserError(f"{name_of(clip)} is {error}. No decision is made on it.") from error
    return samples


def _file(path: str | os.PathLike[str]) -> tuple[Samples, int]:
    file = existing(Path(path), "audio file")
    if not file.is_file():
        raise UnusableAudio("not a file")
    try:
        if file.stat().st_size == 0:
            raise UnusableAudio("empty")
        return read_channels(AudioRef(file))
    except OSError as error:
        raise UnusableAudio(f"unreadable ({error.strerror})") from error


def _array(samples: ArrayLike, rate: int) -> tuple[Samples, int]:
    """As (frames, channels), with time along the longer axis. Integers are taken as PCM."""
    frames = as_float(samples, rate)
    if frames.ndim not in (1, 2):
        raise UnusableAudio(f"not audio, but an array of shape {frames.shape}")
    if frames.ndim == 1:
        return frames[:, None], rate
    return frames.T if frames.shape[0] < frames.shape[1] or not frames.size else frames, rate


def _chosen_channels(frames: Samples, rate: int, channel: str | None) -> Samples:
    count = frames.shape[1]
    if count > 1 and channel:
        index = with_channel(AudioRef(Path()), channel, "--channel").channel
        if index is not None and index >= count:
            raise UnusableAudio(f"without channel {index + 1} (it has {count})")
        return frames if index is None else frames[:, [index]]
    if fault := mixing_fault(frames, rate):
        raise UnusableAudio(
            f"ambiguous: its {count} channels {fault}; pick one with --channel N (from 1, or mix)"
        )
    return frames


def sound_fault(samples: Samples) -> str:
    """Why these samples at 16 kHz hold too little for a decision, if they do."""
    if (seconds := len(samples) / SAMPLE_RATE) < LEAST_SECONDS:
        return f"too short: {seconds:.3g} s, where {LEAST_SECONDS} s are needed"
    powers = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME).var(axis=1, dtype=float)
    # The start and the end of a constant offset ring when it is resampled.
    if (loudest := powers[1:-1].max()) < 10 ** (_SILENT_DBFS / 10):
        return f"silent: its level stays under {_SILENT_DBFS} dBFS"
    sound = (powers > loudest * 10 ** (-_PAUSE_DB / 10)).sum() * _FRAME / SAMPLE_RATE
    if sound < LEAST_SOUND_SECONDS:
        return (
            f"too short: all but {sound:.2f} s is silence, and {LEAST_SOUND_SECONDS} s of sound "
            "are needed"
        )
    return ""
