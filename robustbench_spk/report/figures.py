"""A run's figures for Python, drawn with plotly."""

import html
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots
from scipy.special import ndtri

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.verdicts import with_counterpart
from robustbench_spk.analysis.wording import BEST_CASE_NOTE, RunTables
from robustbench_spk.core.errors import UserError, among, suggest
from robustbench_spk.metrics import METRICS
from robustbench_spk.metrics.definitions import NEED_OPERATING_POINT
from robustbench_spk.report import captions
from robustbench_spk.report.merging import stored_tables
from robustbench_spk.report.styles import CLEAN_GAP, COLOURS, DET_TICKS_PCT, system_styles
from robustbench_spk.results import tables
from robustbench_spk.results.folder import RunFolder
from robustbench_spk.results.schema import Table, with_bounds
from robustbench_spk.results.tables.media import with_treatment

_MOST_COLUMNS = 3


def _axis_title(run: RunTables, name: str) -> str:
    """A figure may be shown without its caption, so an axis of lock-out names its rate."""
    title = captions.metric_title(METRICS.load(name))
    at_a_rate = METRICS.load(name) in NEED_OPERATING_POINT
    return f"{title}<br>{captions.threshold_in_brief(run)}" if at_a_rate else title


def _deployment(run: Deployments) -> str:
    return captions.DEPLOYMENTS[run.side] * run.degrades


def _captioned(
    drawn: go.Figure, run: Deployments, subject: str, metrics: list[str], systems: Iterable[str]
) -> go.Figure:
    """With its caption in `layout.meta`, and its deployment over its key."""
    beside = (f"The second panel shows: {METRICS.load(name).label}." for name in metrics[1:])
    caption = " ".join([subject, *beside, *captions.caption_notes(run, metrics, list(systems))])
    return drawn.update_layout(meta={"caption": caption}, legend_title=_deployment(run))


def _styles(run: RunTables, chosen: Sequence[str] | str | None) -> dict[str, dict[str, Any]]:
    """By system, its name and style, which stay the same whichever others are shown."""
    every, styles = list(run.systems.index), system_styles(run.systems)
    names = every if chosen is None else [chosen] if isinstance(chosen, str) else chosen
    return {
        among(name, every, "system"): {
            "name": html.escape(run.label(name)),  # Plotly reads text as markup.
            "legendgroup": name,
            "line": styles.loc[name][["color", "dash"]].to_dict(),
            "marker": styles.loc[name][["color", "symbol"]].to_dict(),
        }
        for name in names
    }


def _error_bars(rows: pd.DataFrame, name: str) -> dict[str, Any]:
    value, low, high = (rows[column].to_numpy() for column in with_bounds(name))
    return {"array": high - value, "arrayminus": value - low, "thickness": 1}


def _on_no_curve(run: RunTables) -> list[str]:
    """The labels of the conditions that no curve passes through or starts from."""
    swept = run.rows(tables.SWEEPS).condition
    starts = run.conditions.selection[swept]
    return list(run.conditions.label.drop(["clean", *swept, *starts], errors="ignore"))


def curves(
    run: Deployments,
    metric: str = "eer_pct",
    systems: Sequence[str] | None = None,
    curve: str | None = None,
    columns: int = _MOST_COLUMNS,
) -> go.Figure:
    label, styles = captions.measured_metric(run, metric).label, _styles(run, systems)
    panels = {name: _axis_title(run, name) for name in with_counterpart(metric)}
    sweeps: Any = dict(list(run.rows(tables.SWEEPS).groupby("curve", sort=False)))
    shown = [sweeps[among(curve, sweeps, "curve")]] if curve else list(sweeps.values())
    columns = min(len(shown), max(columns, 1))
    rows = -(-len(shown) // columns) * len(panels)
    drawn = make_subplots(rows, columns, shared_yaxes="all" if len(panels) == 1 else "rows")
    by_cell = run.rows(tables.METRICS).set_index(["system", "condition"])
    for (position, sweep), (panel, name) in product(enumerate(shown), enumerate(panels)):
        row, col = position // columns * len(panels) + panel + 1, position % columns + 1
        first = sweep.iloc[0]
        sweep = sweep.sort_values("level", ascending=first.harder == "up")
        mildest, hardest = sweep.level.iloc[[0, -1]]
        start = mildest - CLEAN_GAP * (hardest - mildest)
        clean = run.conditions.selection[first.condition] or "clean"
        for system, style in styles.items():
            # The empty point keeps clean audio apart from the line.
            cells = by_cell.loc[system].reindex([clean, None, *sweep.condition])
            line: dict[str, Any] = {"x": [start, None, *sweep.level], "y": list(cells[name])}
            line |= {"error_y": _error_bars(cells, name), "showlegend": row == col == 1}
            drawn.add_scatter(**line, **style, mode="lines+markers", row=row, col=col)
        axis = html.escape(f"{first.label}: {first.axis}" + f" ({first.unit})" * bool(first.unit))
        order = "reversed" if first.harder == "down" else True
        ticks = {"tickvals": [start, *sweep.level], "ticktext": ["clean", *sweep.written]}
        drawn.update_xaxes(title=axis, autorange=order, **ticks, row=row, col=col)
        drawn.update_yaxes(title=panels[name], rangemode="tozero", row=row, col=1)
    subject = f"{label} from clean audio to each curve's hardest level. Bars are 95 % intervals."
    if not curve and (others := _on_no_curve(run)):
        lacking = f"Not shown, for lying on no curve: {'; '.join(others)}."
        subject += f" {lacking}"
        drawn.update_layout(title={"text": html.escape(lacking), "font_size": 13})
    drawn.update_layout(height=120 + 320 * rows)
    return _captioned(drawn, run, subject, list(panels), styles)


def det(
    run: Deployments, condition: str = "clean", systems: Sequence[str] | None = None
) -> go.Figure:
    drawn = go.Figure()
    among(condition, list(run.conditions.index), "condition")
    for system, style in (styles := _styles(run, systems)).items():
        row = run.rows(tables.DETAILS, system=system, condition=condition).iloc[0]
        x, y = ndtri(np.clip([row.det_false_accept, row.det_miss], 1e-6, 1 - 1e-6))
        drawn.add_scatter(x=x, y=y, mode="lines", **style)
    scale = {"tickvals": ndtri(np.array(DET_TICKS_PCT) / 100), "ticktext": DET_TICKS_PCT}
    scale |= {"range": ndtri([0.0005, 0.85]), "zeroline": False}
    drawn.update_xaxes(title="False accepts (%)", **scale).update_yaxes(title="Misses (%)", **scale)
    drawn.update_layout(title=html.escape(label := run.condition(condition)), showlegend=True)
    return _captioned(drawn, run, f"DET curves for {label}.", [], styles)


def differences(run: Deployments, system: str | None = None, other: str | None = None) -> go.Figure:
    every = list(run.systems.index)
    system = among(system or next(name for name in every if name != other), every, "system")
    rest = [name for name in every if name != system]
    other = among(other or rest[0], rest, "other system")
    rows = run.between(tables.COMPARISONS, system, other)
    name = run.info["study"]["rank_by"]
    beside = [each for each in with_counterpart(name) if each != name]
    drawn = make_subplots(1, 1 + len(beside), shared_yaxes=True)
    labels = [html.escape(run.condition(condition)) for condition in rows.condition]
    dots: dict[str, Any] = {"y": labels, "mode": "markers", "row": 1}
    symbols = np.where(rows.significant, "circle", "circle-open")
    shown = {"marker_symbol": symbols, "error_x": _error_bars(rows, "difference")}
    drawn.add_scatter(x=list(rows.difference), **shown, **dots, showlegend=False, col=1)
    pair = f"{run.system(system)} minus {run.system(other)}"
    title = f"{_axis_title(run, name)}: {html.escape(pair, quote=False)}"
    drawn.update_xaxes(title=title + f"<br>{_deployment(run)}" * run.degrades, col=1)
    for error, (own, style) in product(beside, _styles(run, [system, other]).items()):
        cells = run.rows(tables.METRICS, system=own).set_index("condition").loc[rows.condition]
        drawn.add_scatter(x=cells[error], error_x=_error_bars(cells, error), **style, **dots, col=2)
        drawn.update_xaxes(title=_axis_title(run, error), col=2)
    drawn.update_yaxes(autorange="reversed").add_vline(0, line_width=1)
    subject = (
        f"The paired difference in {METRICS.load(name).label}: {pair}. Bars are 95 % intervals "
        "that hold for all conditions at once, and filled markers are significant."
    )
    return _captioned(drawn, run, subject, [name], [system, other])


def _picture(points: pd.DataFrame, kind: str, condition: str | None) -> pd.DataFrame:
    """The points that were projected together. A `view` is a kind of picture, and then a number."""
    kinds = points.view.str.split().str[0]
    points = points[kinds == among(kind, list(kinds.unique()), "picture")]
    if condition:
        among(condition, list(points.condition.unique()), "such picture of the condition")
    chosen = points[points.condition == condition] if condition else points
    return points[points.view == chosen.view.iloc[0]]


def tsne(
    run: Deployments,
    model: str | None = None,
    colour: str = "condition",
    condition: str | None = None,
    picture: str = "speakers",
) -> go.Figure:
    drawn = go.Figure()
    points = with_treatment(run.rows(tables.PROJECTIONS))
    model = among(model or points.model.iloc[0], list(points.model.unique()), "embeddings of")
    points = _picture(points[points.model == model], picture, condition)
    stages = {name: f", {run.treatments().get(name, name)}" for name in set(points.treatment)}
    stage = points.condition.map(run.condition) + points.treatment.map(stages | {"none": ""})
    by = among(colour, ["condition", "speaker", "language", "gender"], "colouring by")
    for name, own in points.groupby(stage if by == "condition" else by, sort=False):
        text = [html.escape(clip) for clip in own.id]
        drawn.add_scatter(x=own.x, y=own.y, mode="markers", name=html.escape(str(name)), text=text)
    if picture == "neighbourhood":  # It is stored from its centre outwards.
        centre = points[points.id == points.id.iloc[0]]
        ring = {"symbol": "circle-open", "size": 18, "color": "grey"}
        name = "the clip whose neighbours these are"
        drawn.add_scatter(x=centre.x, y=centre.y, mode="markers", marker=ring, name=name)
    drawn.update_xaxes(visible=False).update_yaxes(visible=False)
    label, heard = run.info["models"][model]["label"], run.condition(points.condition.iloc[-1])
    drawn.update_layout(title=html.escape(title := f"t-SNE of {label}: {heard}"))
    marked = any("(best case)" in trace.name for trace in drawn.data)
    return drawn.update_layout(meta={"caption": f"{title}." + f" {BEST_CASE_NOTE}" * marked})


_FIGURES: dict[str, tuple[Callable[..., go.Figure], Table]] = {
    "curves": (curves, tables.SWEEPS),
    "det": (det, tables.DETAILS),
    "differences": (differences, tables.COMPARISONS),
    "tsne": (tsne, tables.PROJECTIONS),
}
"""What draws each figure, and the table that it needs."""


def make_figure(folder: RunFolder, name: str, choices: Mapping[str, Any]) -> go.Figure:
    draw, needed = _FIGURES[among(name.lower().replace("-", ""), _FIGURES, "figure")]
    known = list(inspect.signature(draw).parameters)[1:]
    for choice in choices.keys() - set(known):
        raise UserError(f"The figure '{name}' takes no `{choice}`.{suggest(choice, known)}")
    if needed not in (run := stored_tables(folder, needed)).frames:
        remedy = " A curve needs several levels, as in noise:pink@20,10." * (draw is curves)
        raise UserError(f"This run has no {needed.name} to draw.{remedy}")
    return draw(run, **choices).update_layout(template="plotly_white", colorway=COLOURS)
