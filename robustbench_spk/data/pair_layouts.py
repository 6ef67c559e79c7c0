"""Which columns of a trial list or a score file hold the names and the value."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.data.text_tables import SEPARATORS, canonical, find_header, split_line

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
SCORE_COLUMNS = ("score", "scores", "llr", "sc", "similarity", "cosine", "asv_score", "y_score")
# What may join the two names in one cell. ESPnet uses the first.
_JOINERS = ("*", "|", "&", "#", "@", "+", "::", "--", "__", "->", ",", ";")
_FRACTION = re.compile(r"[-+\u2212]?(\d*[.,]\d+|\d[\d.,]*e[-+]?\d+|inf)", re.I)

Lines = Sequence[tuple[int, str]]
"""Lines with their numbers."""
Rows = list[tuple[int, list[str]]]
"""The cells of lines, with the lines' numbers."""


@dataclass(frozen=True)
class ValueKind:
    """A kind of value, a label or a score: what its file and column are called, and its parser."""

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
    """Where a file of pairs has its columns. `side` is NIST's for the side of a call, `a` or `b`.

    `names` has the columns of the enrolment and the test clip. It has fewer where a `joiner` puts
    both in one cell, or the file does not name them. `header_line` is the number of a header that
    cannot be mistaken for a pair.
    """

    separator: str
    first_line: int
    names: tuple[int, ...]
    value: int
    width: int
    side: int | None = None
    header_line: int | None = None
    joiner: str = ""

    @property
    def named(self) -> bool:
        return len(self.names) == 2 or bool(self.joiner)


def is_number(cell: str) -> bool:
    """Whether a cell is a number, and so not the name of a column."""
    return cell.isdecimal() or bool(_FRACTION.fullmatch(cell))


def bad_line(path: Path, number: int, line: str, kind: ValueKind, named: bool = True) -> UserError:
    return UserError(
        f"Line {number} of '{path}' must hold {'two names and ' * named}{kind.expected}, "
        f"not {line.strip()[:160]!r}."
    )


def find_layout(path: Path, sample: Lines, kind: ValueKind) -> Layout:
    """Find a file's layout from its header, or else from what the columns of the sample hold."""
    synonyms = {"enrol": _ENROL, "test": _TEST, kind.columns[0]: kind.columns[1:]}
    if found := find_header(sample[:20], synonyms, synonyms):
        number, separator, header = found
        enrol, test, value = map(header.index, synonyms)
        side = header.index("side") if "side" in header else None
        # The line `utt1 utt2 target` may be a trial, so it is checked like a title.
        cells = split_line(dict(sample)[number], separator)
        certain = None if kind.accepts(cells[value]) else number
        return Layout(separator, number + 1, (enrol, test), value, len(header), side, certain)
    # Beside named scores, a column that only looks like labels may hold the system's decisions.
    scores = {"enrol": _ENROL, "test": _TEST, "score": ()}
    if find_header(sample[:20], scores, scores):
        raise _not_in_header(path, kind)
    return _from_values(path, sample, kind)


def _not_in_header(path: Path, kind: ValueKind) -> UserError:
    name = kind.columns[0]
    return UserError(
        f"The header of '{path}' names no column '{name}'. If one holds the true {name}s, "
        "give it that name. Otherwise give a trial list with --trials."
    )


@dataclass(frozen=True)
class _Fit:
    """A way to read a file: the `rows` that have a value in the column `value`."""

    separator: str
    value: int
    rows: Rows

    @property
    def cells(self) -> list[list[str]]:
        return [row for _, row in self.rows]


def _fits(sample: Lines, kind: ValueKind, separators: Sequence[str], least: int) -> list[_Fit]:
    """The ways to read the sample as a table of at least that many columns."""
    fits = []
    for separator in separators:
        rows = [(number, _trimmed(split_line(line, separator))) for number, line in sample]
        widths = Counter(len(cells) for _, cells in rows if len(cells) >= least)
        # Below a title, the last line has the table's width, and wins a tie.
        width = max(reversed(widths), key=widths.__getitem__, default=0)
        table = [(number, row) for number, row in rows if len(row) == width]
        good = {at: [(n, row) for n, row in table if kind.accepts(row[at])] for at in range(width)}
        # Whole numbers in the middle of three columns are names, if another column fits.
        rivalled = width == 3 and 2 * max(len(good[0]), len(good[2])) > len(good[1])
        if rivalled and _are_whole([row[1] for _, row in good[1]]):
            del good[1]
        fits += [_Fit(separator, at, fitting) for at, fitting in good.items() if fitting]
    return fits


def _from_values(path: Path, sample: Lines, kind: ValueKind) -> Layout:
    """The layout whose separator and column of values fit the most lines."""
    fits = _fits(sample, kind, (*SEPARATORS, " "), least=3)
    if 2 * max((len(fit.rows) for fit in fits), default=0) <= len(sample):
        # A comma comes last here, since it may be a decimal one.
        narrow = _fits(sample, kind, ("\t", ";", " ", "|", ","), least=1)
        fits += sorted(narrow, key=lambda fit: len(_names(fit.cells, fit.value)[0]))
    if not fits:
        raise bad_line(path, *sample[-1], kind)
    most = max(fits, key=lambda fit: len(fit.rows))
    separator, width = most.separator, len(most.cells[0])
    best = {
        fit.value: fit
        for fit in fits
        if (fit.separator, len(fit.cells[0])) == (separator, width)
        and 2 * len(fit.rows) > len(most.rows)
    }
    header_line, header = _partial_header(sample, separator, width, kind)
    named = header.index(kind.columns[0]) if kind.columns[0] in header else None
    fit = best[_value_column(path, best, named, kind)]
    rows = [(number, row) for number, row in fit.rows if number != header_line] or fit.rows
    names, joiner, side = _names([row for _, row in rows], fit.value)
    layout = Layout(separator, rows[0][0], names, fit.value, width, side, joiner=joiner)
    if header and named is None and not layout.named:
        raise _not_in_header(path, kind)
    return layout


def _partial_header(
    sample: Lines, separator: str, width: int, kind: ValueKind
) -> tuple[int | None, list[str]]:
    """The number and the names of a header that has a score, but not our words for the clips."""
    synonyms = {"score": SCORE_COLUMNS, kind.columns[0]: kind.columns[1:]}
    for number, line in sample[:20]:
        cells = split_line(line, separator)
        if any(map(is_number, cells)):
            break
        if "score" in (header := canonical(cells, synonyms)) and len(header) == width:
            return number, header
    return None, []


def _value_column(path: Path, best: dict[int, _Fit], named: int | None, kind: ValueKind) -> int:
    """Choose the column of values among those that fit. `named` is the one that a header names."""
    columns = {at: [row[at] for row in fit.cells] for at, fit in best.items()}
    some_fit = next(iter(best.values()))
    width = len(some_fit.cells[0])
    # Labels and names that are whole numbers look like values too. They must not win by fitting
    # more lines, since a line with a damaged score still has its label.
    for looks_other in (_are_whole, _are_labels) if width != 3 else (_are_whole,):
        columns = {at: c for at, c in columns.items() if not looks_other(c)} or columns
    # Nor does one damaged cell decide between two columns that both look like scores.
    if not all(map(_are_fractions, columns.values())):
        fullest = max(map(len, columns.values()))
        columns = {at: cells for at, cells in columns.items() if len(cells) == fullest}
    value, name = next(iter(columns)), kind.columns[0]
    if len(columns) > 1 and named is not None and named in columns:
        return named
    # WeSpeaker writes the score, then the label, then measures of the two clips' quality.
    following = [row[min(value + 1, width - 1)] for row in best[value].cells]
    if len(columns) > 1 and value > 0 and value + 1 not in columns and _are_labels(following):
        notice(f"In '{path}', the {name} is taken from column {value + 1}, before the label.")
        return value
    # Under commas, two whole numbers side by side may be one number with a decimal comma.
    beside = value - 1 in best or (width == 2 and all(map(_are_whole, best[value].cells)))
    split_number = some_fit.separator == "," and beside and _are_whole(columns[value])
    if len(columns) > 1 or split_number:
        ends = width == 3 and 1 not in columns
        which = "both the first and the last column" if ends else "several columns"
        raise UserError(
            f"In '{path}', {which} could be the {name}. "
            f"Add a header line that names the columns, such as: enrol, test and {name}."
        )
    return value


def _names(rows: list[list[str]], value: int) -> tuple[tuple[int, ...], str, int | None]:
    """The columns of the names, what joins two in one cell, and any column of sides."""
    columns = {at: cells for at, cells in enumerate(zip(*rows, strict=True)) if at != value}
    # Numbers may be names, but not a lone column of fractions. Nor may a label in words, or
    # ASVspoof's column that says whether a clip is `bonafide`.
    fractions = [at for at, c in columns.items() if _are_fractions(c) and not _are_labels(c)]
    names = [
        at
        for at, cells in columns.items()
        if fractions != [at]
        and "bonafide" not in cells
        and (not _are_labels(cells) or (_are_whole(cells) and len(columns) > 1))
    ]
    words = [at for at in names if not _are_fractions(columns[at])]
    if len(words) == 1 and (joiner := _joiner(columns[words[0]])):
        return (words[0],), joiner, None
    if len(names) < 2:
        return tuple(names), "", None
    for is_other in (_are_labels, _are_fractions, _are_letters):
        if len(fewer := [at for at in names if not is_other(columns[at])]) >= 2:
            names = fewer
    enrol, test = names[:2]
    sides = (at for at in columns if at > test and {c.lower() for c in columns[at]} <= {"a", "b"})
    return (enrol, test), "", next(sides, None)


def _joiner(cells: Sequence[str]) -> str:
    """The mark that cuts most of the cells in two, if there is one."""
    for mark in _JOINERS:
        if 2 * sum(len(cell.strip(mark).split(mark)) == 2 for cell in cells) > len(cells):
            return mark
    return ""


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
    """Whether every cell is one letter for a gender or for the side of a call."""
    return all(cell.lower() in ("a", "b", "f", "m") for cell in cells)
