"""A run's figure as a file for a paper. Matplotlib prints the plotly figure's own traces.

Plotly's own export needs a browser. A file has no title and no caption, since a paper sets those.
"""

import html
import textwrap
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.files import atomic
from robustbench_spk.report.styles import COLOURS, MARKERS

FORMATS = ("pdf", "svg", "png")
_LEAST_INCHES, _MOST_INCHES = 1.5, 20
_CHARACTERS_PER_INCH = 17
_MARKERS = dict(zip(MARKERS, "osD^vPX*", strict=True))
_STYLE: Any = {
    "font.size": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.linewidth": 0.6,
    "grid.color": "#dde1e8",
    "grid.linewidth": 0.5,
    "lines.scale_dashes": False,
    "text.parse_math": False,  # A name may hold dollar signs.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
}


def check_file(path: Path, width: float) -> None:
    if path.suffix.lower()[1:] not in FORMATS:
        raise UserError(f"The figure '{path}' must be a file that ends in .pdf, .svg or .png.")
    if not _LEAST_INCHES <= width <= _MOST_INCHES:
        raise UserError(
            f"--width is in inches, from {_LEAST_INCHES} to {_MOST_INCHES}, and not {width:g}."
        )


def write_figure(drawn: go.Figure, path: Path, width: float) -> None:
    """Write a figure of scatter traces, `width` inches wide."""
    with matplotlib.rc_context(_STYLE), atomic(path) as partial:
        _printed(drawn, width).savefig(partial, format=path.suffix.lower()[1:], dpi=300)


def _text(markup: str | None, inches: float) -> str:
    lines = html.unescape((markup or "").replace("<br>", "\n")).splitlines()
    most = round(inches * _CHARACTERS_PER_INCH)
    return "\n".join(textwrap.fill(line, most, break_long_words=False) for line in lines)


def _printed(drawn: go.Figure, width: float) -> Figure:
    layout, panels = drawn.layout, dict[tuple[str, str], list[Any]]()
    for trace in drawn.data:
        names = (trace.xaxis or "x", trace.yaxis or "y")
        panels.setdefault(tuple(f"{n[0]}axis{n[1:]}" for n in names), []).append(trace)  # type: ignore[arg-type]
    spans = {name: layout[name].domain or (0, 1) for panel in panels for name in panel}
    lefts = sorted({spans[x] for x, _ in panels})
    tops = sorted({spans[y] for _, y in panels}, reverse=True)
    labels = [y for y in drawn.data[0].y if isinstance(y, str)]
    panel_width = width / len(lefts)
    title_width = panel_width - 0.1 - 1.2 * bool(labels) / len(lefts)
    panel_height = 0.7 + 0.25 * len(labels) if labels else min(max(0.7 * panel_width, 1.75), 3.4)

    page = Figure((width, panel_height * len(tops)), layout="constrained")
    grid, leaders, key = page.add_gridspec(len(tops), len(lefts)), dict[str, Axes](), {}
    for (x, y), traces in panels.items():
        row, column = tops.index(spans[y]), lefts.index(spans[x])
        shared = (layout[y].matches or y).replace("axis", "")
        axes = page.add_subplot(grid[row, column], sharey=leaders.get(shared))
        leaders.setdefault(shared, axes)
        axes.tick_params(labelleft=column == 0, length=2, width=0.6)
        for number, trace in enumerate(traces):
            sample = _draw(axes, trace, COLOURS[number % len(COLOURS)], labels)
            if trace.name and trace.showlegend is not False:
                key[_text(trace.name, width - 0.6)] = sample
        if layout.shapes and column == 0:
            axes.axvline(layout.shapes[0].x0, color="black", linewidth=0.6)
        axes.set_xlabel(_text(layout[x].title.text, title_width))
        axes.set_ylabel(_text(layout[y].title.text, panel_height - 0.2))
    # Limits come last, since a shared axis must have seen the traces of all its panels.
    for axes, (x, y) in zip(page.axes, panels, strict=True):
        _scale(axes.xaxis, axes.set_xlim, layout[x])
        _scale(axes.yaxis, axes.set_ylim, layout[y])
        if labels:
            axes.set_ylim(len(labels) - 0.5, -0.5)
            axes.set_yticks(range(len(labels)), [_text(label, 1.2) for label in labels])
    _add_key(page, key, _text(layout.legend.title.text, width))
    return page


def _draw(axes: Axes, trace: Any, colour: str, labels: list[str]) -> Any:
    """Draw a trace, and give its sample for the key."""
    x = np.array(trace.x, float)
    y = np.arange(len(labels)) if labels else np.array(trace.y, float)
    colour = trace.line.color or trace.marker.color or colour
    for bars, along, across, draw in (
        (trace.error_y, y, x, axes.vlines),
        (trace.error_x, x, y, axes.hlines),
    ):
        if bars.array is not None:
            ends = np.array([along - bars.arrayminus, along + bars.array])
            draw(across, ends[0], ends[1], colors=colour, linewidth=0.5)
            # Caps show where a bar ends that lies under another.
            caps = (np.tile(across, 2), ends.ravel())[:: 1 if along is y else -1]
            axes.plot(*caps, "_" if along is y else "|", color=colour, ms=3, mew=0.5)
    style: dict[str, Any] = {"color": colour, "linestyle": "none", "linewidth": 1}
    if "lines" in trace.mode:
        lengths = (trace.line.dash or "solid").replace("px", "").split(",")
        style["linestyle"] = "-" if lengths == ["solid"] else (0, [int(n) / 2 for n in lengths])
    if "markers" not in trace.mode:
        return axes.plot(x, y, **style)[0]
    symbols = np.full(x.shape, "circle" if trace.marker.symbol is None else trace.marker.symbol)
    for symbol in dict.fromkeys(symbols):
        own, is_open = symbols == symbol, symbol.endswith("-open")
        (sample,) = axes.plot(
            x[own],
            y[own],
            marker=_MARKERS[symbol.removesuffix("-open")],
            markersize=(trace.marker.size or 7) / 2,
            markeredgewidth=0.7,
            markerfacecolor="none" if is_open else colour,
            clip_on=False,
            in_layout=False,
            **style,
        )
    return sample


def _scale(axis: Any, set_limits: Any, settings: Any) -> None:
    axis.set_visible(settings.visible is not False)
    if settings.tickvals is not None:
        axis.set_ticks(settings.tickvals, [str(text) for text in settings.ticktext])
    if settings.range is not None:
        set_limits(*settings.range)
    elif settings.rangemode == "tozero":
        set_limits(0, None)
    if settings.autorange == "reversed":
        axis.set_inverted(True)


def _add_key(page: Figure, key: dict[str, Any], title: str) -> None:
    """Under the panels, in as many columns as fit. The page grows by its height."""
    if not key:
        return
    width, height = page.get_size_inches()
    longest = max(len(name) for name in key) / _CHARACTERS_PER_INCH + 0.5
    columns = min(max(1, int(width / longest)), len(key))
    legend = page.legend(
        list(key.values()),
        list(key),
        loc="outside lower center",
        ncols=columns,
        title=title,
        frameon=False,
        handlelength=3,
        columnspacing=1,
        labelspacing=0.3,
    )
    page.set_size_inches(width, height + legend.get_window_extent().height / page.dpi)
