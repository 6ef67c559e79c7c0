"use strict";

const MOST_GROUPS_DRAWN = 8;
const GROUP_METRICS = METRICS.filter(({ key }) => ["eer_pct", "miss_pct", "false_accept_pct"].includes(key));

function selectionCard(systems, conditions) {
  const selections = conditions.filter((condition) => condition.selection);
  const figure = (system, at) => bounded(cell("metrics", system.system, selections[at].condition), "eer_pct");
  const caption =
    "Each row is a selection of the trials. language:same, bilingual and cross share their same-language " +
    "non-targets; bilingual has the same-language targets of the speakers who are in cross.";
  const aboutLanguage = selections.some(({ selection }) => selection === "language:cross");
  return selections.length > 0 &&
    systemDots("Shifts in the trials", distinct(selections, "condition"), distinctUnder(selections, systems), figure, "EER (%)", { caption: aboutLanguage && caption });
}

function languageMatrix(system, condition) {
  const cells = where(rowsOf("languages"), { system, condition });
  const languages = [...new Set(cells.flatMap((row) => [row.enrol_language, row.test_language]))].sort();
  const worst = Math.max(...cells.map((row) => row.eer_pct ?? 0));
  const content = (row) => {
    const counts = `${row.n_speakers} speakers, ${row.n_target} targets, ${row.n_nontarget} non-targets`;
    if (row.eer_pct == null) return el("span", { class: "cell muted", title: counts }, `${row.n_speakers} sp., ${row.n_target} tr.`);
    return el("span", { class: "cell", title: counts }, withInterval(row, "eer_pct", 1));
  };
  const columns = languages.map((test) =>
    heatColumn(test, (row) => where(cells, { enrol_language: row.language, test_language: test })[0], worst, content),
  );
  return tableCard("Language matrix", [textColumn("Enrolment ↓ Test →", "language"), columns], languages.map((language) => ({ language })), {
    heat: true,
    caption: `EER in %. Condition: ${condition}. A cell with too few speakers or target trials shows those counts and no rate.`,
  });
}

function groupCards(system) {
  const own = filtered(where(rowsOf("groups"), { system }));
  if (!own.length) return null;
  const column = chosen("group", distinct(own, "column"));
  const rows = where(own, { column });
  const key = chosen("group-metric", distinct(GROUP_METRICS, "key"));
  const labels = new Map(GROUP_METRICS.map((metric) => [metric.key, metric.label]));
  const names = distinct(rows, "condition");
  const rated = [...groupBy(rows.filter((row) => row.eer_pct != null), "group")];
  const largest = rated.sort(([, a], [, b]) => b[0].n_speakers - a[0].n_speakers).slice(0, MOST_GROUPS_DRAWN);
  const series = largest.map(([name, members], place) => ({
    name, style: { color: nth(COLOURS, place) }, figure: (at) => bounded(where(members, { condition: names[at] })[0], key),
  }));
  return [
    controls(
      select("Groups by", "group", distinct(own, "column"), column),
      select("Metric", "group-metric", [...labels.keys()], key, labels),
    ),
    series.length > 0 && dotPlot(`Whom stress hurts, by ${column}`, names, series, labels.get(key), {
      caption: `A group's trials have both sides in it.${rated.length > series.length ? " The largest groups are drawn." : ""}`,
    }),
    tableCard("Groups in figures", [
      textColumn("Condition", "condition"), textColumn("Group", "group"), figureColumn("EER %", "eer_pct", 1),
      figureColumn("Misses %", "miss_pct", 1), figureColumn("False accepts %", "false_accept_pct", 1),
      countColumn("Speakers", "n_speakers"), countColumn("Targets", "n_target"), countColumn("Non-targets", "n_nontarget"),
    ], rows, { caption: "Misses and false accepts are at the system's one fixed threshold. Groups that are too small have no rates." }),
  ];
}

VIEWS.push({
  id: "shifts",
  title: "Shifts",
  available: () => has("groups") || has("identification") || CONDITIONS.some((condition) => condition.selection),
  render(systems, conditions) {
    const system = chosen("system", distinct(systems, "system"));
    const audio = distinct(conditions.filter((condition) => !condition.selection), "condition");
    const condition = chosen("condition", audio);
    return [
      controls(
        select("System", "system", distinct(systems, "system"), system),
        (has("languages") || has("identification")) && select("Condition", "condition", audio, condition),
      ),
      languageMatrix(system, condition),
      selectionCard(systems, conditions),
      groupCards(system),
      identificationCards(system, systems, condition),
    ];
  },
});
