"""How far each check of the gate may get worse."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.metrics.base import declared_metrics

GivenTolerance = float | str | Mapping[str, float] | Sequence[float | str | Mapping[str, float]]

DEFAULT = "default"
_COLUMNS = {
    "eer": "eer_pct",
    "misses": "miss_pct",
    "false-accepts": "false_accept_pct",
    "failed-trials": "failed_pct",
}
# Halfway between no change and twice the false accepts, so the data can tell it from both.
_SHARE_OF_FAR = 0.5


@dataclass(frozen=True)
class Tolerances:
    """The rises that are allowed: `named` by the column of their check, and `default` for the rest.

    >>> Tolerances.parse(["1", "false-accepts=0.2"])
    Tolerances(default=1.0, named={'false_accept_pct': 0.2})
    >>> Tolerances.parse(1).of_false_accepts(0.1, first_far_pct=0.1)
    0.05
    """

    default: float
    named: Mapping[str, float]

    @classmethod
    def parse(cls, given: GivenTolerance) -> "Tolerances":
        """From a number, `NAME=NUMBER`, a mapping of names to numbers, or a list of these."""
        columns = {name: name for name in (DEFAULT, *_COLUMNS.values(), *declared_metrics())}
        columns |= _COLUMNS
        by_spelling = {_spelling(name): column for name, column in columns.items()}
        found: dict[str, float] = {}
        for name, value in _entries(given):
            if (column := by_spelling.get(_spelling(name))) is None:
                raise UserError(f"The gate has no check '{name}'.{suggest(name, columns)}")
            if found.setdefault(column, points := _points(value)) != points:
                raise UserError(
                    f"Two tolerances are given for '{name}'. Name the check that each is for, as "
                    "in false-accepts=0.2."
                )
        if DEFAULT not in found:
            raise UserError(
                "The checks that are not named have no tolerance. Add one for them: a plain "
                f"number, or one with the name '{DEFAULT}'."
            )
        return cls(found.pop(DEFAULT), found)

    def of(self, column: str) -> float:
        return self.named.get(column, self.default)

    def of_false_accepts(self, far_pct: float | None, first_far_pct: float | None) -> float:
        """At the threshold for any rate. One that is named is for the first rate, and is scaled."""
        if far_pct is None or first_far_pct is None:
            return self.of("false_accept_pct")
        if (named := self.named.get("false_accept_pct")) is not None:
            return named * (far_pct / first_far_pct)
        return min(self.default, _SHARE_OF_FAR * far_pct)


def _spelling(name: str) -> str:
    return name.strip().lower().replace("_", "-").replace(" ", "-")


def _entries(given: object) -> Iterator[tuple[str, object]]:
    if isinstance(given, str):
        name, _, value = given.rpartition("=")
        yield name or DEFAULT, value
    elif isinstance(given, Mapping):
        yield from ((str(name), value) for name, value in given.items())
    elif isinstance(given, Sequence):
        for part in given:
            yield from _entries(part)
    else:
        yield DEFAULT, given


def _points(value: object) -> float:
    try:
        points = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        points = math.nan
    if not points >= 0:
        raise UserError(
            f"A tolerance is a number of points that cannot be negative, such as 1 or "
            f"false-accepts=0.2, and '{value}' is not."
        )
    return points
