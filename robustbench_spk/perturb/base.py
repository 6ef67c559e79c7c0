"""What every kind of stress provides, and what it may use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.records import SAMPLE_RATE, Corpus, Samples
from robustbench_spk.core.store import Store
from robustbench_spk.dsp.levels import active_power, power, speech_band

T = TypeVar("T")

Drawn = dict[str, float | str]
"""What was drawn and measured for one clip. `source` names the recordings or the room used."""

Role = Literal["test", "fit", "train"]
"""Whom the audio is for: the test, a stage that is fitted, or an extractor in training."""

SnrReference = Literal["active", "clip"]


@dataclass(frozen=True)
class Level:
    """A severity, or a range from which one is drawn for each clip.

    >>> str(Level(5, 5)), str(Level(0, 5))
    ('5', '0..5')
    """

    low: float
    high: float

    def draw(self, rng: np.random.Generator) -> float:
        """A value in the range. A fixed level takes a number too, so later draws are the same."""
        return self.low + (self.high - self.low) * rng.random()

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def __str__(self) -> str:
        return f"{self.low:.12g}" + ("" if self.low == self.high else f"..{self.high:.12g}")


@dataclass(frozen=True)
class Axis:
    """The quantity that a level gives, such as the SNR in dB.

    `ladder` is the default sweep, mildest first, and `limits` are the lowest and the highest level
    allowed. Where a `neutral` level changes nothing, the stress gets harder on both sides of it.

    >>> tempo = Axis("tempo", "%", ladder=(110, 150), limits=(50, 200), neutral=100)
    >>> tempo.harder(120), tempo.harder(80)
    ('up', 'down')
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
    """The part of a clip that is not added noise: what an SNR refers to.

    It lives as long as its clip is worked on, and `drawn` keeps the noise last drawn for it.
    """

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.drawn: tuple[object, tuple[Samples, Drawn]] | None = None
        # Before Python 3.12, `cached_property` would let one worker at a time measure a clip.
        self._in_band: Samples | None = None
        self._active_power: float | None = None

    @property
    def in_band(self) -> Samples:
        """The samples without any DC offset or rumble."""
        if self._in_band is None:
            self._in_band = speech_band(self.samples)
        return self._in_band

    def power(self, reference: SnrReference) -> float:
        if reference == "clip":
            return power(self.in_band)
        if self._active_power is None:
            self._active_power = active_power(self.in_band)
        return self._active_power


@dataclass(frozen=True)
class Audio:
    """A clip on its way through a chain. `samples` is mono float32 at 16 kHz, of shape (n,).

    `file_rate` is the rate that it was stored at, which bounds the band of any added noise.
    `speaker` keeps a clip's own voice out of its babble.
    """

    samples: Samples
    speech: Speech
    file_rate: int = SAMPLE_RATE
    speaker: str = ""

    @classmethod
    def clean(cls, samples: Samples, file_rate: int = SAMPLE_RATE, speaker: str = "") -> "Audio":
        return cls(samples, Speech(samples), file_rate, speaker)


@dataclass(frozen=True)
class Resources:
    """What a stress may use when it is built."""

    store: Store
    voices: Callable[[], Corpus]
    """The other talkers, for babble."""
    role: Role = "test"
    snr_reference: SnrReference = "active"
    withheld: frozenset[str] = frozenset()
    """The content hashes of the recordings that something is fitted on. No test hears these."""
    speaker_of: Callable[[], Mapping[str, str]] = dict
    """By content hash, who speaks in the clips that will be degraded."""
    seed: int = 0
    """The study's seed, which chooses the bank of simulated rooms."""
    skip_unusable: bool = False


class Stress(ABC):
    """One kind of degradation. Nothing about a clip is ever kept on the instance.

    A family is registered as a callable from the kind (the word after the colon) and the
    `Resources` to a `Stress`; a subclass with such an `__init__` will do.
    """

    identity: str
    """What the stress is, by content. It keys the cache and the random draws."""
    version: str = "1"
    """Whatever else decides the output. It keys the cache only."""
    libraries: tuple[str, ...] = ()
    """The distributions whose versions decide its output."""
    sources: frozenset[str] = frozenset()
    """The content hashes of the recordings that it plays."""
    from_folder: bool = False
    """Those are the files of a folder, by which results are broken down."""
    choices: tuple[str, ...] = ()
    """The columns of its drawn record by whose text values results are broken down."""
    includes: frozenset[str] = frozenset()
    """The identities of any other stress that it applies."""
    families: tuple[str, ...] = ()
    """The families of that other stress."""
    axis: Axis | None = None
    """What its level means; None if it takes no level."""
    additive: bool = False
    """It adds noise, which a later step must not take for speech."""
    deterministic: bool = False
    """At a fixed level it draws nothing, so there is no need to repeat it."""
    keeps_timing: bool = True
    """An output as long as the clip matches it sample for sample, so SI-SDR can be measured."""
    label: str = ""
    """Its name in a sentence, such as "white noise", if that is not "KIND FAMILY"."""
    name: str = ""
    """How results spell its kind, if not as it was typed, in lower case."""
    note: str = ""
    """A caveat shown wherever the condition is, such as "synthetic voices"."""

    @property
    def draw_key(self) -> str:
        """What keys the random draws. Where that leaves out a folder, the folder can grow."""
        return self.identity

    def check(self, level: Level) -> None:  # noqa: B027
        """Refuse, while planning, a level that lies within the axis but cannot be applied."""

    def fill_cache(self, level: Level) -> Iterable[object]:
        """Short steps that make `prepare` quick. Another thread takes as many as time allows."""
        return ()

    def prepare(self, level: Level) -> None:  # noqa: B027
        """Do once whatever all clips share. Not called when every result is cached."""

    def prepare_for_one(self, level: Level) -> None:
        """`prepare` for a single clip, which may need only a part of what all clips share."""
        self.prepare(level)

    @abstractmethod
    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        """Return new samples at 16 kHz and what was drawn, using `rng` for every random choice."""

    def speech_after(self, audio: Audio, level: Level, rng: np.random.Generator) -> Speech:
        """What becomes of the speech alone, given a generator equal to the one `apply` got."""
        if self.additive:
            return audio.speech
        alone = Audio(audio.speech.samples, audio.speech, audio.file_rate, audio.speaker)
        return Speech(self.apply(alone, level, rng)[0])


def pick(family: str, kind: str, kinds: Mapping[str, T]) -> T:
    """The value for a kind, in any letter case; otherwise an error that offers the nearest."""
    if kind.lower() not in kinds:
        raise UserError(f"Unknown kind '{kind}' of {family}.{suggest(kind, kinds)}")
    return kinds[kind.lower()]


def at_power(samples: Samples, wanted: float) -> Samples:
    """Scale to a mean power. Silence stays silence."""
    present = power(samples)
    return (samples * np.sqrt(wanted / present)).astype(np.float32) if present else samples
