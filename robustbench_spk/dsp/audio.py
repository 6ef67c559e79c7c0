"""Decode any audio file to mono float32 at the working rate of 16 kHz."""

import glob
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr

from robustbench_spk.core.files import atomic
from robustbench_spk.core.records import SAMPLE_RATE, AudioRef, Samples

MAX_SECONDS = 1800
SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".sph", ".aif", ".aiff"}
    | {".webm", ".mka", ".mp4", ".3gp", ".amr", ".wma", ".au", ".caf", ".w64"}
)
# FFmpeg also opens playlists, which can point at other files and at the network.
_CONTAINERS = "mov,aac,mp3,ogg,matroska,nistsphere,wav,flac,amr,asf"
# Kaldi's own tolerance for a segment that ends after its recording.
_OVERSHOOT_SECONDS = 0.5


class UnusableAudio(Exception):
    """The message completes the sentence "This file is ..."."""


def audio_files(folder: Path) -> list[Path]:
    """Audio files at any depth, leaving out hidden ones such as macOS's `._` companions."""
    names = glob.glob("**/*", root_dir=folder, recursive=True)
    return sorted(folder / name for name in names if Path(name).suffix.lower() in SUFFIXES)


def resample(samples: Samples, rate: float, to_rate: float) -> Samples:
    return samples if rate == to_rate else soxr.resample(samples, rate, to_rate)


def read(ref: AudioRef) -> Samples:
    return resample(*read_native(ref), SAMPLE_RATE)


def read_native(ref: AudioRef) -> tuple[Samples, int]:
    """Mono samples at the file's own rate. The format is told by content, not by extension."""
    try:
        sound = soundfile.SoundFile(ref.path)
    except (soundfile.LibsndfileError, TypeError):  # The latter for names that end in .raw.
        decoded = None
    else:
        # libsndfile guesses the length of an MP3 without a Xing header, and stops there.
        with sound:
            decoded = None if sound.format in ("MP3", "RAW") else _read_with_sndfile(sound, ref)
    if decoded is None:
        with ref.path.open("rb") as file:
            decoded = _read_with_ffmpeg(file, ref)
    frames, rate = decoded
    if ref.channel is None:
        return frames.mean(axis=1), rate
    if not 0 <= ref.channel < frames.shape[1]:
        raise UnusableAudio(f"without the channel asked for (it has {frames.shape[1]})")
    return np.ascontiguousarray(frames[:, ref.channel]), rate


def write_wav(path: Path, samples: Samples) -> None:
    """32-bit float, so that nothing clips and quiet speech keeps its SNR."""
    from scipy.io import wavfile  # libsndfile would stamp the file with the time.

    with atomic(path) as partial:
        wavfile.write(partial, SAMPLE_RATE, samples.astype(np.float32))


def _span(ref: AudioRef, rate: int, n_frames: int) -> tuple[int, int]:
    if (ref.end or ref.start) > n_frames / rate + _OVERSHOOT_SECONDS:
        raise UnusableAudio(f"shorter ({n_frames / rate:.2f} s) than its segment")
    stop = n_frames if ref.end is None else min(round(ref.end * rate), n_frames)
    start = min(round(ref.start * rate), stop)
    _check_length((stop - start) / rate)
    return start, stop


def _check_length(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise UnusableAudio(f"longer than the limit of {MAX_SECONDS // 60} minutes; cut it up")


def _read_with_sndfile(sound: soundfile.SoundFile, ref: AudioRef) -> tuple[Samples, int]:
    start, stop = _span(ref, sound.samplerate, sound.frames)
    try:
        if start:
            sound.seek(start)
        return sound.read(stop - start, dtype="float32", always_2d=True), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise UnusableAudio(f"corrupt ({error.error_string})") from error


def _read_with_ffmpeg(file: BinaryIO, ref: AudioRef) -> tuple[Samples, int]:
    import av

    pieces, seconds = [], 0.0
    try:
        with av.open(file, "r", options={"format_whitelist": _CONTAINERS}) as container:
            stream = container.streams.audio[0]
            to_float = av.AudioResampler(format="fltp")
            for frame in container.decode(stream):
                pieces += [piece.to_ndarray() for piece in to_float.resample(frame)]
                seconds += frame.samples / frame.sample_rate
                if ref.end is not None and seconds > ref.end:
                    break
                _check_length(seconds - ref.start)
            rate = stream.sample_rate
        frames = np.concatenate(pieces, axis=1, dtype=np.float32).T
    except (av.FFmpegError, IndexError, ValueError, OSError) as error:
        raise UnusableAudio("corrupt, or not audio") from error
    start, stop = _span(ref, rate, len(frames))
    return frames[start:stop], rate
