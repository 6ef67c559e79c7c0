"""The list of declared tables, and the columns that many of them share."""

from typing import Any

from robustbench_spk.results.schema import Table

TABLES: dict[str, Table] = {}


def declare(
    name: str,
    about: str,
    columns: dict[str, str],
    figures: dict[str, str] | None = None,
    key: tuple[str, ...] = (),
    **options: Any,
) -> Table:
    TABLES[name] = Table(name, about, key, columns, figures or {}, **options)
    return TABLES[name]


CELL_KEY = ("system", "condition")
CELL_COLUMNS = {"system": "", "condition": ""}
STAGE_COLUMNS = {
    "enhancer": "The waveform stage",
    "backend": "",
    "norm": "",
    "denoiser": "Or any other embedding stage",
    "regime": "The denoiser's",
}
SYSTEM_COLUMNS = {"system": "Its parts, joined by `+`", "model": ""} | STAGE_COLUMNS
