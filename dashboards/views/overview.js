"use strict";

function verdictCard() {
  const { Overall: overall, ...topics } = DATA.verdicts;
  const topic = ([name, lines], at) => {
    const list = el("ul", { class: "prose" }, lines.map((line) => el("li", {}, line)));
    return at ? el("details", {}, el("summary", {}, name), list) : [el("h3", {}, name), list];
  };
  return card(
    "Verdict",
    null,
    el("p", { class: "lead prose" }, overall.join(" ")),
    note(
      "The equal error rate (EER) is the share of wrong decisions when impostors get in as often as true " +
        "speakers are turned away. Lower is better; 50 % is guessing. The verdicts cover the whole run, whatever is filtered.",
    ),
    Object.entries(topics).map(topic),
  );
}

function breakingColumn() {
  const points = rowsOf("breaking_points");
  if (!points.length) return null;
  const { curve, unit, eer_pct: limit } = points[0];
  const point = (row) => where(points, { system: row.system, curve })[0];
  return {
    label: `Breaks ${limit} % on ${curve} (${unit})`,
    number: true,
    value: (row) => point(row) && breakingLevel(point(row)),
    parts: (row) => bounded(point(row), "level"),
    text: (row) => (point(row) ? breakingText(point(row)) : "–"),
  };
}

/** For sorting only: a point that was not crossed lies just outside the tested levels. */
function breakingLevel({ status, level, mildest, hardest }) {
  if (status === "crossed") return level;
  return status === "never reached" ? 2 * hardest - mildest : 2 * mildest - hardest;
}

function breakingText(point) {
  if (point.status === "never reached") return `holds to ${point.hardest} ${point.unit}`;
  if (point.status !== "crossed") return `already at ${point.mildest} ${point.unit}`;
  const text = withInterval(point, "level", Math.max(Math.abs(point.mildest), Math.abs(point.hardest)) < 5 ? 2 : 1);
  return point.level_low == null && point.level_high == null ? `${text} (bounds lie outside the levels)` : text;
}

function leaderboardCard() {
  const models = new Map(Object.entries(DATA.models));
  const rows = filtered(rowsOf("leaderboard")).map((row) => ({ ...row, speed: models.get(row.model).times_real_time }));
  const tied = (row) => (row.tied_with_best && row.rank > 1 ? " =" : "");
  const columns = [
    { ...countColumn("Rank", "rank"), text: (row) => `${row.rank}${tied(row)}` },
    systemColumn(),
    textColumn("Back end", "backend"),
    figureColumn("Clean EER %", "clean_eer_pct", 1),
    figureColumn("Mean EER %", "mean_eer_pct", 1),
    figureColumn("Worst EER %", "worst_eer_pct", 1),
    breakingColumn(),
    countColumn("Failed trials", "n_failed"),
    numberColumn("Speed, × real time", "speed", 0),
  ];
  const caption =
    "Ranked by the mean EER under stress, in which each family of stress weighs the same. " +
    "An = marks no significant difference from the first. Speed is the front end's on one worker; a filter bank that models share is charged to the first.";
  return tableCard("Leaderboard", columns, rows, { caption });
}

function heatMapCard(systems, conditions) {
  const worst = Math.max(...rowsOf("metrics").map((row) => row.eer_pct));
  const opener = (row) =>
    el(
      "a",
      {
        class: "cell",
        href: link({ view: "detail", system: row.system, condition: row.condition }),
        title: `${row.system}, ${row.condition}: ${withInterval(row, "eer_pct")} %`,
        onclick: () => scrollTo(0, 0),
      },
      fixed(row.eer_pct) + (row.n_failed ? ` (${row.n_failed} failed)` : ""),
    );
  const columns = systems.map(({ system }) =>
    heatColumn(system, (row) => cell("metrics", system, row.condition), worst, opener),
  );
  const caption = "EER in %; darker is worse. A cell opens its detail, with the interval.";
  return tableCard("Every system under every condition", [textColumn("Condition", "condition"), columns], conditions, {
    caption, heat: true,
  });
}

VIEWS.push({
  id: "overview",
  title: "Overview",
  render: (systems, conditions) => [
    DATA.caveats.length > 0 && el("div", { class: "caveats" }, DATA.caveats.map((text) => el("p", {}, text))),
    verdictCard(),
    leaderboardCard(),
    heatMapCard(systems, conditions),
  ],
});
