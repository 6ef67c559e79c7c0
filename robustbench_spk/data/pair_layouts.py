"""Which columns of a trial list or a score file hold the two names and the value."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.data.text_tables import SEPARATORS, canonical, split_line

SPOOF = -1.0
LABELS = {
    **dict.fromkeys(["1", "1.0", "+1", "target", "tgt", "true", "yes", "same", "genuine"], 1.0),
    **dict.fromkeys(["0", "0.0", "-1", "nontarget", "non-target", "non_target", "imp"], 0.0),
    **dict.fromkeys(["false", "no", "different", "impostor", "imposter"], 0.0),
    "spoof": SPOOF,
}
_ENROL = (
    *("enroll", "enrolment", "enrollment", "enrol_id", "enroll_id", "model", "model_id"),
    *("utt1", "path1", "file1", "id1", "ref_file", "reference", "enrol_file", "enroll_file", "spk"),
)
_TEST = (
    *("test_id", "segment", "segment_id", "utt2", "path2", "file2", "id2", "com_file", "probe"),
    *("test_file", "evaluation_file_id", "filename"),
)
_FRACTION = re.compile(r"[-+\u2212]?(\d*[.,]\d+|\d[\d.,]*e[-+]?\d+|inf)", re.I)

Lines = Sequence[tuple[int, str]]
"""Lines with their numbers."""


@dataclass(frozen=True)
class ValueKind:
    """The value: what the file and the column are called, and how a cell is read."""

    file: str
    columns: tuple[str, ...]
    expected: str
    parse: Callable[[str], float]

    def accepts(self, cell: str) -> bool:
        try:
            self.parse(cell)
        except (ValueError, KeyError):
            return False
        return True


@dataclass(frozen=True)
class Layout:
    """Positions of columns. `side` is NIST's column for the side of a call, `a` or `b`.

    `header_line` is the number of a header that cannot be mistaken for a pair.
    """

    separator: str
    first_line: int
    enrol: int
    test: int
    value: int
    width: int
    side: int | None = None
    header_line: int | None = None


def bad_line(path: Path, number: int, line: str, kind: ValueKind) -> UserError:
    return UserError(
        f"Line {number} of '{path}' must hold two names and {kind.expected}, "
        f"not {line.strip()[:160]!r}."
    )


def find_layout(path: Path, sample: Lines, kind: ValueKind) -> Layout:
    """From a header, or else from what the columns of the sample hold."""
    if layout := _from_header(sample, kind):
        return layout
    # Beside named scores, a column that only looks like labels may hold the system's decisions.
    scores = {"enrol": _ENROL, "test": _TEST, "score": ()}
    for _, line in sample[:20]:
        headers = (canonical(split_line(line, mark), scores) for mark in (*SEPARATORS, " "))
        if any(set(scores) <= set(header) for header in headers):
            name = kind.columns[0]
            raise UserError(
                f"The header of '{path}' names no column '{name}'. If one holds the true {name}s, "
                "give it that name. Otherwise give a trial list with --trials."
            )
    return _from_values(path, sample, kind)


def _from_header(sample: Lines, kind: ValueKind) -> Layout | None:
    synonyms = {"enrol": _ENROL, "test": _TEST, kind.columns[0]: kind.columns[1:]}
    for number, line in sample[:20]:
        for separator in (*SEPARATORS, " "):
            header = canonical(split_line(line, separator), synonyms)
            if all(name in header for name in synonyms):
                enrol, test, value = map(header.index, synonyms)
                side = header.index("side") if "side" in header else None
                # The line `utt1 utt2 target` may be a trial, so it is checked like a title.
                certain = None if kind.accepts(split_line(line, separator)[value]) else number
                return Layout(separator, number + 1, enrol, test, value, len(header), side, certain)
    return None


def _from_values(path: Path, sample: Lines, kind: ValueKind) -> Layout:
    """The separator and the column of the value that fit the most lines."""
    fits: list[tuple[str, int, list[tuple[int, list[str]]]]] = []
    for separator in (*SEPARATORS, " "):
        rows = [(number, _trimmed(split_line(line, separator))) for number, line in sample]
        widths = Counter(len(cells) for _, cells in rows if len(cells) >= 3)
        # Below a title, the last line has the table's width, and wins a tie.
        width = max(reversed(widths), key=widths.__getitem__, default=0)
        for value in (0, 2) if width == 3 else range(width):
            good = [(n, row) for n, row in rows if len(row) == width and kind.accepts(row[value])]
            fits += [(separator, value, good)] if good else []
    if not fits:
        raise bad_line(path, *sample[-1], kind)
    separator, _, most = max(fits, key=lambda fit: len(fit[2]))
    width = len(most[0][1])
    best = {at: good for mark, at, good in fits if mark == separator and 2 * len(good) > len(most)}
    columns = {at: [row[at] for _, row in good] for at, good in best.items()}
    # Labels and names that are whole numbers look like values too. They must not win by fitting
    # more lines, since a line with a damaged score still has its label.
    for looks_other in (_are_whole, _are_labels) if width > 3 else (_are_whole,):
        columns = {at: c for at, c in columns.items() if not looks_other(c)} or columns
    # Nor does one damaged cell decide between two columns that both look like scores.
    if not all(map(_are_fractions, columns.values())):
        fullest = max(map(len, columns.values()))
        columns = {at: cells for at, cells in columns.items() if len(cells) == fullest}
    value = next(iter(columns))
    # Under commas, two whole numbers side by side may be one number with a decimal comma.
    split_number = separator == "," and value - 1 in best and _are_whole(columns[value])
    if len(columns) > 1 or split_number:
        which = "both the first and the last column" if width == 3 else "several columns"
        raise UserError(
            f"In '{path}', {which} could be the {kind.columns[0]}. "
            f"Add a header line that names the columns: enrol, test and {kind.columns[0]}."
        )
    enrol, test, side = _names([row for _, row in best[value]], value)
    return Layout(separator, best[value][0][0], enrol, test, value, width, side)


def _names(rows: list[list[str]], value: int) -> tuple[int, int, int | None]:
    """The first two columns that can be names, and the column of sides if there is one."""
    columns = {at: cells for at, cells in enumerate(zip(*rows, strict=True)) if at != value}
    names = list(columns)
    for is_other in (_are_labels, _are_fractions, _are_letters):
        if len(fewer := [at for at in names if not is_other(columns[at])]) >= 2:
            names = fewer
    enrol, test = names[:2]
    sides = (at for at in columns if at > test and {c.lower() for c in columns[at]} <= {"a", "b"})
    return enrol, test, next(sides, None)


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _are_whole(cells: Sequence[str]) -> bool:
    return all(re.fullmatch(r"-?\d+", cell) for cell in cells)


def _are_labels(cells: Sequence[str]) -> bool:
    return all(cell.lower() in LABELS for cell in cells)


def _are_fractions(cells: Sequence[str]) -> bool:
    return all(_FRACTION.fullmatch(cell) or cell in LABELS for cell in cells)


def _are_letters(cells: Sequence[str]) -> bool:
    """A gender, or the side of a call."""
    return all(cell.lower() in ("a", "b", "f", "m") for cell in cells)
