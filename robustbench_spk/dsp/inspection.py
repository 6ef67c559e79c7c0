"""Find out, before any long work, what each file holds and whether it can be used."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import changed_meanwhile, file_fingerprint, fingerprint
from robustbench_spk.core.progress import cores, track
from robustbench_spk.core.records import SAMPLE_RATE, AudioRef, Samples
from robustbench_spk.core.store import Store
from robustbench_spk.dsp.audio import UnusableAudio, read_native, resample

_VERSION = 1
# Lossy codecs decode digital silence to about 1e-34; one step of 24-bit audio is 1e-7.
_SILENCE = 1e-10
_CHUNK = 256


@dataclass(frozen=True)
class AudioFacts:
    """`problem` is empty for usable audio."""

    digest: str = ""
    seconds: float = 0.0
    rate: int = 0
    problem: str = ""


def inspect_audio(refs: Sequence[AudioRef], store: Store) -> list[AudioFacts]:
    """Hash every file, and decode those whose content the cache has not seen."""
    digest_of = cache(file_fingerprint)  # Segments share their recording.
    facts: list[AudioFacts] = []
    chunks = range(0, len(refs), _CHUNK)
    with ThreadPoolExecutor(cores()) as pool:
        for start in track(chunks, "Checking audio", len(chunks)):
            part = refs[start : start + _CHUNK]
            hashed = [_hashed(ref, digest_of) for ref in part]
            keys = [fingerprint("facts", _VERSION, found.digest) for found in hashed]
            known = {key: AudioFacts(*json.loads(row)) for key, row in store.get(keys).items()}
            new = {
                key: pool.submit(_decoded, ref, found.digest)
                for key, ref, found in zip(keys, part, hashed, strict=True)
                if key not in known and not found.problem
            }
            known |= {key: future.result() for key, future in new.items()}
            store.put({key: json.dumps(astuple(known[key])).encode() for key in new})
            facts += [known.get(key, found) for key, found in zip(keys, hashed, strict=True)]
    return facts


def read_checked(ref: AudioRef, digest: str) -> tuple[Samples, int]:
    """Samples at 16 kHz and the file's own rate, provided that it still holds what was hashed."""
    try:
        samples, rate = read_native(ref)
    except (OSError, UnusableAudio) as error:
        raise UserError(f"'{ref.path}' can no longer be read: {error}") from error
    check_audio_unchanged(ref, digest)
    return resample(samples, rate, SAMPLE_RATE), rate


def check_audio_unchanged(ref: AudioRef, digest: str) -> None:
    if _hashed(ref, file_fingerprint).digest != digest:
        raise changed_meanwhile(ref.path)


def refuse_unusable(refs: Sequence[AudioRef], facts: Sequence[AudioFacts], remedy: str) -> None:
    lines = [
        f"  {ref.path}: {found.problem}"
        for ref, found in zip(refs, facts, strict=True)
        if found.problem
    ]
    if lines:
        heading = f"{len(lines)} of {len(refs)} audio files cannot be used:"
        raise UserError("\n".join([heading, *lines, remedy]))


def _hashed(ref: AudioRef, digest_of: Callable[[Path], str]) -> AudioFacts:
    try:
        if not ref.path.is_file():
            return AudioFacts(problem="missing")
        return AudioFacts(fingerprint(digest_of(ref.path), ref.start, ref.end, ref.channel))
    except OSError as error:
        return AudioFacts(problem=f"unreadable ({error.strerror})")


def _decoded(ref: AudioRef, digest: str) -> AudioFacts:
    try:
        if ref.path.stat().st_size == 0:
            raise UnusableAudio("empty")
        samples, rate = read_native(ref)
        if len(samples) == 0:
            raise UnusableAudio("empty")
        if not np.isfinite(samples).all():
            raise UnusableAudio("corrupt (holds NaN or infinite samples)")
        if np.ptp(samples) < _SILENCE:
            raise UnusableAudio("silent")
    except UnusableAudio as error:
        facts = AudioFacts(digest, problem=str(error))
    else:
        facts = AudioFacts(digest, len(samples) / rate, rate)
    check_audio_unchanged(ref, digest)
    return facts
