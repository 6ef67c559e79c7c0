"""Views: some clips of a data set, heard through one chain. All cache keys start here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import Samples
from robustbench_spk.perturb.base import Audio, Drawn
from robustbench_spk.perturb.chain import Chain, Draw
from robustbench_spk.runner.datasets import Dataset

_AUDIO_VERSION = 1


@dataclass(frozen=True)
class Hearing:
    """A chain with all that seeds it, but for the clip."""

    chain: Chain
    seed: int
    side: str
    take: int = 0

    @cached_property
    def identity(self) -> str:
        """Clean audio is the same on both sides and under any seed."""
        if not self.chain.steps:
            return "clean"
        return f"{self.chain.fingerprint}/{self.seed}/{self.side}/{self.take}"

    def key(self, clip_id: str, digest: str) -> str:
        drawn_for = clip_id if self.chain.steps else None
        return fingerprint(_AUDIO_VERSION, digest, drawn_for, self.identity)

    def hear(self, audio: Audio, clip_id: str) -> tuple[Samples, list[Drawn]]:
        return self.chain.apply(audio, Draw(self.seed, clip_id, self.side, self.take))


@dataclass(frozen=True)
class View:
    data: Dataset
    clips: Sequence[int]
    hearing: Hearing

    def key(self, clip: int) -> str:
        return self.hearing.key(self.data.corpus.clips[clip].id, self.data.digests[clip])

    def keys(self) -> list[str]:
        return [self.key(clip) for clip in self.clips]
