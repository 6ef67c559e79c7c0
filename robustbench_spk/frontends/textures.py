"""Spectrogram images, cut along time, and the texture descriptors of their patches."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.fft import rfft
from scipy.ndimage import correlate1d
from scipy.signal import fftconvolve, get_window
from skimage.feature import local_binary_pattern

from robustbench_spk.core.files import bundled
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Indices, Samples

Image = NDArray[np.uint8]

_FRAME, _HOP, _TOP_HZ, _RANGE_DB = 512, 128, 3400, 60
_LPQ_WINDOW = 7


def spectrogram_image(samples: Samples) -> Image:
    """A grey spectrogram of the top 60 dB, with 109 rows up to 3.4 kHz and a column per 8 ms."""
    frames = sliding_window_view(samples, _FRAME)[::_HOP] * get_window("hann", _FRAME)
    size = np.abs(rfft(frames))[:, _TOP_HZ * _FRAME // SAMPLE_RATE :: -1].T
    level = 20 * np.log10(np.maximum(size / (size.max() or 1), 1e-10))
    return np.round(255 * np.clip(1 + level / _RANGE_DB, 0, 1)).astype(np.uint8)


def lbp_codes(image: Image) -> Indices:
    """Uniform local binary patterns of 8 neighbours at radius 2: 59 values."""
    return local_binary_pattern(image, 8, 2, "nri_uniform").astype(int)


def _bits(responses: Floats) -> Indices:
    # In flat regions a response is rounding noise, whose sign must not count.
    return np.tensordot(1 << np.arange(len(responses)), responses > 1e-6, 1)


def lpq_codes(image: Image) -> Indices:
    """Local phase quantisation (Ojansivu and Heikkilä 2008), without decorrelation: 256 values."""
    flat = np.ones(_LPQ_WINDOW)
    wave = np.exp(2j * np.pi * (np.arange(_LPQ_WINDOW) - _LPQ_WINDOW // 2) / _LPQ_WINDOW)
    responses = [
        correlate1d(correlate1d(image.astype(complex), down, axis=0), across, axis=1)
        for down, across in ((flat, wave), (wave, flat), (wave, wave), (wave.conj(), wave))
    ]
    return _bits(
        np.array([part for response in responses for part in (response.real, response.imag)])
    )


@cache
def bsif_filters() -> Floats:
    """The BSIF filters, (8, 11, 11), learnt by ICA in tools/learn_bsif_filters.py."""
    return load_file(bundled("assets") / "models" / "bsif.safetensors")["filters"]


def bsif_codes(image: Image) -> Indices:
    """Binarised statistical image features (Kannala and Rahtu 2012): 256 values."""
    filters = bsif_filters()
    padded = np.pad(image.astype(float), filters.shape[1] // 2, mode="symmetric")
    return _bits(fftconvolve(padded[None], filters[:, ::-1, ::-1], mode="valid", axes=(1, 2)))


CODERS = {"lbp": (lbp_codes, 59), "lpq": (lpq_codes, 256), "bsif": (bsif_codes, 256)}


@dataclass(frozen=True)
class Codes:
    """The code of every pixel, as a feature that front ends can share."""

    descriptor: str

    def __call__(self, waveforms: Samples) -> NDArray:
        coder = CODERS[self.descriptor][0]
        return np.stack([coder(spectrogram_image(samples)) for samples in waveforms])


def patches_of(image: NDArray, count: int) -> list[NDArray]:
    """Cut an image into equally wide patches. What is left over is dropped from the end."""
    if (width := image.shape[1] // count) < 1:
        raise ValueError(f"the clip is too short for {count} patches")
    return np.split(image[:, : width * count], count, axis=1)


def histograms(codes: Indices, count: int, size: int) -> Floats:
    """Each patch's share of each code, of shape (patches, size)."""
    return np.array(
        [np.bincount(p.ravel(), minlength=size) / p.size for p in patches_of(codes, count)]
    )
