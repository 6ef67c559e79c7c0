"""A run's summary: a compact table for the terminal, and all of it as Markdown."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.threshold_sentences import fixed_errors
from robustbench_spk.analysis.wording import BEST_CASE_NOTE, figure
from robustbench_spk.metrics.definitions import ERROR_PAIRS
from robustbench_spk.report.merging import Results, stored_tables
from robustbench_spk.results import tables
from robustbench_spk.results.folder import RunFolder

_MOST_ROWS, _MOST_SYSTEM_COLUMNS = 12, 3
_WORST_OF_BOTH = "The EERs are with clean enrolments, and the worst errors in either deployment."
_HEADER = ["condition", "name", "EER", "lock-out", "false accepts"]


class TextTable(NamedTuple):
    """The first `text_columns` hold names, and the others figures."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1


def markdown_text(words: str) -> str:
    """Users' names stay text: not markup, and not a mention of anyone."""
    escaped = re.sub(r"([\\`*_\[\]<>|&~#!$])", r"\\\1", " ".join(words.split()))
    return escaped.replace("@", "@&#8203;")


def markdown_table(table: TextTable) -> str:
    rule = ["---"] * table.text_columns + ["---:"] * (len(table.header) - table.text_columns)
    lines = [
        f"| {' | '.join(map(markdown_text, row))} |" for row in (table.header, rule, *table.rows)
    ]
    return "\n".join([markdown_text(table.caption), "", *lines])


def summary_markdown(results: Results) -> str:
    """Every sentence, each system's figures in each deployment, and every caveat."""
    run, info, parts = results.deployments, results.runs[0].info, ["# Summary"]
    for topic, sentences in (results.sentences | {"Keep in mind": info["caveats"]}).items():
        if sentences:
            parts += [f"## {topic}", "\n".join(f"- {markdown_text(line)}" for line in sentences)]
    parts += ["## Figures", markdown_text(_basis(run))]
    parts.append(f"The EER is {info['method']['eer_rule']}.")
    parts += [BEST_CASE_NOTE] * bool(run.systems.told_condition.any())
    parts += map(markdown_table, _all_tables(run))
    for name, about in info["enhancers"].items():
        delay = f"; its delay of {about['delay_ms']:g} ms was removed" if about["delay_ms"] else ""
        speed = f"{about['times_real_time']:,.0f} times real time on a core"
        parts.append(markdown_text(f"{name} ran at {speed}{delay}."))
    return "\n\n".join(parts) + "\n"


def _basis(run: Deployments) -> str:
    data, purpose = run.info["data"], "set for the clean EER"
    if fixed_errors(run) == ERROR_PAIRS[0]:
        points = run.rows(tables.OPERATING_POINTS).drop_duplicates("system")
        ways = {"given": "given by you"}
        default = f"set for {points.far_pct.iloc[0]:g} % false accepts"
        purpose = " or ".join(dict.fromkeys(ways.get(on, default) for on in points.threshold_on))
    return (
        f"In %, with 95 % intervals, on {data['n_target']:,} target and {data['n_nontarget']:,} "
        f"non-target trials of {data['speakers']} {'synthetic ' * data['synthetic']}speakers. "
        f"Lock-out is the true speakers turned away at one fixed threshold, {purpose}."
    )


def _eer(row: Any) -> str:
    failed = f", {row['n_failed']} failed" * bool(row["n_failed"])
    return figure(row, "eer_pct", digits=2, bare=True) + failed


def _all_tables(run: Deployments) -> Iterator[TextTable]:
    errors = fixed_errors(run)
    for system in run.rows(tables.LEADERBOARD).system:
        for side, own in run.having(system).items():
            rows = [
                [run.condition(row["condition"]), row["condition"], _eer(row)]
                + [figure(row, name, bare=True) for name in errors]
                for row in own.records(tables.METRICS, system=system)
            ]
            yield TextTable(f"{run.label(system)} ({system}){run.when(side)}", _HEADER, rows, 2)
    rows = [
        [run.label(row["system"]), figure(row, "top1_pct"), figure(row, "macro_f1", "", 2)]
        for row in run.records(tables.IDENTIFICATION, condition="clean")
    ]
    if rows:
        yield TextTable("Identification on clean audio", ["system", "top-1", "macro F1"], rows)


def compact_table(folder: RunFolder) -> TextTable:
    """By condition where the systems and the conditions are few, and otherwise by system."""
    run = stored_tables(folder, tables.LEADERBOARD)
    systems = list(run.rows(tables.LEADERBOARD).system)
    by_condition = len(systems) <= _MOST_SYSTEM_COLUMNS and len(run.conditions) <= _MOST_ROWS
    table = (_by_condition if by_condition else _by_system)(run, systems[:_MOST_ROWS])
    more = f" summary.md has {len(systems) - _MOST_ROWS} more."
    caption = f"{_basis(run)} {table.caption}{more * (len(systems) > _MOST_ROWS)}"
    return table._replace(caption=caption.strip())


def _by_condition(run: Deployments, systems: Sequence[str]) -> TextTable:
    cells = run.rows(tables.METRICS).set_index(["system", "condition"])
    rows = [
        [run.condition(name), name, *(_eer(cells.loc[system, name]) for system in systems)]
        for name in run.conditions.index
    ]
    if len(systems) > 1:
        for name, words in zip(fixed_errors(run), ("lock-out", "false accepts"), strict=True):
            worst = [figure(run.highest(system, name), name, bare=True) for system in systems]
            rows.append([f"worst {words}", "", *worst])
        header = ["condition", "name", *(system + run.mark(system) for system in systems)]
        caption = _WORST_OF_BOTH if run.both else "The conditions' rows hold EERs."
        return TextTable(caption, header, rows, 2)
    for row in rows:
        own = run.in_both(tables.METRICS, condition=row[1])
        row += [figure(own.loc[own[name].idxmax()], name, bare=True) for name in fixed_errors(run)]
    worse = "The EER is with clean enrolments, and each error that of its worse deployment."
    return TextTable(worse * bool(run.both), _HEADER, rows, 2)


def _by_system(run: Deployments, systems: Sequence[str]) -> TextTable:
    board, rows = run.rows(tables.LEADERBOARD).set_index("system"), []
    for system in systems:
        eers = [figure(board.loc[system], f"{own}_eer_pct", bare=True) for own in ("clean", "mean")]
        worst = [figure(run.highest(system, name), name, bare=True) for name in fixed_errors(run)]
        rows.append([system + run.mark(system), *eers, *worst])
    header = ["system", "clean EER", "mean EER", "worst lock-out", "worst false accepts"]
    return TextTable(_WORST_OF_BOTH * bool(run.both), header, rows)


def decision_table(folder: RunFolder) -> TextTable:
    """The chosen system of `ship`, under the conditions in which it does worst."""
    run, decision = stored_tables(folder, tables.SHIP), folder.info["ship"]
    judged = run.rows(tables.SHIP, system=decision["system"])
    strain = (
        judged[["miss_high_pct", "false_accept_high_pct"]]
        / [decision["max_miss_pct"], decision["far_pct"]]
    ).max(axis="columns")
    shown = judged[strain.rank(method="first", ascending=False, na_option="top") <= _MOST_ROWS]
    enrolment = {"test": "clean", "both": "degraded", "field": "field"}
    rows = [
        [row["condition"], "clean" if row["condition"] == "clean" else enrolment[row["side"]]]
        + [row["verdict"]]
        + [
            "not measured" if math.isnan(row[name]) else figure(row, name, bare=True)
            for name in ("miss_pct", "false_accept_pct")
        ]
        for row in shown.to_dict("records")
    ]
    hidden = len(judged) - len(shown)
    more = f" ship.csv has {hidden} more, all milder." * bool(hidden)
    header = ["condition", "enrolment", "verdict", "lock-out", "false accepts"]
    return TextTable(f"{decision['system']}. {_basis(run)}{more}", header, rows, 3)
