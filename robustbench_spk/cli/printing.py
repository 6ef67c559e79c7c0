"""Results on stdout. Users' text is never read as markup."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from shutil import get_terminal_size


def width() -> int:
    return min(get_terminal_size().columns, 140) if sys.stdout.isatty() else 120


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1, gap: int = 2
) -> None:
    lines = [list(header), *map(list, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in [lines[0], ["-" * size for size in widths], *lines[1:]]:
        cells = (
            cell.ljust(size) if place < text_columns else cell.rjust(size)
            for place, (cell, size) in enumerate(zip(line, widths, strict=True))
        )
        print((" " * gap).join(cells).rstrip())


def print_paragraph(text: str, bullet: str = "") -> None:
    indents = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    print(textwrap.fill(text, width(), break_on_hyphens=False, break_long_words=False, **indents))  # type: ignore[arg-type]


def figure(value: float, low: float | None, high: float | None, digits: int = 2) -> str:
    if low is None or high is None or low != low:
        return f"{value:.{digits}f}"
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
