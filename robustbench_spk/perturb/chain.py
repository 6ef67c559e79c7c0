"""Chains of stress, and the seeding that lets every system hear the same audio."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint, generator
from robustbench_spk.core.records import Samples
from robustbench_spk.perturb.base import Audio, Drawn, Level, Role, Stress


@dataclass(frozen=True)
class Step:
    family: str
    kind: str
    stress: Stress
    level: Level

    @property
    def title(self) -> str:
        return f"{self.family}:{self.kind}"

    @property
    def name(self) -> str:
        return f"{self.title}@{self.level}" if self.stress.axis else self.title


@dataclass(frozen=True)
class Draw:
    """Whose random draws these are. `take` tells several versions of one training clip apart."""

    seed: int
    clip_id: str
    side: str
    take: int = 0


@dataclass(frozen=True)
class Chain:
    steps: tuple[Step, ...] = ()
    role: Role = "test"

    @property
    def name(self) -> str:
        return "+".join(step.name for step in self.steps) or "clean"

    @property
    def note(self) -> str:
        return "; ".join(dict.fromkeys(s.stress.note for s in self.steps if s.stress.note))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            [
                (self.role, s.family, s.stress.identity, s.stress.version, str(s.level))
                for s in self.steps
            ]
        )

    @cached_property
    def ingredients(self) -> frozenset[str]:
        """Every kind of stress and every recording in it, by content."""
        return frozenset(x for s in self.steps for x in (s.stress.identity, *s.stress.sources))

    def prepare(self) -> None:
        for step in self.steps:
            step.stress.prepare(step.level)

    def apply(self, audio: Audio, draw: Draw) -> tuple[Samples, list[Drawn]]:
        """The level is no part of a step's key, so all levels of a sweep share their draws."""
        seen: Counter[tuple[str, str]] = Counter()
        record = []
        noisy = False
        for step in self.steps:
            kind = (step.family, step.stress.identity)
            key = (self.role, draw.seed, draw.clip_id, draw.side, draw.take, kind, seen[kind])
            seen[kind] += 1
            samples, drawn = step.stress.apply(audio, step.level, generator(*key))
            samples = np.asarray(samples, dtype=np.float32)
            if samples.ndim != 1 or not np.isfinite(samples).all():
                raise UserError(
                    f"'{step.name}' did not give finite mono audio for '{draw.clip_id}'. "
                    "Choose another level, or leave the clip out."
                )
            noisy |= step.stress.additive
            audio = Audio(samples, audio.speech) if noisy else Audio.clean(samples)
            record.append({"step": step.name, **drawn})
        return audio.samples, record
