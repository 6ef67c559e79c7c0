"""Tables with a header, as spreadsheets and people save them."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.text import read_text
from robustbench_spk.data.arrow_tables import is_arrow, json_lines

Row = dict[str, str]
Synonyms = Mapping[str, Sequence[str]]

SEPARATORS = ("\t", ";", ",", "|")
_HEADER_WITHIN = 50
_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_JSON_COMMENT = r"[ \t]*(?:#|//|```).*"
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")  # How a spreadsheet is told that a cell is text.


class MissingColumns(UserError):
    """A table has no header with the columns that were asked for."""


def manifest_content(path: Path) -> str:
    """A manifest as text, whatever its extension. Parquet and Arrow tables become JSON."""
    return json_lines([path]) if is_arrow(path) else read_text(path, "manifest")


def is_comment(line: str) -> bool:
    """Whether a line is Markdown's fence, or starts with a `#` that is no error such as `#N/A`."""
    return line.startswith(("#", "```")) and not _CELL_ERROR.match(line)


def is_json(text: str) -> bool:
    return bool(re.match(rf'(?:{_JSON_COMMENT}\n|\s)*+(\[\s*)?\{{\s*["}}]', text))


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.strip().lower()).strip("_")


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line. In tab-separated files a stray quote is ordinary text."""
    if separator == " " and '"' not in line:
        return line.split()
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    if separator == "\t":
        return [_unquoted(cell.strip()) for cell in line.split("\t")]
    cells = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def canonical(header: Sequence[str], synonyms: Synonyms) -> list[str]:
    """The header with our name in place of the first synonym that it has for each column."""
    names = [column_name(cell) for cell in header]
    for ours, theirs in synonyms.items():
        spellings = [name.replace("_", "") for name in names]
        for synonym in (ours, *theirs):
            if (bare := synonym.replace("_", "")) in spellings:
                names = [ours if s == bare else n for s, n in zip(spellings, names, strict=True)]
                break
    return names


def find_header(
    lines: Iterable[tuple[int, str]], synonyms: Synonyms, required: Collection[str]
) -> tuple[int, str, list[str]] | None:
    """The number, the separator and the names of the first line with the required columns."""
    for number, line in lines:
        # One column fits under any separator, so those that the line holds come first.
        for separator in (*(mark for mark in SEPARATORS if mark in line), "\t", " "):
            header = canonical(split_line(line[:10_000], separator), synonyms)
            if all(name in header for name in required):
                return number, separator, header
    return None


def read_table(
    path: Path, text: str, what: str, synonyms: Synonyms, required: Sequence[str]
) -> Iterator[tuple[int, Row]]:
    """Yield (line number, row). Titles above the header and empty rows are passed over."""
    lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    if found := find_header(enumerate(lines, 1), synonyms, required):
        return _rows(path, text, *found)
    first = next((line for line in lines if line.strip()), "")
    hints = "; ".join(f"'{name}' (or {', '.join(synonyms[name][:4])})" for name in required)
    raise MissingColumns(
        f"The {what} '{path}' has no header row with the columns {hints}. "
        f"It starts with: {first[:120]!r}"
    )


def _rows(
    path: Path, text: str, skip: int, separator: str, header: list[str]
) -> Iterator[tuple[int, Row]]:
    if twice := sorted({name for name in header if name and header.count(name) > 1}):
        raise UserError(f"'{path}' has two columns named {some(twice)}. Rename or remove one.")
    written: list[str] = []
    for number, cells in _cells(path, text, skip - 1, separator):
        written = written or cells
        if not any(cells) or cells == written or (is_comment(cells[0]) and not any(cells[1:])):
            continue
        if any(cells[len(header) :]):
            raise UserError(
                f"Line {number} of '{path}' has {len(cells)} cells but the header has "
                f"{len(header)}. Put quotes around a value that holds {separator!r}."
            )
        row = zip(header, cells, strict=False)
        yield number, {name: _FORMULA_GUARD.sub("", cell) for name, cell in row if name}


def _cells(path: Path, text: str, skip: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text)
    for _ in range(skip):
        next(lines)
    if separator in "\t ":
        for number, line in enumerate(lines, skip + 1):
            yield number, split_line(line, separator)
        return
    trimmed = (line.rstrip() + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    number = skip + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"Line {number} of '{path}' has a stray quote. Remove it.") from error


def json_objects(path: Path, text: str) -> Iterator[tuple[int, dict]]:
    """The objects in JSON Lines, a JSON list or an object keyed by id. Numbers stay text."""
    text = re.sub(f"(?m)^{_JSON_COMMENT}", "", text)
    whole = re.match(r"\s*(\[|\{\s*\n)", text)
    for number, line in enumerate([text] if whole else text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line, parse_int=str, parse_float=str)
        except json.JSONDecodeError as error:
            place = number + error.lineno - 1
            raise UserError(f"Line {place} of '{path}' is not JSON: {error.msg}.") from error
        if isinstance(value, dict) and all(isinstance(item, dict) for item in value.values()):
            value = [{"id": key, **item} for key, item in value.items()]
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict):
                raise UserError(f"Line {number} of '{path}' must hold a JSON object.")
            yield number, item
