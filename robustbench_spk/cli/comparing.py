"""The `compare` command: its output as text, Markdown or JSON, and the gate's exit code."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from robustbench_spk.cli.printing import paragraph, table_text
from robustbench_spk.core.progress import notice

if TYPE_CHECKING:
    from robustbench_spk.analysis.gate import Check, Comparison

_EXIT_CODES = {"pass": 0, "regression": 1, "inconclusive": 3}
_HEADER = ["condition", "check", "verdict", "old", "new", "change"]


def compare(
    old: Annotated[Path, Argument(help="The run to compare against.")],
    new: Annotated[Path, Argument(help="The run under test.")],
    tolerance: Annotated[
        list[str] | None,
        Option(
            help="Act as a release gate, which passes only if a rise of this many points is ruled "
            "out. Repeats, to give one check its own tolerance, as in false-accepts=0.2.",
            metavar="[CHECK=]POINTS",
        ),
    ] = None,
    new_threshold: Annotated[
        bool,
        Option("--new-threshold", help="Judge the new run at its own threshold, not the old one."),
    ] = False,
    metric: Annotated[
        list[str] | None, Option(help="A further metric to check. Repeats.", metavar="NAME")
    ] = None,
    old_system: Annotated[
        str | None, Option(help="The only system of the old run to compare.", metavar="NAME")
    ] = None,
    new_system: Annotated[
        str | None, Option(help="The system of the new run to compare it with.", metavar="NAME")
    ] = None,
    markdown: Annotated[
        bool, Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Compare two runs by their paired differences.

    With --tolerance it exits with 0 on a pass, 1 on a regression, 2 on a mistake, and 3 if the data
    cannot tell.
    """
    from robustbench_spk.analysis import gate_sentences
    from robustbench_spk.commands import compare as command
    from robustbench_spk.report.summary import TextTable, markdown_table, markdown_text

    is_gate = bool(tolerance)
    found = command.compare(
        old, new, tolerance or None, old_system, new_system, new_threshold, metric or ()
    )
    conclusion = list(gate_sentences.conclusion(found, is_gate))
    tables = [TextTable(caption, _HEADER, rows, 3) for caption, rows in _tables(found, is_gate)]
    if as_json:
        print(found.table.to_json(orient="records", indent=2))
        notice("\n".join(conclusion))
    elif markdown:
        first, *rest = map(markdown_text, conclusion)
        print("\n\n".join([f"**{first}**", *rest, *map(markdown_table, tables)]))
    else:
        print(*map(paragraph, conclusion), sep="\n")
        for table in tables:
            print("", paragraph(table.caption), table_text(*table[1:]), sep="\n")
    raise Exit(_EXIT_CODES[found.verdict] if is_gate else 0)


def _tables(found: "Comparison", is_gate: bool) -> Iterator[tuple[str, list[list[str]]]]:
    """For each pair of systems, a caption and the rows of a table."""
    for (before, after), rows in found.measured.groupby(["old_system", "new_system"], sort=False):
        caption = (
            f"{before} to {after}. Misses and false accepts are at {rows.errors_at.iloc[0]}. Rates "
            "are in %, and each check's 95 % intervals hold for all conditions at once."
        )
        if rows.filter(like="_side").ne("").any(axis=None):
            caption += " Each line is that of its worse deployment."
        lines = [
            _line(row, check, is_gate)
            for row in rows.to_dict("records")
            for check in found.checks[str(after)]
            # Failures get a line only where there are any.
            if check.column != "failed_pct" or row["old_failed_pct"] or row["new_failed_pct"]
        ]
        yield caption, lines


def _line(row: Any, check: "Check", is_gate: bool) -> list[str]:
    change, low, high = (row[f"{check.prefix}difference{end}"] for end in ("", "_low", "_high"))
    if math.isnan(low):
        verdict = "too few speakers"
    elif is_gate:
        verdict = row[check.own("verdict")]
    elif row[f"{check.prefix}significant"]:
        verdict = "worse" if (change > 0) == check.lower_is_better else "better"
    else:
        verdict = "no significant difference"
    interval = "" if math.isnan(low) else f" ({low:.2f} to {high:.2f})"
    values = (f"{row[f'{run}_{check.column}']:.2f}" for run in ("old", "new"))
    where = row["condition"] + " (enrolment too)" * (row[check.own("side")] == "both")
    return [where, check.label, verdict, *values, f"{change:+.2f}{interval}"]
