"use strict";

const DET_TICKS = [0.1, 0.5, 2, 5, 10, 20, 40, 60, 80];

/** The inverse normal CDF by Tukey's lambda distribution, which is close enough for an axis. */
const probit = (p) => 4.91 * (p ** 0.14 - (1 - p) ** 0.14);

function detCard(system, systems, condition) {
  const trace = (each, name, line) => {
    const found = cell("details", each.system, name);
    if (!found) return [];
    const pairs = found.det_miss.map((miss, at) => [found.det_false_accept[at], miss]);
    return [{
      name: plain(`${each.system}, ${name}`), mode: "lines", line,
      x: pairs.map(([accepted]) => probit(accepted)),
      y: pairs.map(([, miss]) => probit(miss)),
      text: pairs.map(([a, m]) => `${plain(each.system)}, ${plain(name)}<br>${fixed(100 * a)} % false accepts, ${fixed(100 * m)} % misses`),
    }];
  };
  const axis = (text) => ({
    title: { text }, range: [probit(0.0005), probit(0.85)], zeroline: false,
    tickvals: DET_TICKS.map((value) => probit(value / 100)), ticktext: DET_TICKS.map(String),
  });
  const diagonal = { x: [-4, 2], y: [-4, 2], mode: "lines", line: { color: themed("--line"), width: 1 }, hoverinfo: "skip", showlegend: false };
  const traces = [
    diagonal,
    ...(condition === "clean" ? [] : trace(system, "clean", { color: themed("--muted"), width: 1.5, dash: "dot" })),
    ...systems.flatMap((each) => trace(each, condition, { color: look(each).color, dash: look(each).dash, width: each === system ? 3.5 : 1 })),
  ];
  const layout = { height: 400, xaxis: axis("False accepts (%)"), yaxis: axis("Misses (%)") };
  const caption = "The chosen system is bold, and dotted grey on clean audio. The EER lies on the diagonal.";
  return plotCard("DET curves", traces, layout, { caption });
}

function histogramCard(row, ladder) {
  const found = cell("details", row.system, row.condition);
  const width = (found.highest - found.lowest) / found.targets.length;
  const bars = (name, counts, total, color) => ({
    type: "bar", name, width, marker: { color }, opacity: 0.65, textposition: "none",
    x: counts.map((_, at) => found.lowest + (at + 0.5) * width),
    y: counts.map((size) => size / total / width),
    text: counts.map((size) => `${count(size)} ${name}`),
  });
  // One axis for the whole ladder, so that the scores can be seen drifting past the threshold.
  const every = present(ladder.map((name) => cell("details", row.system, name)));
  const ends = [...every.flatMap((each) => [each.lowest, each.highest]), row.threshold];
  const layout = {
    height: 376,
    barmode: "overlay",
    xaxis: { title: { text: "Score" }, range: [Math.min(...ends), Math.max(...ends)], zeroline: false },
    yaxis: { title: { text: "Density" } },
    shapes: [{ type: "line", x0: row.threshold, x1: row.threshold, yref: "paper", y0: 0, y1: 1, line: { color: themed("--text"), dash: "dash", width: 1.5 } }],
  };
  const traces = [bars("non-targets", found.nontargets, row.n_nontarget, COLOURS[4]), bars("targets", found.targets, row.n_target, COLOURS[0])];
  return plotCard("Scores", traces, layout, {
    caption: `The dashed threshold was fixed on ${row.threshold_from}. Trials to its right are accepted.`,
    key: colourKey([["non-targets", COLOURS[4], "■"], ["targets", COLOURS[0], "■"]]),
  });
}

function drawnText(steps) {
  const entry = ([key, value]) => `${key} ${typeof value === "number" ? Number(value.toFixed(2)) : value}`.replaceAll("|", ", ");
  const shownEntries = (step) => Object.entries(step).filter(([key]) => !/^(step|wanted_.*|offset_s)$/.test(key));
  return steps.flatMap(shownEntries).map(entry).join("; ");
}

function detailCards(system, systems, condition, ladder) {
  const row = cell("metrics", system.system, condition);
  const named = { system: system.system, condition };
  const trials = cell("details", system.system, condition).worst.map((trial) => ({
    ...trial, kind: trial.target ? "lowest target" : "highest non-target", applied: drawnText(trial.drawn),
  }));
  return [
    tableCard(`${system.system} under ${condition}`, [
      figureColumn("EER %", "eer_pct"), figureColumn("minDCF", "min_dcf", 3),
      figureColumn("Misses %", "miss_pct", 1), figureColumn("False accepts %", "false_accept_pct", 1),
      figureColumn("Actual DCF", "act_dcf"), figureColumn("Cllr", "cllr"), figureColumn("minCllr", "min_cllr"),
      countColumn("Targets", "n_target"), countColumn("Non-targets", "n_nontarget"), countColumn("Failed", "n_failed"),
    ], [row], { caption: row.note }),
    grid(detCard(system, systems, condition), histogramCard(row, ladder)),
    systems.length > 1 && legend(systems),
    tableCard("Worst trials", [
      textColumn("Kind", "kind"), textColumn("Enrolment", "enrol"), textColumn("Test clip", "test"),
      { ...numberColumn("Score", "score"), text: (trial) => (trial.score == null ? "failed" : fixed(trial.score, 3)) },
      textColumn("Drawn for the test clip", "applied", { wrap: true }),
    ], trials),
    tableCard("Worst speakers", [
      textColumn("Speaker", "speaker"),
      countColumn("Misses", "misses"), countColumn("Target trials", "n_target"), numberColumn("Misses %", "miss_pct", 1),
      countColumn("False accepts", "false_accepts"), countColumn("Non-target trials", "n_nontarget"), numberColumn("False accepts %", "false_accept_pct", 1),
    ], where(rowsOf("speakers"), named), { caption: "At the fixed threshold. All speakers are in speakers.csv." }),
    tableCard("Clips on which the model failed", [textColumn("Clip", "id"), textColumn("Reason", "reason", { wrap: true })],
      where(rowsOf("failures"), { model: system.model, condition, data: "test" }), { caption: "All of them are in failures.csv." }),
  ];
}

VIEWS.push({
  id: "detail",
  title: "Detail",
  render(systems, allConditions) {
    const system = systemNamed(chosen("system", distinct(systems, "system")));
    const conditions = allConditions.filter(({ condition }) => cell("metrics", system.system, condition));
    const names = distinct(conditions, "condition");
    const condition = chosen("condition", names, names[1] ?? names[0]);
    const curve = conditions[names.indexOf(condition)].curve || (condition === "clean" && conditions.find((c) => c.curve)?.curve);
    const ladder = curve ? ["clean", ...distinct(mildestFirst(where(conditions, { curve })), "condition")] : [condition];
    const body = el("div", { class: "stack" }, detailCards(system, systems, condition, ladder));
    // Only the body is redrawn while the slider moves, or the drag would be cut short.
    const oninput = (event) => {
      const next = ladder[event.target.value];
      history.replaceState(null, "", link({ condition: next }));
      document.getElementById("choose-condition").value = next;
      for (const tab of document.querySelectorAll("nav a")) tab.href = link({ view: tab.id.replace("tab-", "") });
      event.target.setAttribute("aria-valuetext", next);
      refill(body, detailCards(system, systems, next, ladder));
      drawPlots();
    };
    const slider = el("input", { type: "range", id: "severity", min: 0, max: ladder.length - 1, value: ladder.indexOf(condition), oninput });
    return [
      controls(
        select("System", "system", distinct(systems, "system"), system.system),
        select("Condition", "condition", names, condition),
        curve && el("label", {}, `Severity of ${curve}`, slider),
      ),
      body,
    ];
  },
});
