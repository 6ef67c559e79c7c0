"""Cut excerpts out of a recording without decoding all of it for each."""

import threading
from dataclasses import replace
from functools import lru_cache

from robustbench_spk.core.records import SAMPLE_RATE, AudioRef, Samples
from robustbench_spk.dsp.decoded import DECODED
from robustbench_spk.dsp.inspection import AudioFacts, read_checked, read_unchanged

# Workers that need the same recording wait for one of them to decode it.
_DECODING = [threading.Lock() for _ in range(64)]


def excerpt(ref: AudioRef, facts: AudioFacts, start: int, length: int) -> Samples:
    """Up to `length` samples at 16 kHz, equal to those of the whole recording. Read only."""
    if not facts.long:
        return _short(ref, facts.digest)[start : start + length]
    if facts.seekable:
        first = round(ref.start * SAMPLE_RATE)
        stop = min(start + length, facts.outline.length)
        part = replace(ref, start=(first + start) / SAMPLE_RATE, end=(first + stop) / SAMPLE_RATE)
        return read_unchanged(ref, facts.digest, part)[0]
    with _DECODING[hash(facts.digest) % len(_DECODING)]:
        if kept := DECODED.read(facts.digest, start, length):
            return kept[0]
        samples, rate = read_unchanged(ref, facts.digest)
        DECODED.keep(facts.digest, samples, rate, folder=None, costly=True)
    return samples[start : start + length].copy()


@lru_cache(maxsize=512)
def _short(ref: AudioRef, digest: str) -> Samples:
    return read_checked(ref, digest)[0]
