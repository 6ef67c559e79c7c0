"use strict";
// The identification and scenario cards of the Shifts view.

function confusionCard(system, condition) {
  const cells = where(rowsOf("confusion"), { system, condition });
  if (!cells.length) return null;
  const speakers = distinct(cells, "speaker").sort();
  const named = [...speakers, ...distinct(cells, "named").filter((name) => !speakers.includes(name))];
  const z = speakers.map(() => named.map(() => 0));
  for (const row of cells) z[speakers.indexOf(row.speaker)][named.indexOf(row.named)] = row.n;
  const label = (name) => plain(name || "(failed)");
  const text = z.map((line, row) => line.map((n, at) => `${label(speakers[row])} taken for ${label(named[at])}: ${n}`));
  const axis = (title, names) => {
    const tickvals = names.map((_, at) => at).filter((at) => at % Math.ceil(names.length / (innerWidth < 700 ? 14 : 40)) === 0);
    return { title: { text: title }, tickvals, ticktext: tickvals.map((at) => label(names[at])), tickfont: { size: 9 }, showgrid: false, zeroline: false };
  };
  const trace = { type: "heatmap", z, text, colorscale: [[0, themed("--page")], [1, themed("--accent")]], colorbar: { thickness: 10 }, xgap: 1, ygap: 1 };
  const layout = { height: 600, xaxis: axis("Named speaker", named), yaxis: { ...axis("True speaker", speakers), autorange: "reversed" } };
  return plotCard("Confusion matrix", [trace], layout, { caption: `Test clips of ${system}. Condition: ${condition}.` });
}

function scenarioCards(system, systems, condition) {
  const all = where(rowsOf("scenarios"), { condition }).map((row) => ({
    ...row, label: row.tested === "all clips" ? row.scenario : `${row.scenario} (${row.tested})`,
  }));
  if (!all.length) return null;
  const labels = distinct(all.filter((row) => row.change_pct != null), "label");
  const figure = (each, at) => bounded(where(all, { system: each.system, label: labels[at] })[0], "change_pct");
  return [
    labels.length > 0 && systemDots("Scenarios", labels, systems, figure, "Change in top-1 (points)", {
      caption: `Condition: ${condition}. Each changes what is enrolled, and is set against its reference on the same test clips.`,
    }),
    tableCard(`Scenarios of ${system}`, [
      textColumn("Scenario", "label"), figureColumn("Top-1 %", "top1_pct", 1), figureColumn("Reference %", "reference_top1_pct", 1),
      figureColumn("Change", "change_pct", 1), countColumn("Speakers", "n_speakers"), countColumn("Clips", "n_tests"), countColumn("Correct", "n_correct"),
    ], where(all, { system })),
  ];
}

function identificationCards(system, systems, condition) {
  const rows = filtered(where(rowsOf("identification"), { condition })).sort((a, b) => b.macro_f1 - a.macro_f1);
  const tied = { label: "Tied with the best", value: (row) => (row.tied_with_best == null ? "" : row.tied_with_best ? "yes" : "no") };
  return [
    tableCard("Identification", [
      systemColumn(), figureColumn("Top-1 %", "top1_pct", 1), figureColumn("Top-3 %", "top3_pct", 1), figureColumn("Top-5 %", "top5_pct", 1),
      figureColumn("Macro F1", "macro_f1"), tied, figureColumn("Open-set EER %", "open_set_eer_pct", 1),
      figureColumn("Identified at 10 % false alarms", "identified_at_10_pct", 1),
    ], rows, { caption: `Condition: ${condition}. In the open set, some speakers are tested but never enrolled. Ties are by Student's t test over folds.` }),
    tableCard(`Decision rules of ${system}`, [
      textColumn("Rule", "rule"), textColumn("Ranking", "ranking"), figureColumn("Correct %", "correct_pct", 1),
      figureColumn("Wrong %", "wrong_pct", 1), figureColumn("Inconclusive %", "inconclusive_pct", 1),
    ], where(rowsOf("decisions"), { system, condition }), { caption: "Inconclusive: at or under the threshold, or the two rules name different speakers." }),
    scenarioCards(system, systems, condition),
    confusionCard(system, condition),
  ];
}
