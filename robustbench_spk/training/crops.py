"""Batches of augmented crops. A batch depends on its step alone, so training resumes exactly."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from robustbench_spk.core.files import atomic
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.progress import cores, track
from robustbench_spk.core.records import SAMPLE_RATE, Corpus, Samples
from robustbench_spk.dsp.audio import resample
from robustbench_spk.dsp.fbank import FilterBank
from robustbench_spk.dsp.inspection import read_checked
from robustbench_spk.perturb.base import Audio
from robustbench_spk.perturb.chain import Chain, Draw
from robustbench_spk.training.recipe import Recipe

_DECODED_AT_ONCE = 64


class DecodedCorpus:
    """A corpus decoded once into one file on disk, at half precision and unit peak."""

    def __init__(self, corpus: Corpus, digests: Sequence[str], path: Path) -> None:
        self.path = path
        if not path.exists():
            self._write(corpus, digests)
        self.ends = np.fromfile(path, dtype=np.int64, count=len(corpus.clips))
        self.starts = np.r_[0, self.ends[:-1]]

    def _write(self, corpus: Corpus, digests: Sequence[str]) -> None:
        refs = [clip.audio for clip in corpus.clips]
        parts = range(0, len(refs), _DECODED_AT_ONCE)
        lengths = []
        with atomic(self.path) as partial, partial.open("wb") as file:
            file.seek(8 * len(refs))
            with ThreadPoolExecutor(cores()) as pool:
                for start in track(parts, "Decoding", len(parts)):
                    part = slice(start, start + _DECODED_AT_ONCE)
                    for samples, _ in pool.map(read_checked, refs[part], digests[part]):
                        file.write((samples / np.abs(samples).max()).astype(np.float16).tobytes())
                        lengths.append(len(samples))
            file.seek(0)
            file.write(np.cumsum(lengths, dtype=np.int64).tobytes())

    def samples(self, clip: int, start: int = 0, length: int | None = None) -> Samples:
        first = self.starts[clip] + start
        count = min(self.ends[clip] - first, length or self.ends[clip])
        offset = 8 * len(self.ends) + 2 * first
        return np.fromfile(self.path, np.float16, count, offset=offset).astype(np.float32)


class CropBatches(torch.utils.data.Dataset):
    """The training batches. Item `step` is that step's log mel energies and class labels."""

    def __init__(
        self, corpus: Corpus, audio: DecodedCorpus, chains: Sequence[Chain], recipe: Recipe
    ) -> None:
        self._audio, self._chains, self._recipe = audio, chains, recipe
        self._speaker, self._clips = corpus.speaker_index, corpus.clips
        self._lengths = audio.ends - audio.starts
        # A speaker's share grows with the square root of their amount of speech.
        weights = self._lengths / np.sqrt(np.bincount(self._speaker, self._lengths))[self._speaker]
        self._cumulative = np.cumsum(weights)
        self.classes = len(corpus.speakers) * len(recipe.speeds)

    def __getitem__(self, step: int) -> tuple[torch.Tensor, torch.Tensor]:
        recipe = self._recipe
        rng = generator("crops", recipe.seed, step)
        clips = np.searchsorted(self._cumulative, rng.random(recipe.batch) * self._cumulative[-1])
        speeds = rng.integers(len(recipe.speeds), size=recipe.batch)
        is_long = step >= (1 - recipe.long_share) * recipe.steps
        length = round((2 if is_long else 1) * recipe.crop_seconds * SAMPLE_RATE)
        crops = []
        for position, (clip, speed) in enumerate(zip(clips, speeds, strict=True)):
            crop = self._crop(clip, recipe.speeds[speed], length, rng)
            if self._chains and rng.random() < recipe.stressed_share and crop.any():
                chain = self._chains[int(rng.integers(len(self._chains)))]
                audio = Audio.clean(crop, speaker=self._clips[clip].speaker)
                crop = chain.apply(audio, Draw(recipe.seed, f"crop {position}", "train", step))[0]
            crops.append(crop)
        bank = FilterBank(recipe.architecture.bands, top_hz=recipe.architecture.top_hz)
        energies = torch.from_numpy(bank(np.stack(crops)))
        return energies, torch.from_numpy(self._speaker[clips] * len(recipe.speeds) + speeds)

    def _crop(self, clip: int, speed: float, length: int, rng: np.random.Generator) -> Samples:
        needed = round(length * speed)
        start = rng.integers(max(1, self._lengths[clip] - needed + 1))
        samples = self._audio.samples(clip, int(start), needed)
        return np.resize(resample(samples, SAMPLE_RATE * speed, SAMPLE_RATE), length)
