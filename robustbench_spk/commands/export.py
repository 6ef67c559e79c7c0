"""`export`: a run's scores, or what a paper needs from it."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.files import write_text
from robustbench_spk.core.options import flag
from robustbench_spk.report.run import Run

_FIGURE = ("side", "width")
_OPTIONS = {
    "scores": ("system", "condition", "side", "dev", "repeat"),
    "table": ("metric", "system", "condition", "side", "no_intervals"),
    "methods": (),
    "curves": ("metric", "system", "curve", *_FIGURE),
    "det": ("system", "condition", *_FIGURE),
    "differences": ("system", *_FIGURE),
    "tsne": ("model", "condition", *_FIGURE),
}
"""What can be exported, with the options that each takes."""
_IN_PYTHON = {"system": "systems", "condition": "conditions"}


def export(run: Run, what: str, out: Path | None, options: Mapping[str, Any]) -> Iterable[str]:
    """The text to print: the export itself, or the caption of a figure that went to `out`."""
    if what not in _OPTIONS:
        raise UserError(f"'{what}' cannot be exported.{suggest(what, _OPTIONS)}")
    for name in options.keys() - set(_OPTIONS[what]):
        raise UserError(f"{flag(name)} has no effect on `export RUN {what}`. Leave it out.")
    lines: Iterable[str]
    if what == "scores":
        lines = _scores(run, options)
    elif what == "table":
        choices = {_IN_PYTHON.get(name, name): value for name, value in options.items()}
        lines = [run.latex(intervals=not choices.pop("no_intervals", False), **choices)]
    elif what == "methods":
        lines = [run.methods() + "\n"]
    else:
        return [_figure(run, what, out, options) + "\n"]
    if out:
        write_text(out.expanduser(), "".join(lines))
    return [] if out else lines


def _exactly(count: int, options: Mapping[str, Any], name: str, what: str) -> list[str]:
    if len(options.get(name, ())) != count:
        times = "twice" if count > 1 else "once"
        raise UserError(f"`export RUN {what}` takes {flag(name)} {times}.")
    return options[name]


def _scores(run: Run, options: Mapping[str, Any]) -> Iterator[str]:
    (name,) = _exactly(1, options, "system", "scores")
    (heard,) = _exactly(1, options, "condition", "scores")
    table = run.deployment(options.get("side")).scores(name, heard, "dev" in options)
    if "repeat" in table:
        if (repeat := options.get("repeat")) not in set(table["repeat"]):
            last = table["repeat"].max()
            raise UserError(f"'{heard}' pools several draws. Name one with --repeat 0 to {last}.")
        table = table[table["repeat"] == repeat]
    names = [*table.enrol.cat.categories, *table.test.cat.categories]
    separator = "\t" if any(" " in name for name in names) else " "
    for enrol, test, value in zip(table.enrol, table.test, table.score.tolist(), strict=True):
        yield f"{enrol}{separator}{test}{separator}{value!r}\n"


def _figure(run: Run, name: str, out: Path | None, options: Mapping[str, Any]) -> str:
    if out is None:
        raise UserError("A figure needs a file. Add --out FILE, ending in .pdf, .svg or .png.")
    choices = dict(options)
    if "condition" in options:
        (choices["condition"],) = _exactly(1, options, "condition", name)
    if "system" in options and name == "differences":
        choices["system"], choices["other"] = _exactly(2, options, "system", name)
    elif "system" in options:
        choices["systems"] = choices.pop("system")
    return run.save_figure(name, out, **choices)
