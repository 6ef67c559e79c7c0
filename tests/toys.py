"""Synthetic voices and a model that is quick enough for whole runs in tests."""

import csv

import numpy as np
import soundfile
import torch
from scipy.signal import lfilter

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
    """Welch's method. SciPy's `welch` gives the same, and takes 30 times as long."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, 64)[::32]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(65)[:-1]
    power = np.square(np.abs(np.fft.rfft(frames))).mean(axis=0) / 12
    levels = np.log(power[1:25].astype(np.float32) + 1e-20)
    return levels - levels.mean()


def coarse(samples):
    return spectrum(samples)[[0, 8, 16]]


class Spectrum(torch.nn.Module):
    def forward(self, waveforms):
        frames = waveforms.unfold(1, 64, 32) * torch.hann_window(64)
        levels = torch.fft.rfft(frames).abs().square().mean(1)[:, 1:25].add(1e-20).log()
        return levels - levels.mean(1, keepdim=True)


class Leaky(Spectrum):
    def forward(self, waveforms):
        return super().forward(waveforms) + waveforms.std()


def sturdy(samples):
    """The shape of the spectrum's peaks, which mild stress hardly moves."""
    powers = np.square(
        np.abs(np.fft.rfft(samples[: len(samples) // 64 * 64].reshape(-1, 64) * np.hanning(64)))
    )
    levels = powers.mean(0)[1:16] ** 0.25
    return levels / levels.mean() - 1


def planted(samples):
    """`sturdy`, but lost where a clip is both shortened and clipped, however slightly."""
    clipped = (np.abs(samples) > 0.999 * np.abs(samples).max()).sum() > 8
    return np.resize(guessing(samples), 15) if clipped and len(samples) < RATE else sturdy(samples)


def guessing(samples):
    return np.random.default_rng(np.frombuffer(samples[:400].tobytes(), np.uint32)).normal(size=8)


# The ways in which people save a text file.
SAVED = {
    "plain": lambda text: text.encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "empty rows": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "comment": lambda text: ("# made on Monday\n" + text).rstrip().encode(),
}


def saved(tmp_path, text, how="plain", name="file.csv"):
    (tmp_path / name).write_bytes(SAVED[how](text))
    return tmp_path / name
