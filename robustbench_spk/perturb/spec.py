"""The stress language: `FAMILY:KIND@LEVELS`, chained by `+`."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.files import short_name
from robustbench_spk.perturb import FAMILIES
from robustbench_spk.perturb.base import Level, Resources, Stress
from robustbench_spk.perturb.chain import Chain, Step
from robustbench_spk.perturb.profiles import is_path

MAX_CONDITIONS = 1000
_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)"
_LEVEL = re.compile(rf"({_NUMBER})(?:\s*\.\.\s*({_NUMBER}))?\s*([a-z%/]*)", re.IGNORECASE)
_NEXT_STEP = re.compile(r"\+(?=\s*[A-Za-z][\w-]+:)")
_EXAMPLE = "Write FAMILY:KIND@LEVELS, as in noise:white@20,10,0 or reverb:room@0.3..0.9."


@dataclass(frozen=True)
class Term:
    """One step as written; `levels` is None where the spec gives none."""

    family: str
    kind: str
    levels: str | None

    def __str__(self) -> str:
        return f"{self.family}:{self.kind}" + ("" if self.levels is None else f"@{self.levels}")


def terms(spec: str) -> list[Term]:
    found = []
    for text in _NEXT_STEP.split(spec):
        family, _, rest = text.partition(":")
        if not rest.strip():
            raise UserError(f"'{text}' is not a stress. {_EXAMPLE}")
        kind, at, levels = rest.rpartition("@")
        if not at or re.search(r"[/\\]", levels.lower().removesuffix("/s")):
            found.append(Term(family.strip().lower(), rest.strip(), None))
        else:
            found.append(Term(family.strip().lower(), kind.strip(), levels.strip()))
    return found


def rebased(spec: str, folder: Path) -> str:
    """The spec with its paths taken as relative to `folder`."""
    if ":" not in spec:
        return os.path.abspath(folder / spec) if (folder / spec).is_file() else spec
    return "+".join(
        str(replace(term, kind=os.path.abspath(folder / Path(term.kind).expanduser())))
        if is_path(term.family, term.kind, folder)
        else str(term)
        for term in terms(spec)
    )


class ChainBuilder:
    """Turns specs into chains, loading each folder or profile once."""

    def __init__(self, resources: Resources, all_specs: Sequence[str]) -> None:
        self._resources = resources
        self._stresses: dict[tuple[str, str], Stress] = {}
        every_term = [term for spec in all_specs for term in terms(spec)]
        self._paths = [Path(term.kind) for term in every_term if is_path(term.family, term.kind)]

    def chains(self, spec: str) -> list[Chain]:
        """One chain for each combination of the spec's levels."""
        choices = [self._steps(term) for term in terms(spec)]
        combinations = list(itertools.islice(itertools.product(*choices), MAX_CONDITIONS + 1))
        if len(combinations) > MAX_CONDITIONS:
            raise UserError(f"'{spec}' makes more than the limit of {MAX_CONDITIONS} conditions.")
        return [Chain(steps, self._resources.role) for steps in combinations]

    def _steps(self, term: Term) -> list[Step]:
        key = (term.family, term.kind)
        if key not in self._stresses:
            if term.family not in (known := FAMILIES.entries()):
                hint = suggest(term.family, known)
                raise UserError(f"Unknown stress family '{term.family}' in '{term}'.{hint}")
            self._stresses[key] = FAMILIES.load(term.family)(term.kind, self._resources)
        stress = self._stresses[key]
        if is_path(*key):
            kind = short_name(Path(term.kind), self._paths)
        else:  # However it is typed, one kind has one name, and so one curve.
            kind = stress.name or term.kind.lower()
        levels = _levels(term, stress)
        for level in levels:
            stress.check(level)
        return [Step(term.family, kind, stress, level, term.kind) for level in levels]


def _levels(term: Term, stress: Stress) -> list[Level]:
    axis = stress.axis
    if axis is None:
        if term.levels is not None:
            raise UserError(f"'{term}' takes no level. Write {term.family}:{term.kind}.")
        return [Level(0, 0)]
    if term.levels is None:
        return [Level(value, value) for value in axis.ladder]
    levels = []
    for text in term.levels.replace("\u2212", "-").split(","):
        match = _LEVEL.fullmatch(text.strip())
        if not match or match[3].lower() not in ("", axis.unit.lower()):
            raise UserError(f"'{text}' in '{term}' is not a level in {axis.unit}. {_EXAMPLE}")
        low, high = sorted([float(match[1]) + 0.0, float(match[2] or match[1]) + 0.0])
        if low < axis.limits[0] or high > axis.limits[1]:
            raise UserError(
                f"In '{term}', {axis.quantity} must lie between {axis.limits[0]:g} and "
                f"{axis.limits[1]:g} {axis.unit}, not at {text.strip()}."
            )
        levels.append(Level(low, high))
    return list(dict.fromkeys(levels))
