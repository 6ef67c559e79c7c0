"use strict";

const PICTURES = new Map([["speakers", "A sample of each speaker"], ["neighbourhood", "One noisy clip's neighbourhood"]]);
const EVERYONE = "(all)";

const stageOf = (point) => (point.denoiser === "none" ? point.condition : `${point.condition}, ${point.denoiser}`);

function shapeOf(point) {
  if (point.condition === "clean") return "circle";
  return point.denoiser === "none" ? "x-thin-open" : "diamond-open";
}

/** A line from each clean point to its noisy one, and on to the denoised ones. */
function trails(points) {
  const path = [...groupBy(points, "id").values()].flatMap((versions) =>
    versions.flatMap((point) => {
      if (point.condition === "clean") return [];
      const before = point.denoiser === "none" ? "clean" : point.condition;
      const [from] = where(versions, { condition: before, denoiser: "none" });
      return from ? [from, point, { x: null, y: null }] : [];
    }),
  );
  return {
    mode: "lines", x: path.map((p) => p.x), y: path.map((p) => p.y),
    line: { color: "rgba(128,140,160,0.4)", width: 0.7 }, hoverinfo: "skip", showlegend: false,
  };
}

function projectionCard(model, points, { colouring, values, speaker, lines }) {
  const isFocus = (point) => speaker === EVERYONE || point.speaker === speaker;
  const traces = [...groupBy(points, colouring)].map(([value, members]) => ({
    name: plain(value || "unknown"), mode: "markers", x: members.map((p) => p.x), y: members.map((p) => p.y),
    marker: {
      color: nth(COLOURS, values.indexOf(value)), size: 7, symbol: members.map(shapeOf),
      line: { width: members.map((p) => (p.condition === "clean" ? 0 : 1.5)) },
      opacity: members.map((p) => (isFocus(p) ? 0.9 : 0.08)),
    },
    text: members.map((p) => [p.id, `speaker ${p.speaker}`, p.stage].map(plain).join("<br>")),
  }));
  const all = where(rowsOf("projections"), { model, view: points[0].view });
  const caption = `${all.length} vectors of ${distinct(all, "id").length} clips in one projection; perplexity ${all[0].perplexity}, seed ${RUN.study.seed}.`;
  const bare = { showticklabels: false, showgrid: false, zeroline: false };
  const layout = { height: 460, xaxis: bare, yaxis: bare };
  return plotCard(model, lines ? [trails(points.filter(isFocus)), ...traces] : traces, layout, { caption });
}

VIEWS.push({
  id: "embeddings",
  title: "Embeddings",
  available: () => has("projections"),
  render(systems) {
    const denoisers = new Set(systems.map((system) => system.denoiser.split(",")[0]));
    const wanted = (row) => row.denoiser === "none" || denoisers.has(row.denoiser.split(":")[0]);
    const every = filtered(rowsOf("projections")).filter(wanted);
    if (!every.length) return null;
    const picture = chosen("picture", distinct(every, "view"));
    const points = where(every, { view: picture }).map((point) => ({ ...point, stage: stageOf(point) }));
    const colourings = ["stage", "speaker", "language", "gender"].filter((key) => distinct(points, key).length > 1);
    const colouring = chosen("colour", colourings, colourings[0] ?? "stage");
    const speakers = [EVERYONE, ...distinct(points, "speaker").sort()];
    const style = { colouring, values: distinct(points, colouring), speaker: chosen("speaker", speakers), lines: isOn("trails", false) };
    const key = style.values.map((value, at) => [value || "unknown", nth(COLOURS, at)]);
    return [
      controls(
        select("Picture", "picture", distinct(every, "view"), picture, PICTURES),
        select("Colour by", "colour", colourings, colouring, new Map([["stage", "condition"]])),
        select("Isolate a speaker", "speaker", speakers, style.speaker),
        toggle("Trails", "trails", style.lines),
      ),
      key.length <= COLOURS.length ? colourKey(key) : note("Colours repeat here; point at a vector to see whose it is."),
      note("t-SNE. ● clean, × degraded, ◇ denoised. Nearby points are alike; distances between clusters, and their sizes, mean little."),
      grid([...groupBy(points, "model")].map(([model, own]) => projectionCard(model, own, style))),
      tableCard("How separable is clean from degraded?", [
        textColumn("Model", "model"), textColumn("Condition", "condition"), textColumn("Denoiser", "denoiser"),
        figureColumn("Neighbours of the same kind %", "separability_pct", 1),
      ], filtered(rowsOf("separability")).filter(wanted), {
        caption: "Measured in the original space, on each vector's ten nearest from other speakers. 50 % is mingled; 100 % is two clouds.",
      }),
    ];
  },
});
