"""The commands that read scores and finished runs: `score`, `export` and `report`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from robustbench_spk import api
from robustbench_spk.cli.options import takes
from robustbench_spk.study.study import Study


@takes(Study, ["p_target"])
def score(
    scores: Annotated[
        str, Option(help="Lines of a score, with two names or a label.", metavar="FILE")
    ],
    trials: Annotated[
        str | None, Option(help="The trial list, unless the scores have labels.", metavar="FILE")
    ] = None,
    data: Annotated[
        str | None, Option(help="A manifest or corpus that names the speakers.", metavar="PATH")
    ] = None,
    enrol: Annotated[
        str | None, Option(help="With --data, the enrolment map.", metavar="FILE")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    **settings: Any,
) -> None:
    """The EER and minDCF of a score file, with intervals."""
    from robustbench_spk.analysis.wording import figure

    p_target = Study(data="", **settings).p_target
    found = api.score(trials, scores, p_target, data=data, enrol=enrol)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    costs = f"normalised, at P = {p_target:g} with unit costs"
    print(f"EER      {figure(found, 'eer_pct', '%', 4)}, {found['eer_rule']}")
    print(f"minDCF   {figure(found, 'min_dcf', '', 5)}, {costs}")
    print(f"minCllr  {figure(found, 'min_cllr', '', 5)}")
    count = f"{found['n_speakers']:,} " if found["n_speakers"] else ""
    print(
        f"{found['n_target']:,} target and {found['n_nontarget']:,} non-target trials, "
        f"{found['n_failed']:,} failed. "
        + ("No interval" if found["eer_low_pct"] is None else "Intervals are 95 %,")
        + f" over {count}{found['interval_over']}."
    )


def export(
    run: Annotated[str, Argument(help="A run folder.")],
    what: Annotated[
        str,
        Argument(
            help="scores, a LaTeX table, the methods paragraph, or a figure.",
            metavar="[scores|table|methods|curves|det|differences|tsne]",
        ),
    ] = "scores",
    system: Annotated[
        list[str] | None,
        Option(help="As in the `system` column of metrics.csv. Repeats.", metavar="NAME"),
    ] = None,
    condition: Annotated[
        list[str] | None, Option(help="As in the `condition` column. Repeats.", metavar="NAME")
    ] = None,
    side: Annotated[
        str | None,
        Option(help="The deployment: clean enrolments, or degraded ones.", metavar="test|both"),
    ] = None,
    dev: Annotated[bool, Option("--dev", help="The development speakers' scores.")] = False,
    repeat: Annotated[
        int | None, Option(min=0, help="Which draw, from 0, of a run with --repeats.", metavar="N")
    ] = None,
    metric: Annotated[
        str | None,
        Option(help="The metric of a table or of curves, if not the EER.", metavar="NAME"),
    ] = None,
    no_intervals: Annotated[
        bool, Option("--no-intervals", help="Leave the intervals out of a table.")
    ] = False,
    curve: Annotated[str | None, Option(help="The only sweep to draw.", metavar="NAME")] = None,
    model: Annotated[str | None, Option(help="The model of a t-SNE.", metavar="NAME")] = None,
    width: Annotated[
        float | None, Option(help="A figure's width, if not a column's.", metavar="INCHES")
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="The file to write; .pdf, .svg or .png for a figure.", metavar="FILE"),
    ] = None,
) -> None:
    """Print a run's scores, a LaTeX table or a methods paragraph, or save a figure."""
    from robustbench_spk.commands import export as command

    options: dict[str, Any] = {"system": system, "condition": condition, "side": side}
    options |= {"dev": dev, "repeat": repeat, "width": width}
    options |= {"metric": metric, "no_intervals": no_intervals, "curve": curve, "model": model}
    given = {name: v for name, v in options.items() if v is not None and v is not False}
    sys.stdout.writelines(command.export(api.load_run(run), what.lower(), out, given))


def report(
    runs: Annotated[list[str], Argument(help="Run folders that share trials and audio.")],
    out: Annotated[str, Option(help="The page to write.", metavar="FILE.html")],
) -> None:
    """Build one dashboard from finished runs."""
    api.write_report(runs, out)
    print(f"Dashboard: {out}")
