"""Results on stdout. Users' text is never read as markup."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from shutil import get_terminal_size
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from robustbench_spk.results.run import Run


def _width() -> int:
    return min(get_terminal_size().columns, 140) if sys.stdout.isatty() else 120


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    lines = [list(header), *map(list, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in [lines[0], ["-" * width for width in widths], *lines[1:]]:
        cells = (
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def print_paragraph(text: str, bullet: str = "") -> None:
    indents = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    print(textwrap.fill(text, _width(), break_on_hyphens=False, break_long_words=False, **indents))  # type: ignore[arg-type]


def figure(value: float, low: float | None, high: float | None, digits: int = 2) -> str:
    if low is None or high is None or low != low:
        return f"{value:.{digits}f}"
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def _eer_cell(row: Any) -> str:
    failed = f", {row.n_failed} failed" if row.n_failed else ""
    return f"{row.eer_pct:.2f} ({row.eer_low_pct:.1f}-{row.eer_high_pct:.1f}){failed}"


def _print_grid(rows: "pd.DataFrame") -> None:
    """Conditions by models, the longer list downwards, in as many tables as the width needs."""
    down, across = sorted(["condition", "model"], key=lambda key: -rows[key].nunique())
    cells = {
        (getattr(row, down), getattr(row, across)): _eer_cell(row) for row in rows.itertuples()
    }
    lines, columns = list(rows[down].unique()), list(rows[across].unique())
    widest = max(len(text) for text in [*cells.values(), *columns]) + 2
    step = max(1, (_width() - max(map(len, lines))) // widest)
    for start in range(0, len(columns), step):
        shown = columns[start : start + step]
        print_table([down, *shown], ([line, *(cells[line, c] for c in shown)] for line in lines))


def print_summary(run: "Run") -> None:
    data, metrics = run.info["data"], run.metrics
    print_paragraph(
        f"EER in % with its 95 % interval over {data['speakers']} "
        f"{'synthetic ' * data['synthetic']}"
        f"speakers; {data['n_target']:,} target and {data['n_nontarget']:,} non-target trials. "
        f"The EER is {run.info['method']['eer_rule']}."
    )
    parts = ["backend", "norm", "denoiser", "regime"]
    for (backend, norm, denoiser, regime), rows in metrics.groupby(parts, sort=False):
        title = f"Back end {backend}" + (f", {norm}-norm" if norm != "none" else "")
        print(f"\n{title}" + (f", denoiser {denoiser} ({regime})" if denoiser != "none" else ""))
        _print_grid(rows)
    if "identification" in run.info["tables"]:
        print("\nIdentification on clean audio")
        clean = run.table("identification").query("condition == 'clean'")
        lines: Iterable[Any] = clean.itertuples()
        print_table(
            ["system", "top-1 %", "macro F1"],
            (
                [
                    r.system,
                    figure(r.top1_pct, r.top1_low_pct, r.top1_high_pct, 1),
                    figure(r.macro_f1, r.macro_f1_low, r.macro_f1_high),
                ]
                for r in lines
            ),
        )
    for topic, sentences in (run.info["verdicts"] | {"Keep in mind": run.info["caveats"]}).items():
        if sentences:
            print(f"\n{topic}")
        for sentence in sentences:
            print_paragraph(sentence, "  - ")
    print(f"\nTable:     {run.path / 'metrics.csv'}\nDashboard: {run.path / 'dashboard.html'}")
