"""Files with two names and a value on each line: trial lists and score files."""

import itertools
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.core.text import read_text
from robustbench_spk.data.text_tables import SEPARATORS, canonical, split_line

MAX_TRIALS = 50_000_000
_SAMPLE = 1000
# The positions of enrolment, test and value, and the number of columns.
_LAYOUTS = ((1, 2, 0, 3), (0, 1, 2, 3))
LABELS = {
    **dict.fromkeys(["1", "1.0", "+1", "target", "tgt", "true", "yes", "same", "genuine"], 1.0),
    **dict.fromkeys(["0", "0.0", "-1", "nontarget", "non-target", "non_target", "imp"], 0.0),
    **dict.fromkeys(["false", "no", "different", "impostor", "imposter"], 0.0),
}
_ENROL = (
    *("enroll", "enrolment", "enrollment", "enrol_id", "enroll_id", "model", "model_id"),
    *("utt1", "path1", "file1", "id1", "ref_file", "reference"),
)
_TEST = ("test_id", "segment", "segment_id", "utt2", "path2", "file2", "id2", "com_file", "probe")


@dataclass(frozen=True)
class ValueKind:
    """The third column: what the file and the column are called, and how a cell is read."""

    file: str
    columns: tuple[str, ...]
    expected: str
    parse: Callable[[str], float]
    wider_layouts: tuple[tuple[int, int, int, int], ...] = ()

    def accepts(self, cell: str) -> bool:
        try:
            self.parse(cell)
        except (ValueError, KeyError):
            return False
        return True


@dataclass(frozen=True)
class PairList:
    enrol_names: list[str]
    test_names: list[str]
    enrol: Indices
    test: Indices
    values: Floats

    def describe(self, index: int | np.integer) -> str:
        return f"{self.enrol_names[self.enrol[index]]} {self.test_names[self.test[index]]}"


@dataclass(frozen=True)
class _Layout:
    separator: str
    first_line: int
    enrol: int
    test: int
    value: int
    width: int


def read_pairs(path: Path, kind: ValueKind) -> PairList:
    text = read_text(path, kind.file)
    if text.count("\n") > MAX_TRIALS:
        raise UserError(f"'{path}' has more than the limit of {MAX_TRIALS:,} lines. Split it.")
    sample = list(itertools.islice(_lines(text), _SAMPLE))
    if not sample:
        raise UserError(f"The {kind.file} '{path}' is empty.")
    layout = _layout_from_header(sample, kind) or _layout_from_values(path, sample, kind)
    enrol_at: dict[str, int] = {}
    test_at: dict[str, int] = {}
    enrol, test, values = array("i"), array("i"), array("d")
    for number, line in _lines(text):
        if number < layout.first_line:
            continue
        cells = split_line(line, layout.separator)
        try:
            one, other = cells[layout.enrol], cells[layout.test]
            if not one or not other or any(cells[layout.width :]):
                raise ValueError
            values.append(kind.parse(cells[layout.value]))
        except (ValueError, KeyError, IndexError):
            raise _bad_line(path, number, line, kind) from None
        enrol.append(enrol_at.setdefault(one, len(enrol_at)))
        test.append(test_at.setdefault(other, len(test_at)))
    if not values:
        raise UserError(f"The {kind.file} '{path}' has no lines below its header.")
    for number, line in sample:
        if number >= layout.first_line:
            break
        # A damaged first trial must not pass for a title.
        words = [*split_line(line, layout.separator), *line.split()]
        if any(word in enrol_at or word in test_at for word in words):
            raise _bad_line(path, number, line, kind)
        notice(f"Line {number} of '{path}' is taken as a heading: {line.strip()[:80]!r}")
    return PairList(
        list(enrol_at), list(test_at), np.array(enrol), np.array(test), np.array(values)
    )


def _bad_line(path: Path, number: int, line: str, kind: ValueKind) -> UserError:
    return UserError(
        f"Line {number} of '{path}' must hold two names and {kind.expected}, "
        f"not {line.strip()[:160]!r}."
    )


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines with content, a block at a time so that a huge file is not copied."""
    start = number = 0
    while start < len(text):
        end = text.find("\n", start + (1 << 20))
        end = len(text) if end < 0 else end
        for line in text[start:end].split("\n"):
            number += 1
            if (content := line.strip(' \t;,|"\xa0')) and content[0] != "#":
                yield number, line
        start = end + 1


def _layout_from_header(sample: Sequence[tuple[int, str]], kind: ValueKind) -> _Layout | None:
    synonyms = {"enrol": _ENROL, "test": _TEST, kind.columns[0]: kind.columns[1:]}
    for number, line in sample[:20]:
        for separator in (*SEPARATORS, " "):
            header = canonical(split_line(line, separator), synonyms)
            if all(name in header for name in synonyms):
                enrol, test, value = map(header.index, synonyms)
                return _Layout(separator, number + 1, enrol, test, value, len(header))
    return None


def _has_shape(cells: list[str], width: int, used: set[int]) -> bool:
    """A cell that the layout passes over must be a trial's label."""
    if len(cells) < width or any(cells[width:]):
        return False
    return all(cells[at].lower() in LABELS for at in range(width) if at not in used)


def _layout_from_values(path: Path, sample: Sequence[tuple[int, str]], kind: ValueKind) -> _Layout:
    """The separator and the side of the value that fit the most lines."""
    fits: dict[_Layout, list[str]] = {}
    for separator in (*SEPARATORS, " "):
        rows = [(number, split_line(line, separator)) for number, line in sample]
        for enrol, test, value, width in (*_LAYOUTS, *kind.wider_layouts):
            good = [
                (number, cells[value])
                for number, cells in rows
                if _has_shape(cells, width, {enrol, test, value}) and kind.accepts(cells[value])
            ]
            if good:
                layout = _Layout(separator, good[0][0], enrol, test, value, width)
                fits[layout] = [cell for _, cell in good]
    if not fits:
        raise _bad_line(path, *sample[-1], kind)
    most = max(map(len, fits.values()))
    best = [layout for layout, cells in fits.items() if len(cells) == most]
    best = [layout for layout in best if layout.separator == best[0].separator]
    if len(best) > 1:  # Names that are whole numbers look like values too.
        best = [it for it in best if not all(re.fullmatch(r"\d+", cell) for cell in fits[it])]
    if len(best) != 1:
        raise UserError(
            f"In '{path}', both the first and the last column could be the {kind.columns[0]}. "
            f"Add a header line that names the columns: enrol, test and {kind.columns[0]}."
        )
    return best[0]
