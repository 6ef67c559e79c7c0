"""Results as text for stdout. Users' text is never read as markup."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from shutil import get_terminal_size

from rich.box import Box
from rich.console import Console
from rich.table import Table

_RULED = Box("    \n" * 2 + " -  \n" + "    \n" * 5, ascii=True)  # A line under the headings only.


def width() -> int:
    return min(get_terminal_size().columns, 140) if sys.stdout.isatty() else 120


def table_text(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """The first columns hold text, and the others numbers. Only a terminal's table is wrapped."""
    table = Table(box=_RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for place, title in enumerate(header):
        table.add_column(
            title, justify="left" if place < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False)
    room = console.options.update_width(width() if sys.stdout.isatty() else 100_000)
    lines = console.render_lines(table, room, pad=False)
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines)


def paragraph(text: str, bullet: str = "") -> str:
    indents = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    return textwrap.fill(text, width(), break_on_hyphens=False, break_long_words=False, **indents)  # type: ignore[arg-type]
