"""Decode a stretch of an audio file, with libsndfile or FFmpeg. Content tells the format."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile

from robustbench_spk.core.records import AudioRef, Samples
from robustbench_spk.dsp.headers import Header, mp3_states_length, read_header, seconds_in_log

MAX_SECONDS = 1800
# Left out are playlists, which can point at other files and at the network, and samples without a
# header, whose rate FFmpeg would guess.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dss,dts,eac3,flac,flv,g722,g723_1,g729,gsm,ilbc,ircam,"
    "loas,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,sox,tak,"
    "truehd,tta,voc,w64,wav,wv"
)
# Those whose length comes from the header. For the others FFmpeg estimates it.
_STATE_LENGTH = {"aiff", "ape", "asf", "flac", "matroska", "mov", "tak", "tta", "wv"}
# Kaldi's own tolerance for a segment that ends after its recording.
_OVERSHOOT_SECONDS = 0.5
# A codec's delay and padding make a stated length differ by a few frames.
_SHORTFALL_SECONDS, _CODEC_SHORTFALL_SECONDS = 0.02, 0.25
_UNKNOWN_FRAMES = 2**63 - 1
_STATELESS = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")


class UnusableAudio(Exception):
    """The message completes the sentence "This file is ..."."""


def decode(ref: AudioRef) -> tuple[Samples, int]:
    """The samples (frames, channels) from `ref.start` to `ref.end`, and their rate."""
    with ref.path.open("rb") as file:
        header = read_header(file)
        if header.problem:
            raise UnusableAudio(header.problem)
        if (sound := _open_with_sndfile(ref.path, header)) is not None:
            with sound:
                return _read_with_sndfile(sound, ref, header)
        return _read_with_ffmpeg(file, ref, header)


def rate_and_seconds(path: Path) -> tuple[int, float] | None:
    """A file's sample rate and length, from its header alone. None if it cannot be opened."""
    import av

    if (sound := _open_with_sndfile(path, Header())) is not None:
        with sound:
            return sound.samplerate, sound.frames / sound.samplerate
    try:
        with path.open("rb") as file, _open_with_ffmpeg(file, Header()) as container:
            return container.streams.audio[0].sample_rate, (container.duration or 0) / av.time_base
    except (av.FFmpegError, IndexError, ValueError, OSError):
        return None


def seeks_exactly(path: Path) -> bool:
    """Whether a read from the middle gives the same samples as a read from the start."""
    with path.open("rb") as file:
        sound = _open_with_sndfile(path, read_header(file))
    if sound is None:
        return False
    with sound:  # FLAC counts as PCM.
        return sound.seekable() and sound.subtype.startswith(_STATELESS)


def _open_with_sndfile(path: Path, header: Header) -> soundfile.SoundFile | None:
    """None for a file that is left to FFmpeg."""
    try:
        # As bytes, since a name on POSIX need not be UTF-8.
        sound = soundfile.SoundFile(os.fsencode(path) if os.name == "posix" else path)
    except (soundfile.LibsndfileError, TypeError):  # The latter for names that end in .raw.
        return None
    # libsndfile guesses the length of an MP3 without a Xing header, and stops there.
    if sound.format in ("MP3", "RAW") or header.open_ended or sound.frames == _UNKNOWN_FRAMES:
        sound.close()
        return None
    return sound


def _read_with_sndfile(
    sound: soundfile.SoundFile, ref: AudioRef, header: Header
) -> tuple[Samples, int]:
    rate, present = sound.samplerate, sound.frames / sound.samplerate
    stated = header.seconds or seconds_in_log(sound.extra_info, present)
    _check_whole(ref, stated, present, _SHORTFALL_SECONDS)
    start, stop = _span(ref, rate, sound.frames)
    try:
        if not sound.seekable():  # GSM and some kinds of ADPCM.
            frames = sound.read(stop, dtype="float32", always_2d=True)[start:]
        else:
            if start:
                sound.seek(start)
            frames = sound.read(stop - start, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise UnusableAudio(f"cut short or corrupt ({error.error_string})") from error
    if len(frames) < stop - start:
        _check_whole(ref, present, (start + len(frames)) / rate, _SHORTFALL_SECONDS)
    return frames, rate


def _open_with_ffmpeg(file: BinaryIO, header: Header) -> Any:
    import av

    file.seek(0)
    options = {"format_whitelist": _CONTAINERS, "ignore_length": str(int(header.open_ended))}
    return av.open(file, "r", options=options, metadata_errors="ignore")


def _read_with_ffmpeg(file: BinaryIO, ref: AudioRef, header: Header) -> tuple[Samples, int]:
    """Decodes from the start, since a seek in compressed audio is not exact to the sample."""
    import av

    counted = mp3_states_length(file)
    pieces: list[np.ndarray] = []
    decoded = passed = rate = 0
    try:
        with _open_with_ffmpeg(file, header) as container:
            stream = container.streams.audio[0]
            stated = header.seconds or _stated_seconds(container, counted)
            to_float = av.AudioResampler(format="fltp")
            for frame in _frames(container, stream):
                rate, decoded = frame.sample_rate, decoded + frame.samples
                if decoded < round(ref.start * rate):
                    passed = decoded
                    continue
                pieces += [piece.to_ndarray() for piece in to_float.resample(frame)]
                if ref.end is not None and decoded / rate > ref.end:
                    break
                _check_length(decoded / rate - ref.start)
    except (av.FFmpegError, IndexError, ValueError, OSError) as error:
        if decoded:
            raise UnusableAudio(f"cut short or corrupt after {decoded / rate:.2f} s") from error
        raise UnusableAudio("corrupt, or not audio") from error
    _check_whole(ref, stated, decoded / rate if rate else 0, _CODEC_SHORTFALL_SECONDS)
    if not decoded:
        raise UnusableAudio("empty")
    start, stop = _span(ref, rate, decoded)
    frames = np.concatenate(pieces or [np.empty((1, 0))], axis=1, dtype=np.float32).T
    return frames[start - passed : stop - passed], rate


def _frames(container: Any, stream: Any) -> Iterator[Any]:
    for packet in container.demux(stream):
        # For these FFmpeg corrects the stated length, and only the last packet shows a cut.
        if packet.is_corrupt and container.format.name in ("avi", "caf"):
            raise UnusableAudio("cut short: it ends in the middle of a packet")
        yield from packet.decode()


def _stated_seconds(container: Any, mp3_is_counted: bool) -> float | None:
    import av

    name, stream = container.format.name.partition(",")[0], container.streams.audio[0]
    if name not in _STATE_LENGTH and not (name == "mp3" and mp3_is_counted):
        return None
    if stream.duration and (name != "asf" or len(container.streams) == 1):
        return float(stream.duration * stream.time_base)
    # The container's length may be that of its video, and counts from time zero.
    if container.duration and len(container.streams) == 1:
        return (container.duration - (container.start_time or 0)) / av.time_base
    return None


def _check_whole(ref: AudioRef, stated: float | None, present: float, tolerance: float) -> None:
    """A segment that lies before the cut is whole."""
    if stated and min(stated, ref.end or stated) > present + tolerance:
        raise UnusableAudio(
            f"cut short: its header promises {stated:.2f} s, and {present:.2f} s is there"
        )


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
