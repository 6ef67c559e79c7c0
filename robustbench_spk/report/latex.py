"""A paper's table of one metric by system and condition, as LaTeX for the package booktabs."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from robustbench_spk.analysis.verdicts import better, with_counterpart
from robustbench_spk.analysis.wording import RunTables, figure, listed
from robustbench_spk.core.errors import among
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.report.captions import DEPLOYMENTS, caption_notes, metric_title
from robustbench_spk.report.merging import Results
from robustbench_spk.results import tables

_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After the end of a row, a bracket would be read as a length.
    "*": "{*}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{RIGHTWARDS ARROW}": r"$\rightarrow$",
} | {mark: f"\\{mark}" for mark in "&%$#_{}"}
_MOST_ON_ONE_LINE = 3
"""With more columns of figures, an interval goes under its value."""
_SIZES = ((32, 60, r"\footnotesize", r"\scriptsize"), (46, 80, r"\scriptsize", r"\tiny"))
"""How many lines, and characters of intervals across, a page holds in these sizes of type."""
_HEADING_CHARACTERS = 56
"""What the columns of figures share on a page."""


def escaped(text: str) -> str:
    r"""Text as LaTeX.

    >>> print(escaped('"a_b, c" at -5 dB & 1 %'))
    ``a\_b, c'' at $-$5 dB \& 1~\%
    """
    text = " ".join(text.split()).translate(str.maketrans(_COMMANDS))
    text = re.sub(r"(?<![^ (])-(?=\d)", "$-$", text).replace(r" \%", r"~\%")
    return re.sub(r'"([^"]*)"', r"``\1''", text)


def latex_table(
    results: Results,
    metric: str = "eer_pct",
    systems: Sequence[str] | None = None,
    conditions: Sequence[str] | None = None,
    intervals: bool = True,
) -> str:
    """One float with its caption. Whichever are fewer, systems or conditions, are its columns."""
    run, names = results.deployments, with_counterpart(metric)
    systems = [among(name, run.systems.index, "system") for name in systems or run.systems.index]
    known = run.conditions.index
    conditions = [among(name, known, "condition") for name in conditions or known]
    rivals = _rivals(run, systems, names)
    best = {(s, c) for s, c in _significant_bests(results, rivals, names[0]) if c in conditions}
    cells = run.rows(tables.METRICS).set_index(["system", "condition"]).to_dict("index")
    sides = [{s: run.label(s) for s in systems}, {c: run.condition(c) for c in conditions}]
    by_system = len(systems) > len(conditions)
    rows, columns = sides if by_system else sides[::-1]
    stacked = intervals and len(columns) > _MOST_ON_ONE_LINE
    lines = len(rows) * len(names) * (1 + stacked)
    widest = "(10.0-20.0)" if declared_metrics()[metric].unit == "%" else "(0.100-0.200)"
    across = len(columns) * len(widest)
    fitting = [own[2:] for own in _SIZES if lines <= own[0] and across <= own[1]]
    size, interval_size = (fitting or [_SIZES[-1][2:]])[0]
    lacks_room = stacked and not fitting
    intervals, stacked = intervals and not lacks_room, stacked and not lacks_room

    def cell(row: str, column: str, name: str) -> str:
        place = (row, column) if by_system else (column, row)
        value, interval = _figure(cells.get(place), name)
        value = rf"\textbf{{{value}}}" if place in best and name == names[0] else value
        if not (intervals and interval):
            return value
        small = f"{{{interval_size} {interval}}}"
        return _lines([value, f"[-2pt]{small}"], "t") if stacked else f"{value} {small}"

    width = _HEADING_CHARACTERS // len(columns)
    headings = [_lines(_wrapped(label, width), "b") for label in columns.values()]
    others = (escaped(declared_metrics()[name].label.lower()) for name in names[1:])
    beside, body = [rf"\quad\textit{{{label}}}" for label in others], []
    for row, label in rows.items():
        head = _lines(_wrapped(label, 32 if len(columns) < _MOST_ON_ONE_LINE else 22), "t", "l")
        for name, first in zip(names, [head, *beside], strict=True):
            body.append(" & ".join([first, *(cell(row, own, name) for own in columns)]) + r" \\")
        body += [r"\addlinespace[2pt]"] * (stacked or len(names) > 1)
    caption = [_subject(names, intervals), *_bold_notes(run, systems, rivals, best)]
    caption += ["Intervals are left out for lack of room."] * lacks_room
    caption += caption_notes(run, names, systems)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{escaped(' '.join(caption))}}}",
            rf"\medskip{size}"
            + r"\setlength{\tabcolsep}{2.5pt}" * (len(columns) > _MOST_ON_ONE_LINE),
            rf"\begin{{tabular}}{{@{{}}l{'c' * len(columns)}@{{}}}}",
            r"\toprule",
            " & ".join(["System" if by_system else "Condition", *headings]) + r" \\",
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            "\\end{table*}\n",
        ]
    )


def page_tables(results: Results) -> dict[str, dict[str, str]]:
    """The tables that the page offers, by deployment and metric, under their labels."""
    measured = results.frames[tables.METRICS].dropna(axis="columns", how="all")
    wanted = ("eer_pct", "min_dcf", "lockout_pct", results.criteria.rank_by)
    return {
        DEPLOYMENTS[own.deployments.side]: {
            declared_metrics()[name].label: latex_table(own, name)
            for name in dict.fromkeys(wanted)
            if name in measured
        }
        for own in filter(None, [results, results.both_sides])
    }


def _figure(row: Any, name: str) -> tuple[str, str]:
    """A value and its interval, in the digits that every other place gives them."""
    if row is None or pd.isna(row[name]):
        return "--", ""
    value, _, interval = figure(row, name, declared_metrics()[name].unit, bare=True).partition(" ")
    return escaped(value), escaped(interval).replace(" to ", "--")


def _wrapped(label: str, width: int) -> list[str]:
    """Lines that break between words only, and never between a number and its unit."""
    glued = re.sub(r"(\d|\(best) ", "\\1\N{NO-BREAK SPACE}", label)
    lines = textwrap.wrap(glued, width, break_long_words=False, break_on_hyphens=False)
    return [escaped(line) for line in lines]


def _lines(lines: Sequence[str], anchor: str, align: str = "c") -> str:
    """Several lines in one cell, which lines up with its neighbours at the top or the bottom."""
    if len(lines) == 1:
        return lines[0]
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{body}\end{{tabular}}"


def _rivals(run: RunTables, systems: Sequence[str], names: Sequence[str]) -> list[str]:
    """As on the leaderboard: no best case, and by misses no system that lets too many in."""
    board = run.rows(tables.LEADERBOARD).set_index("system")
    barred = board.told_condition | (board.breaks_far & (len(names) > 1))
    return [system for system in systems if not barred[system]]


def _significant_bests(results: Results, rivals: list[str], metric: str) -> set[tuple[str, str]]:
    """Each system, with each condition under which it beats every other by the paired test."""
    clean = results.deployments.rows(tables.METRICS, condition="clean").dropna(subset=metric)
    wins = Counter[tuple[str, str]]()
    for pair in combinations(clean.system[clean.system.isin(rivals)], 2):
        rows = results.judge.comparison(*pair, metric)
        for row in rows[rows.significant].to_dict("records"):
            wins[better(pair, row["difference"], metric), row["condition"]] += 1
    return {place for place, count in wins.items() if count == len(set(rivals)) - 1}


def _subject(names: Sequence[str], intervals: bool) -> str:
    first, *others = (declared_metrics()[name] for name in names)
    beside = "".join(f", above the {other.label[0].lower()}{other.label[1:]}" for other in others)
    return f"{metric_title(first)}{beside}{', with 95 % intervals in brackets' * intervals}."


def _bold_notes(
    run: RunTables, systems: Sequence[str], rivals: Sequence[str], best: set[tuple[str, str]]
) -> Iterator[str]:
    if len(rivals) > 1:
        yield (
            "Bold marks a system that is significantly better than every other ranked one under "
            "that condition (paired bootstrap, 95 % over all conditions at once)"
            + ("." if best else "; none is.")
        )
    left_out = run.systems.loc[[system for system in systems if system not in rivals]]
    if len(rivals) > 1 and left_out.told_condition.any():
        yield "A best case is not ranked."
    if leaky := [run.system(system) for system in left_out.system[~left_out.told_condition]]:
        yield (
            f"Not ranked, for letting in too many impostors under some condition or deployment: "
            f"{listed(leaky, None)}."
        )
