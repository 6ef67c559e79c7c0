"""The kinds of stress that a search may use, each with the levels that it may try."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.experiment.conditions import Condition
from robustbench_spk.perturb.base import Axis, Level
from robustbench_spk.perturb.chain import Step

# As sound meets them: the speaker, the room, noise, the microphone, the line. "" is any other.
_ORDER = (
    *("length", "voice", "replay", "distance", "reverb", "noise", ""),
    *("microphone", "filter", "clipping", "level", "codec", "loss"),
)


@dataclass(frozen=True, eq=False)
class Kind:
    """One kind of stress, with its `levels` from the mildest to the hardest.

    Levels are addressed by position. `usual` holds those of the ends of its ladder.
    """

    step: Step
    levels: Sequence[float]
    usual: tuple[int, int]

    @property
    def family(self) -> str:
        return self.step.family

    def spec(self, position: int) -> str:
        return replace(self.step, level=Level(*[self.levels[position]] * 2)).spec


Choice = tuple[Kind, int]
"""A kind of stress, and the position of its level."""


def in_order(choices: Iterable[Choice]) -> list[Choice]:
    """Steps of unlike families, in the order in which sound meets them."""

    def place(choice: Choice) -> tuple[int, str]:
        family = choice[0].family
        return _ORDER.index(family if family in _ORDER else ""), family

    return sorted(choices, key=place)


def chain_spec(choices: Iterable[Choice]) -> str:
    return "+".join(kind.spec(position) for kind, position in in_order(choices))


def kinds_of(conditions: Sequence[Condition]) -> list[Kind]:
    """From a study's conditions. Each side of a two-sided axis is a kind of its own."""
    by_kind = defaultdict(list)
    for condition in conditions[1:]:
        if condition.selection or condition.test.attack or len(condition.test.steps) > 1:
            raise UserError(
                f"A search takes single kinds of stress that change the audio, such as noise:pink, "
                f"and builds the chains itself. Give '{condition.name}' to `run`."
            )
        (step,) = condition.test.steps
        harder = step.stress.axis.harder(step.level.middle) if step.stress.axis else "up"
        by_kind[step.title, harder].append(step)
    if not by_kind:
        raise UserError("No stress is named. Add some, or leave out --stress for the usual kinds.")
    return [_kind(steps, harder) for (_, harder), steps in by_kind.items()]


def _kind(steps: list[Step], harder: str) -> Kind:
    step, axis = steps[0], steps[0].stress.axis
    named = sorted({end for each in steps for end in (each.level.low, each.level.high)})
    levels = set(named)
    if axis and len(named) > 1:
        levels |= {level for level in _levels_around(named, axis, harder) if _allowed(step, level)}
    ordered = sorted(levels, reverse=harder == "down")
    first, last = sorted(ordered.index(end) for end in (named[0], named[-1]))
    return Kind(step, ordered, (first, last))


def _levels_around(named: list[float], axis: Axis, harder: str) -> list[float]:
    """Round levels between the named ones. A default ladder grows by its own span at each end."""
    low, high = named[0], named[-1]
    span = high - low
    digits = -math.floor(math.log10(span / 100))
    if not axis.unit:  # A count, or another library's parameter, whose limits are not known.
        digits = 0 if all(level == int(level) for level in named) else digits
    elif set(named) == set(axis.ladder):
        low, high = max(low - span, axis.limits[0]), min(high + span, axis.limits[1])
    scale = 10.0**digits
    rounded = np.arange(math.ceil(low * scale), math.floor(high * scale) + 1) / scale
    levels = [round(float(level), digits) for level in rounded]
    return [level for level in levels if level != axis.neutral and axis.harder(level) == harder]


def _allowed(step: Step, level: float) -> bool:
    """Some codecs have only a few rates."""
    try:
        step.stress.check(Level(level, level))
    except UserError:
        return False
    return True
