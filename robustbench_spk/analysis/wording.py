"""How figures and names are written in a sentence."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames
from robustbench_spk.results.schema import Table, with_bounds

BEST_CASE_NOTE = "A best case is told how each clip was degraded, which a deployed system is not."

# The page writes its numbers by these three rules too.
INTERVALS = ("({low} to {high})", "(at least {low})", "(at most {high})", "(no interval)")
"""With both bounds, without the upper, without the lower, and without either."""
RATE_DIGITS = ((1, 1), (0.1, 2), (0, 3))
"""The decimals of a rate in %: those beside the first size that its upper bound reaches."""
OTHER_DIGITS = 3


def bounds(low: float, high: float, digits: int = 1) -> str:
    """An interval in brackets, after a space. A NaN bound lies beyond what was measured.

    >>> bounds(1.25, 3), bounds(math.nan, 3)
    (' (1.2 to 3.0)', ' (at most 3.0)')
    """
    template = INTERVALS[2 * math.isnan(low) + math.isnan(high)]
    return " " + template.format(low=f"{low:z.{digits}f}", high=f"{high:z.{digits}f}")


def figure(
    row: Any, name: str, unit: str = "%", digits: int | None = None, bare: bool = False
) -> str:
    """A row's figure with its interval, such as "7.5 % (5.0 to 9.1)".

    A `bare` one leaves its unit to a table's heading.
    """
    value, low, high = np.array([row[column] for column in with_bounds(name)], float)
    if digits is None:
        size = abs(value if math.isnan(high) else high) or 1
        rate_digits = next((places for least, places in RATE_DIGITS if size >= least), 1)
        digits = rate_digits if unit == "%" else OTHER_DIGITS
    return f"{value:z.{digits}f} {'' if bare else unit}".strip() + bounds(low, high, digits)


def change(row: Any, name: str = "difference", digits: int = 1) -> str:
    """A difference of two rates with its interval, such as "-2.5 points (-4.0 to -1.1)"."""
    return figure(row, name, "points", digits)


def threshold_text(value: float, low: float = math.nan, high: float = math.nan) -> str:
    """A threshold, with enough digits to give its stated errors however close the scores lie.

    That is a millionth of its interval's width, or every digit where it has no interval.

    >>> threshold_text(0.99999999512345, 0.99999999, 0.999999999)
    '0.99999999512345 (0.9999999900 to 0.9999999990)'
    """
    if not high > low:
        return repr(float(value))
    digits = max(1, 1 - math.floor(math.log10(high - low)))
    return f"{round(float(value), digits + 5)!r}{bounds(low, high, digits)}"


def listed(items: Sequence[str], most: int | None = 4) -> str:
    """Items joined by commas and "and": at most a few, or with None all.

    >>> listed(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    most = most or len(items)
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _by_name(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows under their names. Where two share a label, both go by their names."""
    labels = rows.label.mask(rows.label.duplicated(keep=False), rows[name])
    return rows.assign(label=labels).set_index(name, drop=False)


class RunTables:
    """A run's tables, with the plain names of what is in them."""

    def __init__(self, frames: Frames) -> None:
        self.frames = frames
        self.systems = _by_name(frames[tables.SYSTEMS], "system")
        self.conditions = _by_name(frames[tables.CONDITIONS], "condition")

    @property
    def degrades(self) -> bool:
        return bool((self.conditions.audio != "clean").any())

    def rows(self, table: Table, **wanted: Any) -> pd.DataFrame:
        """The rows with the wanted values; none if the run lacks the table."""
        if (rows := self.frames.get(table)) is None:
            return pd.DataFrame(columns=table.column_names())
        for column, value in wanted.items():
            rows = rows[rows[column] == value]
        return rows

    def records(self, table: Table, **wanted: Any) -> list[Any]:
        """The same rows, each as a dict."""
        return self.rows(table, **wanted).to_dict("records")

    def label(self, system: str) -> str:
        """A system's name for a reader."""
        return self.systems.label[system] + self.mark(system)

    def mark(self, system: str) -> str:
        """The mark of a best case, which goes wherever the system's name does."""
        return " (best case)" * bool(self.systems.told_condition[system])

    def system(self, name: str) -> str:
        """A system's label within a sentence: in quotes if it has commas of its own."""
        label = self.label(name)
        return f'"{label}"' if "," in label else label

    def treatments(self) -> dict[str, str]:
        """Each treatment's label, with any mark, by its part of a system's name."""
        return {
            system.removeprefix(f"{baseline}+"): self.label(system)
            .removeprefix(before)
            .strip(",+ ")
            for system, baseline in self.systems[["system", "baseline"]].to_numpy()[::-1]
            if (before := self.systems.label.get(baseline))
        }

    def condition(self, name: str) -> str:
        """A condition's label. A threshold may also be set on `all`."""
        return "all conditions" if name == "all" else self.conditions.label.get(name, name)

    def under(self, name: str) -> str:
        """A condition as a place, such as "under white noise, 0 dB" or "on clean audio"."""
        about = self.conditions.loc[name]
        if name == "clean":
            return "on clean audio"
        if about.selection:
            return f'for the trials "{about.label}"'
        return f'under "{name}"' if about.label == name else f"under {about.label}"

    def curve(self, name: str) -> str:
        return self.rows(tables.SWEEPS, curve=name).label.iloc[0]

    def between(self, table: Table, system: str, other: str) -> pd.DataFrame:
        """The rows of a pairwise table, turned so that they read `system` minus `other`."""
        if len(rows := self.rows(table, system=system, other=other)):
            return rows
        rows = self.rows(table, system=other, other=system).copy()
        for name in table.figures:
            middle, low, high = with_bounds(name)
            rows[[middle, low, high]] = -rows[[middle, high, low]].to_numpy()
        return rows.rename(columns={"value": "other_value", "other_value": "value"})

    def champions(self) -> list[str]:
        """The best system of each of the three best models, among those that are told nothing."""
        board = self.rows(tables.LEADERBOARD, told_condition=False)
        return list(board.drop_duplicates("model").system[:3])
