"use strict";

function verdictColumn(one, other) {
  const value = (row) => {
    if (!row.significant) return "no significant difference";
    return `${row.difference < 0 ? one : other} is better`;
  };
  return { label: "Verdict", value };
}

function pairCards(one, other) {
  const rows = filtered(between("comparisons", one, other).map(({ system, ...row }) => row)).map((row) => ({
    ...row,
    ours: cell("metrics", one, row.condition).eer_pct,
    theirs: cell("metrics", other, row.condition).eer_pct,
  }));
  const kind = (name, color, test) => ({
    name, style: { color }, figure: (at) => (test(rows[at]) ? bounded(rows[at], "difference") : [null]),
  });
  const kinds = [
    kind(`${one} is better`, COLOURS[0], (row) => row.significant && row.difference < 0),
    kind("no significant difference", "#888888", (row) => !row.significant),
    kind(`${other} is better`, COLOURS[1], (row) => row.significant && row.difference > 0),
  ];
  return [
    dotPlot("Paired difference in EER", distinct(rows, "condition"), kinds, "A minus B (points)", {
      exclusive: true,
      caption: "Both systems are judged on the same resamples of the speakers. The intervals hold for all conditions at once.",
    }),
    tableCard("Which is more robust?", [
      textColumn("Meaning", "meaning"), numberColumn("A", "value"), numberColumn("B", "other_value"),
      figureColumn("A minus B", "difference"), verdictColumn(one, other),
    ], between("robustness", one, other), { caption: "The three meanings can disagree. Each is averaged over all stress in the run." }),
    tableCard("Gap in SNR", [
      textColumn("Curve", "curve"), numberColumn("At an EER of (%)", "at_eer_pct", 1), figureColumn("More noise that A takes (dB)", "gap_db", 1),
    ], between("snr_gaps", one, other)),
    tableCard("Differences by condition", [
      textColumn("Condition", "condition"), numberColumn("A (EER %)", "ours"), numberColumn("B (EER %)", "theirs"),
      figureColumn("A minus B", "difference"), pColumn("p", "p_value"), verdictColumn(one, other),
    ], rows, { caption: "The p-values are corrected over the conditions." }),
  ];
}

function denoisingCards(systems, conditions) {
  const denoised = systems.filter((system) => system.denoiser !== "none");
  const measured = filtered(rowsOf("metrics")).filter((row) => row.clean_cost_pct != null);
  const names = distinct(conditions, "condition").filter((name) => measured.some((row) => row.condition === name));
  if (!denoised.length || !names.length) return null;
  const worst = measured.reduce((a, b) => (b.eer_pct > a.eer_pct ? b : a)).condition;
  const condition = chosen("condition", names, worst);
  const rows = where(measured, { condition }).map((row) => {
    const [twin] = where(SYSTEMS, { model: row.model, backend: row.backend, norm: row.norm, denoiser: "none" });
    const [change] = where(between("comparisons", row.system, twin.system), { condition });
    return { ...change, ...row, twin_eer_pct: cell("metrics", twin.system, condition).eer_pct };
  });
  const series = [
    { name: `under ${condition}`, style: { color: COLOURS[0] }, figure: (at) => bounded(rows[at], "difference") },
    { name: "on clean audio", style: { color: COLOURS[4] }, figure: (at) => bounded(rows[at], "clean_cost_pct") },
  ];
  return [
    controls(select("Denoising under", "condition", names, condition)),
    dotPlot("Denoising: gain and cost", distinct(rows, "system"), series, "Change in EER (points)", {
      caption: "Against the same system without its denoiser. Left of zero is a gain. The cost arises when audio that was clean is denoised too.",
    }),
    tableCard("Denoising in figures", [
      systemColumn(), numberColumn("Without (EER %)", "twin_eer_pct"), numberColumn("With (EER %)", "eer_pct"),
      figureColumn("Change", "difference"), figureColumn("Cost on clean audio", "clean_cost_pct"),
      figureColumn("Distance before", "distance_before", 1), figureColumn("Distance after", "distance_after", 1),
    ], rows, { caption: "The distance is the mean squared one to the clip's clean embedding." }),
  ];
}

VIEWS.push({
  id: "compare",
  title: "Compare",
  available: () => has("comparisons"),
  render(systems, conditions) {
    if (systems.length < 2) return null;
    const names = distinct(systems, "system");
    const one = chosen("a", names);
    const rest = names.filter((name) => name !== one);
    const other = chosen("b", rest, rest.find((name) => systemNamed(name).model !== systemNamed(one).model) ?? rest[0]);
    return [
      controls(select("System A", "a", names, one), select("System B", "b", rest, other)),
      pairCards(one, other),
      denoisingCards(systems, conditions),
    ];
  },
});
