"""Kaldi's log mel filter bank for a batch of equally long clips, without dither.

It keeps to one core. torch's threads wait for each other after every step, which on a busy machine
makes one clip take 50 times as long.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy import fft

from robustbench_spk.core.compiled import compiled
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Indices, Samples

_EMPHASIS = np.float32(0.97)
_FRAMES_AT_ONCE = 256  # Their spectra stay in the processor's cache.


@dataclass(frozen=True)
class FilterBank:
    """Log mel energies as Kaldi computes them. `length` and `hop` are in samples at `rate`.

    Samples are multiplied by `scale` first. That decides where the floor of the logarithm lies, so
    it must be what the model was trained with: it shows after filters, codecs and lost packets.
    """

    bands: int
    window: Literal["povey", "hamming"] = "povey"
    length: int = 400
    hop: int = 160
    scale: float = 32768
    top_hz: float = SAMPLE_RATE / 2
    rate: int = SAMPLE_RATE

    def __call__(self, waveforms: Samples) -> Floats:
        """The energies (clips, frames, bands) of waveforms (clips, samples) in -1..1."""
        if waveforms.shape[1] < self.length:
            raise ValueError("the clip is shorter than one frame")
        size = 1 << (self.length - 1).bit_length()
        n_frames = 1 + (waveforms.shape[1] - self.length) // self.hop
        window = _window(self.window, self.length, self.scale)
        triangles = _triangles(self.bands, size, self.top_hz, self.rate)
        energies = np.empty((len(waveforms), n_frames, self.bands), np.float32)
        padded = np.zeros((min(n_frames, _FRAMES_AT_ONCE), size), np.float32)
        for samples, own in zip(
            np.require(waveforms, np.float32, ["C", "W"]), energies, strict=True
        ):
            for first in range(0, n_frames, len(padded)):
                frames = padded[: n_frames - first]
                _fill_frames(samples[first * self.hop :], self.hop, window, frames)
                _fill_bands(fft.rfft(frames).view(np.float32), *triangles, own[first:])
        return np.log(energies.clip(np.finfo(np.float32).eps, out=energies), out=energies)


@compiled
def _fill_frames(samples: Samples, hop: int, window: Samples, frames: Samples) -> None:
    """Each frame without its mean, pre-emphasised and windowed."""
    for number in range(len(frames)):
        taken, frame = samples[number * hop : number * hop + len(window)], frames[number]
        total = np.float32(0)
        for at in range(len(window)):
            total += taken[at]
        # Pre-emphasis is linear, so it leaves 3 % of the frame's mean to be removed.
        offset = (np.float32(1) - _EMPHASIS) * total / np.float32(len(window))
        frame[0] = (taken[0] - _EMPHASIS * taken[0] - offset) * window[0]
        for at in range(len(window) - 1):
            frame[at + 1] = (taken[at + 1] - _EMPHASIS * taken[at] - offset) * window[at + 1]


@compiled
def _fill_bands(spectra: Floats, weights: Floats, spans: Indices, energies: Floats) -> None:
    """Each band's energy, from spectra whose real and imaginary parts alternate."""
    for frame in range(len(spectra)):
        for band in range(len(weights)):
            total = np.float32(0)
            for at in range(spans[band, 0], spans[band, 1]):
                total += weights[band, at] * spectra[frame, at] * spectra[frame, at]
            energies[frame, band] = total


@cache
def _window(name: str, length: int, scale: float) -> Samples:
    shape = np.hamming(length) if name == "hamming" else np.hanning(length) ** 0.85
    return (scale * shape).astype(np.float32)


@cache
def _triangles(bands: int, size: int, top_hz: float, rate: int) -> tuple[Floats, Indices]:
    """The mel filters from 20 Hz to `top_hz`, and the span in which each is not 0.

    Each weight stands twice: for the real square and the imaginary one.
    """
    mel = np.log1p(fft.rfftfreq(size, 1 / rate) / 700)
    lowest, highest = np.log1p(np.array([20, top_hz]) / 700)
    position = (mel - lowest) / (highest - lowest) * (bands + 1)
    weights = (1 - np.abs(position - np.arange(1, bands + 1)[:, None])).clip(0).repeat(2, axis=1)
    first = (weights > 0).argmax(axis=1)
    spans = np.c_[first, first + np.count_nonzero(weights, axis=1)]
    return weights.astype(np.float32), spans.astype(np.uint64)
