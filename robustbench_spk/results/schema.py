"""How a table is declared."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Table:
    """A table of the run folder. The writer, merging, the page and the docs read this.

    `columns` maps each name to its meaning, in order. `figures` are further columns, each followed
    by the two bounds of its interval. Rows with equal values in `key` were computed together; where
    runs are merged, they come from one run. A table with no key is not merged: it describes one
    run, or it is computed again from the others. An `open` table may have undeclared columns.
    """

    name: str
    about: str
    key: tuple[str, ...]
    columns: Mapping[str, str]
    figures: Mapping[str, str]
    csv: bool = True
    on_page: bool = True
    open: bool = False

    def column_names(self) -> list[str]:
        return [*self.columns, *(name for figure in self.figures for name in with_bounds(figure))]


def with_bounds(name: str) -> tuple[str, str, str]:
    """The columns of a figure and of its interval. The unit stays last.

    >>> with_bounds("eer_pct")
    ('eer_pct', 'eer_low_pct', 'eer_high_pct')
    """
    stem = name.removesuffix("_pct").removesuffix("_db")
    unit = name[len(stem) :]
    return name, f"{stem}_low{unit}", f"{stem}_high{unit}"
