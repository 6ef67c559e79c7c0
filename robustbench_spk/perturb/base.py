"""What every kind of stress provides, and what it may use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.records import Corpus, Samples
from robustbench_spk.core.store import Store
from robustbench_spk.dsp.levels import active_power, power

T = TypeVar("T")

Drawn = dict[str, float | str]
"""What was drawn and measured for one clip."""

Role = Literal["test", "fit", "train"]
"""Whom the audio is for: the test, a denoiser or back end, or an extractor in training."""

SnrReference = Literal["active", "clip"]


@dataclass(frozen=True)
class Level:
    """A severity, or a range from which one is drawn for each clip."""

    low: float
    high: float

    def draw(self, rng: np.random.Generator) -> float:
        """Takes one number even for a fixed level, so that later draws are the same."""
        return self.low + (self.high - self.low) * rng.random()

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def __str__(self) -> str:
        return f"{self.low:.12g}" + ("" if self.low == self.high else f"..{self.high:.12g}")


@dataclass(frozen=True)
class Axis:
    """The quantity that a level gives. `ladder` is the default sweep, mildest first.

    Where an axis has a `neutral` level that changes nothing, it gets harder on both sides of that.
    """

    quantity: str
    unit: str
    ladder: tuple[float, ...]
    limits: tuple[float, float]
    neutral: float | None = None

    def harder(self, level: float) -> Literal["up", "down"]:
        if self.neutral is not None and level != self.neutral:
            return "up" if level > self.neutral else "down"
        return "up" if self.ladder[-1] > self.ladder[0] else "down"


class Speech:
    """Audio before any noise was added: what an SNR refers to.

    It lives as long as its clip is worked on, and `drawn` keeps the noise last drawn for it.
    """

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.drawn: tuple[object, tuple[Samples, Drawn]] | None = None

    @cached_property
    def _active_power(self) -> float:
        return active_power(self.samples)

    def power(self, reference: SnrReference) -> float:
        return self._active_power if reference == "active" else power(self.samples)


@dataclass(frozen=True)
class Audio:
    """A clip on its way through a chain: mono, 16 kHz."""

    samples: Samples
    speech: Speech

    @classmethod
    def clean(cls, samples: Samples) -> "Audio":
        return cls(samples, Speech(samples))


@dataclass(frozen=True)
class Resources:
    """`voices` gives the other talkers for babble, checked against the test speakers.

    `withheld` holds the content hashes of recordings that the test hears.
    """

    store: Store
    voices: Callable[[], Corpus]
    role: Role = "test"
    snr_reference: SnrReference = "active"
    withheld: frozenset[str] = frozenset()


class Stress(ABC):
    """One kind of degradation. Nothing about a clip is ever kept on the instance."""

    identity: str
    """What the stress is, by content. It keys the random draws and the cache."""
    version: str = "1"
    """Whatever else decides the output. It keys the cache only."""
    sources: frozenset[str] = frozenset()
    """Content hashes of the recordings, and identities of the other stress, that it plays."""
    axis: Axis | None = None
    additive: bool = False
    note: str = ""
    """A caveat shown wherever the condition is, such as "synthetic babble"."""

    def check(self, level: Level) -> None:  # noqa: B027
        """Refuse, while planning, a level that lies within the axis but cannot be applied."""

    def prepare(self, level: Level) -> None:  # noqa: B027
        """Do once whatever all clips share. Not called when every result is cached."""

    @abstractmethod
    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        """Return new samples, using `rng` for every random choice."""


def pick(family: str, kind: str, kinds: Mapping[str, T]) -> T:
    if kind.lower() not in kinds:
        raise UserError(f"Unknown kind '{kind}' of {family}.{suggest(kind, kinds)}")
    return kinds[kind.lower()]


def at_power(samples: Samples, wanted: float) -> Samples:
    """Scale to a mean power. Silence stays silence."""
    present = power(samples)
    return (samples * np.sqrt(wanted / present)).astype(np.float32) if present else samples
