"""Synthetic voices and a model that is quick enough for whole runs in tests."""

import csv

import numpy as np
import soundfile
import torch
from scipy.signal import lfilter, welch

RATE = 16_000


def voice(speaker, take=0, seconds=1.0, pitch=None):
    """A pulse train through three resonances that depend on the speaker, in syllables."""
    own, draw = np.random.default_rng(speaker), np.random.default_rng([speaker, take, 1])
    time = np.arange(round(seconds * RATE)) / RATE
    own_pitch = own.uniform(90, 240) * draw.uniform(0.92, 1.08)
    source = np.diff(np.floor((pitch or own_pitch) * time), prepend=0)
    samples = source + 0.01 * draw.standard_normal(len(time))
    for hertz in own.uniform([300, 1000, 2300], [800, 2000, 3400]) * draw.uniform(0.93, 1.07, 3):
        samples = lfilter([1], [1, -1.9 * np.cos(2 * np.pi * hertz / RATE), 0.95**2], samples)
    samples *= 0.55 + 0.45 * np.sin(2 * np.pi * (3 * time + draw.random()))
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)


def write_corpus(folder, speakers, clips=6, name=lambda speaker: f"s{speaker:03d}"):
    rows = []
    for speaker in speakers:
        for take in range(clips):
            path = f"audio/{speaker}/{take}.wav"
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(folder / path, voice(speaker, take), RATE, subtype="FLOAT")
            language, gender = ["en", "fr"][take % 2], "fm"[speaker % 2]
            rows.append([f"{speaker}-{take}", path, name(speaker), language, gender])
    write_rows(folder / "manifest.csv", [["id", "path", "speaker", "language", "gender"], *rows])
    return folder / "manifest.csv"


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def spectrum(samples):
    levels = np.log(welch(samples, nperseg=64)[1][1:25] + 1e-20)
    return levels - levels.mean()


def coarse(samples):
    return spectrum(samples)[[0, 8, 16]]


class Spectrum(torch.nn.Module):
    def forward(self, waveforms):
        frames = waveforms.unfold(1, 64, 32) * torch.hann_window(64)
        levels = torch.fft.rfft(frames).abs().square().mean(1)[:, 1:25].add(1e-20).log()
        return levels - levels.mean(1, keepdim=True)


def db(ratio):
    return 10 * np.log10(ratio)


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
