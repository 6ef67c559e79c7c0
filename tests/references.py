"""Independent calculations that the product's figures are held to."""

import numpy as np
from scipy.fft import irfft, rfft, rfftfreq
from scipy.optimize import brentq
from sklearn.metrics import roc_curve
from toys import RATE


def db(ratio):
    return 10 * np.log10(ratio)


def above_70_hz(samples):
    """The speech band, by Fourier transform, with the magnitude of a Butterworth filter."""
    size = 2 * len(samples)
    hertz = np.maximum(rfftfreq(size, 1 / RATE), 1e-3)
    centred = np.asarray(samples, dtype=float) - np.mean(samples)
    return irfft(rfft(centred, size) / np.sqrt(1 + (70 / hertz) ** 16), size)[: len(samples)]


def speech_level_db(samples):
    return reference_active_level_db(above_70_hz(samples))


def reference_active_level_db(samples):
    """ITU-T P.56 method B, sample by sample as the recommendation writes it."""
    g, hangover = np.exp(-1 / (0.03 * RATE)), round(0.2 * RATE)
    thresholds = 2.0 ** np.arange(-30, 2)
    active, waited = np.zeros(len(thresholds)), np.full(len(thresholds), hangover)
    p = q = 0.0
    for value in np.abs(samples).tolist():
        p = g * p + (1 - g) * value
        q = g * q + (1 - g) * p
        above = q >= thresholds
        active += above | (waited < hangover)
        waited = np.where(above, 0, waited + 1)
    used = active > 0
    level = db(np.sum(samples.astype(float) ** 2) / active[used])
    margin = level - 20 * np.log10(thresholds[used])
    at = np.argmax(margin <= 15.9)
    share = (margin[at - 1] - 15.9) / (margin[at - 1] - margin[at])
    return level[at - 1] + share * (level[at] - level[at - 1])


def sklearn_figures(scores, target, weights=None, prior=0.05):
    accepted, hit, _ = roc_curve(target, scores, sample_weight=weights, drop_intermediate=False)
    along = np.arange(len(hit))
    place = brentq(lambda x: np.interp(x, along, 1 - hit - accepted), 0, along[-1], xtol=1e-13)
    return np.interp(place, along, accepted), np.min(
        prior * (1 - hit) + (1 - prior) * accepted
    ) / prior
