"use strict";
// Plotly figures: the theme, each system's look, and export.

// Okabe and Ito's colours, then some of Paul Tol's: all tell apart under colour blindness.
const COLOURS = [
  "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
  "#8c6bd6", "#999933", "#aa4499", "#44aa99", "#a6761d", "#888888",
];
const DASHES = ["8px,4px", "2px,3px", "9px,3px,2px,3px", "14px,5px", "4px,6px", "9px,3px,2px,3px,2px,3px"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "x", "star", "triangle-down"];
const GLYPHS = ["●", "■", "◆", "▲", "✚", "✖", "★", "▼"];
const nth = (list, at) => list[at % list.length];

/** Plotly reads a subset of HTML in every label. */
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** Colour tells the model, dashes the denoiser and the marker the back end, whatever is filtered. */
function look(system) {
  const place = (describe, among = SYSTEMS) => [...new Set(among.map(describe))].indexOf(describe(system));
  const denoised = SYSTEMS.filter((each) => each.denoiser !== "none");
  const scorer = place((each) => `${each.backend} ${each.norm}`);
  return {
    color: nth(COLOURS, place((each) => each.model)),
    dash: system.denoiser === "none" ? "solid" : nth(DASHES, place((e) => `${e.denoiser} ${e.regime}`, denoised)),
    symbol: nth(SYMBOLS, scorer),
    glyph: nth(GLYPHS, scorer),
  };
}

function swatch(system) {
  const { color, dash, glyph } = look(system);
  const pattern = dash === "solid" ? null : dash;
  const line = el("line", { x1: 0, x2: 30, y1: 5, y2: 5, stroke: color, "stroke-width": 2.5, "stroke-dasharray": pattern });
  const sample = el("svg", { width: 30, height: 10 }, line);
  return el("span", { "aria-hidden": "true", style: `color: ${color}` }, glyph, sample);
}

function legend(systems) {
  return el("div", { class: "legend" }, systems.map((system) => el("span", {}, swatch(system), system.system)));
}

/** Labels for a category axis: broken at a `+` where the screen is narrow. */
function categoryAxis(names) {
  const ticktext = names.map((name) => (innerWidth < 700 ? plain(name).replaceAll("+", "<br>+") : plain(name)));
  return { tickvals: names.map((_, at) => at), ticktext, range: [names.length - 0.5, -0.5], zeroline: false, showgrid: false };
}

/**
 * Figures with their intervals, a row for each name. A series has a `name`, a `style`, and a
 * function `figure` that gives [value, low, high] for a row. `exclusive` series never share a row.
 */
function dotPlot(title, names, series, axisTitle, options = {}) {
  const lanes = options.exclusive ? 1 : series.length;
  const traces = series.map(({ name, style, figure }, place) => {
    const points = names.map((_, at) => [at, ...figure(at)]).filter((point) => point[1] != null);
    const shift = lanes > 1 ? 0.7 * ((place + 0.5) / lanes - 0.5) : 0;
    const open = style.dash && style.dash !== "solid" ? "-open" : "";
    return {
      name: plain(name),
      mode: "markers",
      y: points.map(([at]) => at + shift),
      x: points.map(([, value]) => value),
      marker: { color: style.color, symbol: (style.symbol ?? "circle") + open, size: 8 },
      error_x: {
        array: points.map(([, value, , high]) => (high ?? value) - value),
        arrayminus: points.map(([, value, low]) => value - (low ?? value)),
        color: style.color, thickness: 1.3, width: 0,
      },
      text: points.map(([at, value, ...ends]) => `${plain(name)}<br>${plain(names[at])}: ${fixed(value)} ${range(...ends)}`),
    };
  });
  const stripes = names.flatMap((_, at) => (at % 2 ? [] : [{
    type: "rect", xref: "paper", x0: 0, x1: 1, y0: at - 0.5, y1: at + 0.5,
    fillcolor: "rgba(128,140,160,0.09)", line: { width: 0 }, layer: "below",
  }]));
  const rowHeight = Math.max(innerWidth < 700 ? 46 : 26, 8 * lanes + 8);
  const layout = {
    height: 70 + names.length * rowHeight,
    xaxis: { title: { text: axisTitle }, rangemode: "tozero" },
    yaxis: categoryAxis(names),
    shapes: stripes,
  };
  const key = series.length > 1 && (options.key ?? colourKey(series.map(({ name, style }) => [name, style.color])));
  return plotCard(title, traces, layout, { ...options, key });
}

/** On clean audio a denoiser is not applied, so its system would only repeat its twin. */
function distinctUnder(conditions, systems) {
  const plainOnes = systems.filter(({ denoiser }) => denoiser === "none");
  const clean = conditions.every(({ condition, selection }) => condition === (selection || "clean"));
  return clean && plainOnes.length ? plainOnes : systems;
}

function systemDots(title, names, systems, figure, axisTitle, options = {}) {
  const series = systems.map((system) => ({
    name: system.system, style: look(system), figure: (at) => figure(system, at),
  }));
  const order = systems.some(({ denoiser }) => denoiser !== "none") && "Each row is in the legend's order; open markers are denoised.";
  const caption = present([options.caption, order]).join(" ");
  return dotPlot(title, names, series, axisTitle, { key: legend(systems), caption });
}

function colourKey(entries) {
  const item = ([name, color, glyph = "●"]) => el("span", {}, el("span", { style: `color: ${color}` }, `${glyph} `), name);
  return el("div", { class: "legend" }, entries.map(item));
}

const waiting = [];

/** A card with a figure. It is drawn by `drawPlots`, once it has its place on the page. */
function plotCard(title, data, settings, { caption, key } = {}) {
  const axis = (own) => ({
    gridcolor: themed("--line"), zerolinecolor: themed("--muted"), linecolor: themed("--line"), automargin: true,
    ...own, title: { ...own.title, standoff: 10 },
  });
  const layout = {
    height: 330,
    margin: { l: 10, r: 14, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12, color: themed("--text") },
    paper_bgcolor: themed("--card"),
    plot_bgcolor: themed("--card"),
    showlegend: false,
    hovermode: "closest",
    ...settings,
    xaxis: axis(settings.xaxis),
    yaxis: axis(settings.yaxis),
  };
  const traces = data.map((trace) => ({ type: "scatter", hoverinfo: "text", ...trace }));
  const holder = el("div", { class: "plot", role: "img", "aria-label": title, style: `height: ${layout.height}px` });
  waiting.push([holder, traces, layout]);
  const saver = (format) => async () => {
    const alone = { ...layout, showlegend: true, title: { text: plain(title) }, margin: { l: 20, r: 20, t: 50, b: 20 } };
    const size = { format, width: 1000, height: Math.max(520, layout.height + 50), scale: format === "png" ? 2 : 1 };
    download(title, format, await Plotly.toImage({ data: traces, layout: alone }, size));
  };
  return card(title, { SVG: saver("svg"), PNG: saver("png") }, note(caption), key, holder);
}

/** One figure at a time, so that the page answers while a long view is still being drawn. */
async function drawPlots() {
  for (const [holder, traces, layout] of waiting.splice(0)) {
    if (!holder.isConnected) continue;
    await Plotly.newPlot(holder, traces, layout, { responsive: true, displayModeBar: false });
    await new Promise((resume) => setTimeout(resume));
  }
}

/** Replace an element's content, and release the figures that were in it. */
function refill(parent, ...children) {
  for (const old of parent.querySelectorAll(".js-plotly-plot")) Plotly.purge(old);
  parent.replaceChildren(...present(children));
}
