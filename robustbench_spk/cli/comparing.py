"""`compare`, as text, Markdown or JSON, with the gate's exit code."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from robustbench_spk.cli.printing import print_paragraph, print_table
from robustbench_spk.core.progress import notice

if TYPE_CHECKING:
    from robustbench_spk.analysis.gate import Check
    from robustbench_spk.commands.compare import Comparison

_EXIT_CODES = {"pass": 0, "regression": 1, "inconclusive": 3}
_MOST_NAMED = 6


def compare(
    old: Annotated[Path, Argument(help="The run to compare against.")],
    new: Annotated[Path, Argument(help="The run under test.")],
    tolerance: Annotated[
        float | None,
        Option(
            help="Make it a gate: the rise, in points, that must be ruled out.", metavar="POINTS"
        ),
    ] = None,
    new_threshold: Annotated[
        bool, Option("--new-threshold", help="The release gets its own threshold, not the old one.")
    ] = False,
    metric: Annotated[
        list[str] | None, Option(help="Check this too. Repeats.", metavar="NAME")
    ] = None,
    old_system: Annotated[
        str | None, Option(help="Compare this system only.", metavar="NAME")
    ] = None,
    new_system: Annotated[
        str | None, Option(help="Compare it with this one.", metavar="NAME")
    ] = None,
    markdown: Annotated[
        bool, Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Paired differences between two runs.

    With --tolerance it exits with 0 on a pass, 1 on a regression, 2 on a mistake, and 3 if the data
    cannot tell.
    """
    from robustbench_spk.commands import compare as command

    found = command.compare(
        old, new, tolerance, old_system, new_system, new_threshold, metric or ()
    )
    conclusion = list(_conclusion(found, tolerance))
    if as_json:
        print(found.table.to_json(orient="records", indent=2))
        notice("\n".join(conclusion))
    else:
        (_print_markdown if markdown else _print_text)(found, conclusion, tolerance is not None)
    raise Exit(0 if tolerance is None else _EXIT_CODES[found.verdict])


def _conclusion(found: "Comparison", tolerance: float | None) -> Iterator[str]:
    from robustbench_spk.metrics.support import LEAST_SPEAKERS

    table = found.table
    if tolerance is None and table.difference_low.isna().all():
        yield "There are too few speakers for an interval, so there is no verdict."
    elif tolerance is None:
        yield (
            f"Conditions with a significant change for the worse: "
            f"{table.regression.sum()} of {len(table)}."
        )
    elif found.verdict == "pass":
        yield f"PASS: a rise of more than {tolerance:g} points is ruled out in every check."
    elif found.verdict == "regression":
        yield (
            f"REGRESSION: a significant rise of more than {tolerance:g} points "
            f"in {_checks_with(found)}."
        )
    else:
        yield (
            f"INCONCLUSIVE: a rise of more than {tolerance:g} points "
            f"is not ruled out in {_checks_with(found)}."
        )
        needed, present = table.speakers_needed.max(), table.n_speakers.min()
        if table.speakers_needed.isna().any() and not table.difference_low.isna().any():
            yield "The thresholds need more development speakers, or more non-target trials."
        elif math.isinf(needed):
            yield "The estimate lies at the tolerance, so more speakers may not settle it."
        elif table.difference_low.isna().any():
            yield (
                f"{present} speakers have target trials. An interval needs {LEAST_SPEAKERS}, and "
                "a pass usually dozens."
            )
        else:
            rounded = max(float(f"{needed:.2g}"), present + 1)
            yield (
                f"If the estimates hold, about {rounded:,.0f} speakers would settle it; "
                f"there are {present}."
            )
    for run in ("old", "new"):
        if (share := table[f"{run}_failed_pct"].max()) > 0:
            yield f"The {run} run failed on up to {share:.3g} % of a condition's trials."
    yield from found.notes


def _checks_with(found: "Comparison") -> str:
    """The checks that have the overall verdict."""
    several = found.table.old_system.nunique() > 1
    named = [
        f"{check.label} under {row['condition']}" + (f" for {row['new_system']}" if several else "")
        for row in found.table.to_dict("records")
        for check in found.checks
        if row[check.verdict_column] == found.verdict
    ]
    more = f"; and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
    return "; ".join(named[:_MOST_NAMED]) + more


def _tables(found: "Comparison", is_gate: bool) -> Iterator[tuple[str, list[list[str]]]]:
    """For each pair of systems, a caption and the rows of a table, the first being its header."""
    for (before, after), rows in found.table.groupby(["old_system", "new_system"], sort=False):
        caption = (
            f"{before} to {after}. Misses and false accepts are at {rows.errors_at.iloc[0]}. Rates "
            "are in %, and each check's 95 % intervals hold for all conditions at once."
        )
        lines = [
            _line(row, check, is_gate)
            for row in rows.to_dict("records")
            for check in found.checks
            # Failures get a line only where there are any.
            if check.column != "failed_pct" or row["old_failed_pct"] or row["new_failed_pct"]
        ]
        yield caption, [["condition", "check", "verdict", "old", "new", "change"], *lines]


def _line(row: Any, check: "Check", is_gate: bool) -> list[str]:
    change, low, high = (row[f"{check.prefix}difference{end}"] for end in ("", "_low", "_high"))
    if math.isnan(low):
        verdict = "too few speakers"
    elif is_gate:
        verdict = row[check.verdict_column]
    elif row[f"{check.prefix}significant"]:
        verdict = "worse" if (change > 0) == check.lower_is_better else "better"
    else:
        verdict = "no significant difference"
    interval = "" if math.isnan(low) else f" ({low:.2f} to {high:.2f})"
    values = (f"{row[f'{run}_{check.column}']:.2f}" for run in ("old", "new"))
    return [row["condition"], check.label, verdict, *values, f"{change:+.2f}{interval}"]


def _print_text(found: "Comparison", conclusion: list[str], is_gate: bool) -> None:
    for sentence in conclusion:
        print_paragraph(sentence)
    for caption, (header, *lines) in _tables(found, is_gate):
        print()
        print_paragraph(caption)
        print_table(header, lines, text_columns=3)


def _print_markdown(found: "Comparison", conclusion: list[str], is_gate: bool) -> None:
    def text(words: str) -> str:
        """Users' names stay text: not markup, and not a mention of anyone."""
        return re.sub(r"([\\`*_\[\]<>|&~#!$])", r"\\\1", " ".join(words.split())).replace(
            "@", "@&#8203;"
        )

    print(f"**{text(conclusion[0])}**")
    for sentence in conclusion[1:]:
        print(f"\n{text(sentence)}")
    for caption, (header, *lines) in _tables(found, is_gate):
        print(f"\n{text(caption)}\n")
        for line in [header, ["---"] * 3 + ["---:"] * 3, *lines]:
            print(f"| {' | '.join(map(text, line))} |")
