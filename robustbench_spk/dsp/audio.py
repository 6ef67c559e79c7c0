"""Read any audio file as mono float32 at the working rate of 16 kHz, and write WAV files."""

import glob
from numbers import Real
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import ArrayLike

from robustbench_spk.core.errors import UserError, explained
from robustbench_spk.core.files import atomic
from robustbench_spk.core.records import SAMPLE_RATE, AudioRef, Samples
from robustbench_spk.dsp.decoding import UnusableAudio, decode

SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".sph", ".aif", ".aiff"}
    | {".webm", ".mka", ".mp4", ".3gp", ".amr", ".wma", ".au", ".caf", ".w64", ".rf64", ".aifc"}
    | {".wv", ".ape", ".tta", ".shn", ".ac3", ".mp2", ".spx", ".gsm", ".g722", ".awb", ".nist"}
    | {".wv1", ".wv2", ".m4b", ".3gpp", ".3ga", ".mkv", ".mov", ".avi", ".flv", ".mpg", ".wmv"}
)
_FULL_SCALE = 32768


def audio_files(folder: Path) -> list[Path]:
    """Audio files at any depth, leaving out hidden ones such as macOS's `._` companions."""
    names = glob.glob("**/*", root_dir=folder, recursive=True)
    return sorted(folder / name for name in names if Path(name).suffix.lower() in SUFFIXES)


def as_float(samples: ArrayLike, rate: int) -> Samples:
    """A caller's samples as float32, once their rate is checked. Integers are taken as PCM."""
    if not (isinstance(rate, Real) and 1000 <= rate <= 768_000):
        raise UserError(f"`rate` is the sample rate in Hz, and cannot be {rate!r}.")
    with explained("The samples cannot be read as an array"):
        array = np.asarray(samples)
    # A list of integers becomes int64, and as PCM its audio would be next to silence.
    if array.dtype.kind not in "if" or array.dtype == np.int64:
        raise UserError(
            f"The samples are of type {array.dtype.name}, whose scale is unknown. Give floats from "
            "-1 to 1, or PCM as int16 or int32."
        )
    full_scale = -np.iinfo(array.dtype).min if array.dtype.kind == "i" else 1
    return np.asarray(array / float(full_scale), np.float32)


def resample(samples: Samples, rate: float, to_rate: float) -> Samples:
    return samples if rate == to_rate else soxr.resample(samples, rate, to_rate)


def read(ref: AudioRef) -> Samples:
    return resample(*read_native(ref), SAMPLE_RATE)


def read_native(ref: AudioRef) -> tuple[Samples, int]:
    """Mono samples at the file's own rate."""
    frames, rate = read_channels(ref)
    return frames.mean(axis=1), rate


def read_channels(ref: AudioRef) -> tuple[Samples, int]:
    """Samples (frames, channels) at the file's own rate: the named channel, or else all."""
    frames, rate = decode(ref)
    if ref.spans:
        first = round(ref.start * rate)
        frames = np.concatenate(
            [frames[round(a * rate) - first : round(b * rate) - first] for a, b in ref.spans]
        )
    if ref.channel is None:
        return frames, rate
    if not 0 <= ref.channel < frames.shape[1]:
        raise UnusableAudio(f"without channel {ref.channel + 1} (it has {frames.shape[1]})")
    return frames[:, [ref.channel]], rate


def write_wav(path: Path, samples: Samples) -> None:
    """Write 32-bit float samples, so that nothing clips and quiet speech keeps its SNR."""
    _write(path, samples.astype(np.float32))


def write_pcm16(path: Path, samples: Samples) -> float:
    """Write 16-bit samples, turned down if they would clip. Returns the gain applied."""
    scaled = samples.astype(np.float64) * _FULL_SCALE
    gain = 1 / max(1.0, scaled.max() / (_FULL_SCALE - 1), -scaled.min() / _FULL_SCALE)
    _write(path, np.rint(gain * scaled).astype(np.int16))
    return float(gain)


def _write(path: Path, samples: np.ndarray) -> None:
    from scipy.io import wavfile  # libsndfile would stamp the file with the time.

    with atomic(path) as partial:
        wavfile.write(partial, SAMPLE_RATE, samples)
