"use strict";

const METRICS = [
  ...Object.entries(DATA.metrics).map(([key, { label, unit }]) => ({ key, label: unit ? `${label} (${unit})` : label, table: "metrics" })),
  { key: "top1_pct", label: "Top-1 identification (%)", table: "identification" },
  { key: "macro_f1", label: "Identification macro F1", table: "identification" },
].filter(({ key, table }) => key in (DATA.tables[table] ?? {}));

/** The same trials on clean audio. */
const baselineOf = (condition) => condition.selection || "clean";

/** [value, low, high]. Only the EER has a paired interval for its change from clean. */
function curveFigure({ metric, added }, system, condition) {
  const row = cell(metric.table, system.system, condition.condition);
  if (!added) return bounded(row, metric.key);
  if (metric.key === "eer_pct") return bounded(row, "added_eer_pct");
  const clean = cell(metric.table, system.system, baselineOf(condition));
  return [row?.[metric.key] == null || !clean ? null : row[metric.key] - clean[metric.key], null, null];
}

function curveTraces(style, system, conditions, opacity) {
  const { color, dash, symbol } = look(system);
  const points = conditions.map((each) => [each, ...curveFigure(style, system, each)]).filter((p) => p[1] != null);
  const x = points.map(([condition]) => condition.level);
  const line = {
    name: plain(system.system),
    mode: "lines+markers",
    x,
    y: points.map(([, value]) => value),
    line: { color, dash, width: 2 },
    marker: { symbol, size: 7 },
    text: points.map(([{ condition }, value, ...ends]) => `${plain(system.system)}<br>${plain(condition)}: ${fixed(value)} ${range(...ends)}`),
  };
  if (!style.bands || points.some(([, , low]) => low == null)) return [line];
  const floor = (value) => (style.log ? Math.max(value, 0.01) : value);
  const band = {
    x: [...x, ...[...x].reverse()],
    y: [...points.map(([, , , high]) => floor(high)), ...points.map(([, , low]) => floor(low)).reverse()],
    mode: "lines", fill: "toself", fillcolor: color, opacity, line: { width: 0 }, hoverinfo: "skip", showlegend: false,
  };
  return [band, line];
}

function curveCard(style, systems, conditions) {
  const { curve, axis, unit } = conditions[0];
  const levels = conditions.map((condition) => condition.level);
  const step = (levels.at(-1) - levels[0]) / 12;
  const plainSystems = style.added ? [] : systems.filter((system) => system.denoiser === "none");
  const cleanLevels = plainSystems.flatMap((system) => {
    const value = cell(style.metric.table, system.system, baselineOf(conditions[0]))?.[style.metric.key];
    const { color, symbol } = look(system);
    return value == null ? [] : [{
      x: [levels[0] - 2 * step, levels.at(-1) + step], y: [value, value], mode: "lines+markers", showlegend: false,
      line: { color, width: 0.7 }, marker: { symbol: `${symbol}-open`, size: [7, 0] }, opacity: 0.8,
      text: `${plain(system.system)}<br>clean: ${fixed(value)}`,
    }];
  });
  const traces = systems.flatMap((system) => curveTraces(style, system, conditions, Math.min(0.16, 0.6 / systems.length)));
  const clean = cleanLevels.length ? [[levels[0] - 2 * step, "clean"]] : [];
  const ticks = [...clean, ...conditions.map((condition) => [condition.level, plain(condition.written.replace("..", " to "))])];
  const layout = {
    xaxis: {
      title: { text: `${plain(axis)}${unit && ` (${plain(unit)})`}, harder →` },
      range: [levels[0] - (clean.length ? 2.6 : 0.5) * step, levels.at(-1) + 0.5 * step],
      tickvals: ticks.map(([value]) => value), ticktext: ticks.map(([, text]) => text), zeroline: false,
    },
    yaxis: { title: { text: style.title }, type: style.log ? "log" : "linear", rangemode: "tozero" },
  };
  const bandsFirst = [...traces.filter((trace) => trace.fill), ...cleanLevels, ...traces.filter((trace) => !trace.fill)];
  return plotCard(curve, bandsFirst, layout, { caption: conditions[0].note });
}

VIEWS.push({
  id: "curves",
  title: "Curves",
  available: () => CONDITIONS.length > 1,
  render(systems, conditions) {
    const key = chosen("metric", distinct(METRICS, "key"));
    const metric = METRICS.find((each) => each.key === key);
    const added = isOn("added", false);
    const title = added ? `Change in ${metric.label.replace("(%)", "(points)")}` : metric.label;
    const style = { metric, added, title, log: isOn("log", false) && !added, bands: isOn("bands", true) };
    const swept = rowsOf("sweeps").flatMap((point) => where(conditions, { condition: point.condition }).map((row) => ({ ...row, ...point })));
    const groups = [...groupBy(swept, "curve").values()];
    const curves = groups.filter((group) => distinct(group, "level").length > 1).map(mildestFirst);
    const others = conditions.filter((condition) => !curves.some((curve) => where(curve, { condition: condition.condition }).length));
    const points = rowsOf("breaking_points").filter((row) => curves.some((curve) => curve[0].curve === row.curve));
    const breaking = { label: "Level", number: true, value: breakingLevel, parts: (row) => bounded(row, "level"), text: breakingText };
    return [
      controls(
        select("Metric", "metric", distinct(METRICS, "key"), key, new Map(METRICS.map((m) => [m.key, m.label]))),
        toggle("Change from clean", "added", added),
        !added && toggle("Log scale", "log", style.log),
        toggle("Interval bands", "bands", style.bands),
      ),
      curves.length > 0 && legend(systems),
      grid(curves.map((curve) => curveCard(style, systems, curve))),
      others.length > 1 &&
        systemDots("Single conditions", distinct(others, "condition"), distinctUnder(others, systems), (s, at) => curveFigure(style, s, others[at]), title),
      tableCard("Breaking points", [systemColumn(), textColumn("Curve", "curve"), breaking, textColumn("Unit", "unit")], filtered(points), {
        caption: `The level at which the EER first reaches ${RUN.study.breaking_eer} %, read between measured levels and never beyond them.`,
      }),
    ];
  },
});
