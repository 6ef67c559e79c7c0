"""Find a recording that is stored twice: in another format, or at another sample rate."""

from collections.abc import Hashable, Sequence
from functools import cache

import numpy as np

from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import Samples
from robustbench_spk.dsp.audio import resample

# The band under 2 kHz comes through any resampler or codec nearly unchanged.
_RATE, _SIZE = 4000, 32
# Sketches of different recordings have a cosine of 0, give or take 0.18.
_SAME_COSINE, _SAME_SECONDS = 0.98, 0.15


@cache
def _signs() -> Samples:
    return generator("sketch").choice(np.array([-1, 1], dtype=np.float32), 1 << 16)


def sketch(samples: Samples, rate: int) -> str:
    """A random projection of the waveform, as hexadecimal text. It keeps cosines."""
    low = resample(samples - samples.mean(), rate, min(rate, _RATE))
    signed = np.zeros(len(low) + -len(low) % _SIZE, np.float32)
    signed[: len(low)] = low * np.resize(_signs()[: len(low)], len(low))
    sums = signed.reshape(-1, _SIZE).sum(axis=0, dtype=np.float64)
    return np.rint(127 * sums / (np.abs(sums).max() or 1)).astype(np.int8).tobytes().hex()


def first_copies(
    sketches: Sequence[str], seconds: Sequence[float], forms: Sequence[Hashable]
) -> list[int]:
    """For each recording, the index of the first that is a copy of it, or else its own.

    Only recordings in different `forms`, such as a format and a rate, are compared.
    """
    first = list(range(len(sketches)))
    numbers = {form: number for number, form in enumerate(set(forms))}
    if len(numbers) < 2:
        return first
    vectors = np.array([np.frombuffer(bytes.fromhex(text), np.int8) for text in sketches], float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
    lengths, form = np.array(seconds), np.array([numbers[form] for form in forms])
    for index in range(1, len(first)):
        as_long = np.abs(lengths[:index] - lengths[index]) < _SAME_SECONDS
        rivals = np.flatnonzero(as_long & (form[:index] != form[index]))
        if len(same := rivals[vectors[rivals] @ vectors[index] > _SAME_COSINE]):
            first[index] = first[same[0]]
    return first
