"""Chains of stress, and the seeding that lets every system hear the same audio."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint, generator
from robustbench_spk.core.provenance import plugin_code, versions
from robustbench_spk.core.records import Samples
from robustbench_spk.perturb import FAMILIES
from robustbench_spk.perturb.base import Audio, Axis, Drawn, Level, Role, Speech, Stress

_FAMILY_NOUNS = {"reverb": "reverberation"}


class ConditionPart(ABC):
    """A step of stress, or an attack: what results name as `FAMILY:KIND@LEVEL`."""

    family: str
    kind: str
    level: Level

    @property
    @abstractmethod
    def axis(self) -> Axis | None:
        """What its level means; None if it takes no level."""

    @property
    @abstractmethod
    def kind_label(self) -> str:
        """In words and without the level, as in "white noise"."""

    @property
    def title(self) -> str:
        return f"{self.family}:{self.kind}"

    @property
    def name(self) -> str:
        return f"{self.title}@{self.level}" if self.axis else self.title

    @property
    def label(self) -> str:
        """In words, as in "white noise, 0 dB"."""
        if (axis := self.axis) is None:
            return self.kind_label
        return f"{self.kind_label}, {str(self.level).replace('..', ' to ')} {axis.unit}".strip()


@dataclass(frozen=True)
class Step(ConditionPart):
    """One stress at one level, such as `noise:white@10`."""

    family: str
    kind: str
    stress: Stress
    level: Level
    written: str = ""
    """The kind as the user wrote it, with any whole path."""

    @property
    def axis(self) -> Axis | None:
        return self.stress.axis

    @property
    def spec(self) -> str:
        """A spec that builds this step again."""
        return f"{self.family}:{self.written}" + (f"@{self.level}" if self.stress.axis else "")

    @property
    def parts(self) -> tuple[Stress, str]:
        """The stress and its family's module, which may build it from a built-in class."""
        return self.stress, FAMILIES.entry(self.family).module

    @property
    def version(self) -> str:
        """The stress's own, and for a plug-in that of its package and code."""
        return ", ".join([str(self.stress.version), *plugin_code(*self.parts)])

    @property
    def kind_label(self) -> str:
        kind = "recorded" if self.kind == self.family else self.kind.removesuffix(".yaml")
        noun = _FAMILY_NOUNS.get(self.family, self.family)
        is_folder = self.stress.from_folder and self.kind != self.family
        return self.stress.label or (f"{noun} from {kind}" if is_folder else f"{kind} {noun}")


@dataclass(frozen=True)
class Draw:
    """Whose random draws these are. `take` tells repeated draws for one clip apart."""

    seed: int
    clip_id: str
    side: str
    take: int = 0


@dataclass(frozen=True)
class Chain:
    """Steps that are applied to a clip from left to right. With none, the audio is clean."""

    steps: tuple[Step, ...] = ()
    role: Role = "test"

    @cached_property
    def name(self) -> str:
        return "+".join(step.name for step in self.steps) or "clean"

    @property
    def spec(self) -> str:
        return "+".join(step.spec for step in self.steps)

    @property
    def deterministic(self) -> bool:
        """Every draw gives the same audio."""
        return all(s.stress.deterministic and s.level.low == s.level.high for s in self.steps)

    @property
    def keeps_timing(self) -> bool:
        return all(step.stress.keeps_timing for step in self.steps)

    @property
    def families(self) -> tuple[str, ...]:
        """Its families of stress, with those that a scene may draw."""
        return tuple(dict.fromkeys(f for s in self.steps for f in (s.family, *s.stress.families)))

    @property
    def recordings(self) -> frozenset[str]:
        """The content hashes of the recordings that it plays."""
        return frozenset(digest for step in self.steps for digest in step.stress.sources)

    @property
    def note(self) -> str:
        return "; ".join(dict.fromkeys(s.stress.note for s in self.steps if s.stress.note))

    @property
    def content(self) -> list[tuple[str, ...]]:
        """For each step, all that decides its output besides the draws."""
        return [
            (self.role, s.family, s.stress.identity, s.version, str(s.level)) for s in self.steps
        ]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.content)

    @cached_property
    def versions(self) -> dict[str, str]:
        """Of the libraries and plug-ins that it is made with."""
        return versions(*(part for step in self.steps for part in step.parts))

    @cached_property
    def ingredients(self) -> frozenset[str]:
        """Every kind of stress and every recording in it, by content."""
        return frozenset(
            x
            for s in self.steps
            for x in (s.stress.identity, *s.stress.includes, *s.stress.sources)
        )

    def fill_cache(self) -> Iterator[object]:
        for step in self.steps:
            yield from step.stress.fill_cache(step.level)

    def prepare(self) -> None:
        for step in self.steps:
            step.stress.prepare(step.level)

    def prepare_for_one(self) -> None:
        for step in self.steps:
            step.stress.prepare_for_one(step.level)

    def apply(self, audio: Audio, draw: Draw) -> tuple[Samples, list[Drawn]]:
        """The degraded samples, and what was drawn and measured at each step."""
        record = []
        for position, (step, key) in enumerate(zip(self.steps, self._keys(draw), strict=True)):
            samples, drawn = step.stress.apply(audio, step.level, generator(*key))
            samples = np.asarray(samples, dtype=np.float32)
            if samples.ndim != 1 or not np.isfinite(samples).all():
                raise UserError(
                    f"'{step.name}' did not give finite mono audio for '{draw.clip_id}'. "
                    "Choose another level, or leave the clip out."
                )
            adds = [other.stress.additive for other in self.steps]
            if any(adds[: position + 1]) and any(adds[position + 1 :]):
                # Noise is in the mix and more will follow, so the speech is followed by itself.
                speech = step.stress.speech_after(audio, step.level, generator(*key))
            else:
                speech = Speech(samples)
            audio = replace(audio, samples=samples, speech=speech)
            record.append({"step": step.name, **drawn})
        return audio.samples, record

    def _keys(self, draw: Draw) -> Iterator[tuple[object, ...]]:
        """Each step's seed. The level is no part of it, so all levels of a sweep share draws."""
        seen: Counter[tuple[str, str]] = Counter()
        for step in self.steps:
            kind = (step.family, step.stress.draw_key)
            yield self.role, draw.seed, draw.clip_id, draw.side, draw.take, kind, seen[kind]
            seen[kind] += 1
