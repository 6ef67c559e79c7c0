"""The commands that read scores and finished runs: `score`, `export`, `report` and `compare`."""

import json
import sys
from typing import Annotated, Any

from typer import Argument, Exit, Option

from robustbench_spk import api
from robustbench_spk.cli.options import option
from robustbench_spk.cli.printing import figure, print_table

Json = Annotated[bool, Option("--json", help="Print JSON.")]


def score(
    trials: Annotated[str, option("The trial list.", None, "FILE")],
    scores: Annotated[str, option("Lines of two names and a score.", None, "FILE")],
    p_target: Annotated[float, Option(help="The prior of the DCF.", metavar="P")] = 0.01,
    as_json: Json = False,
) -> None:
    """The EER and minDCF of a score file, with intervals."""
    found = api.score(trials, scores, p_target)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    print(
        f"EER      {figure(found['eer_pct'], found['eer_low_pct'], found['eer_high_pct'], 4)} %, "
        f"{found['eer_rule']}"
    )
    print(
        f"minDCF   {figure(found['min_dcf'], found['min_dcf_low'], found['min_dcf_high'], 5)}, "
        f"normalised, at P = {p_target:g} with unit costs"
    )
    print(f"minCllr  {figure(found['min_cllr'], found['min_cllr_low'], found['min_cllr_high'], 5)}")
    print(
        f"{found['n_target']:,} target and {found['n_nontarget']:,} non-target trials, "
        f"{found['n_failed']:,} failed. Intervals are 95 %, over {found['n_speakers']:,} speakers."
    )


def export(
    run: Annotated[str, Argument(help="A run folder.")],
    system: Annotated[str, option("As in the `system` column of metrics.csv.", None, "NAME")],
    condition: Annotated[str, option("As in the `condition` column.", None, "NAME")],
) -> None:
    """Print one line per trial: enrol, test and score."""
    table = api.load_run(run).scores(system, condition)
    names = [*table.enrol.cat.categories, *table.test.cat.categories]
    separator = "\t" if any(" " in name for name in names) else " "
    lines = zip(table.enrol, table.test, table.score.tolist(), strict=True)
    sys.stdout.writelines(
        f"{enrol}{separator}{test}{separator}{value!r}\n" for enrol, test, value in lines
    )


def report(
    runs: Annotated[list[str], Argument(help="Run folders that share trials and audio.")],
    out: Annotated[str, option("The page to write.", None, "FILE.html")],
) -> None:
    """Build one dashboard from finished runs."""
    api.write_report(runs, out)
    print(f"Dashboard: {out}")


def compare(
    old: Annotated[str, Argument(help="The run to compare against.")],
    new: Annotated[str, Argument(help="The run under test.")],
    tolerance: Annotated[
        float | None, option("Exit with 1 on a significant rise of more EER points than this.")
    ] = None,
    old_system: Annotated[str | None, option("Compare this system only.", None, "NAME")] = None,
    new_system: Annotated[str | None, option("Compare it with this one.", None, "NAME")] = None,
    as_json: Json = False,
) -> None:
    """Paired EER differences between two runs; a gate for CI with --tolerance."""
    table = api.compare(old, new, tolerance, old_system, new_system)
    if as_json:
        print(table.to_json(orient="records", indent=2))
    else:
        for (before, after), rows in table.groupby(["old_system", "new_system"], sort=False):
            print(
                f"{before} to {after}: EER in %, with 95 % intervals that hold for all rows at once"
            )
            header = ["condition", "verdict", "old", "new", "difference"]
            print_table(header, map(_comparison, rows.itertuples()), text_columns=2)
            print()
        count = table.regression.sum()
        print(
            "Significant "
            f"regressions{f' of more than {tolerance:g} points' if tolerance else ''}: {count}"
        )
    if tolerance is not None and table.regression.any():
        raise Exit(1)


def _comparison(row: Any) -> list[str]:
    verdict = "worse" if row.difference > 0 else "better"
    return [
        row.condition,
        verdict if row.significant else "no significant difference",
        f"{row.old_eer_pct:.2f}",
        f"{row.new_eer_pct:.2f}",
        figure(row.difference, row.difference_low, row.difference_high),
    ]
