// The table of breaking points: where the EER and the lock-out reach their limits.

import { bounded, DATA, groupBy, rowsOf, where } from "../js/data.js";
import { filtered } from "../js/filters.js";
import { fixed, range, rateDigits } from "../js/format.js";
import { bestCaseNote, sweepNamed } from "../js/run.js";
import { systemColumn, textColumn } from "./columns.js";
import { table } from "./table.js";

const LIMITS = [
  { name: "breaking_points", label: `Reaches ${DATA.criteria.breaking_eer} % EER` },
  { name: "lockout_points", label: `Reaches ${DATA.criteria.breaking_miss} % lock-out` },
];

function described(point) {
  const { status, unit, mildest, hardest } = point;
  const level = (value) => `${value} ${unit}`.trim();
  if (status === "above from the start") return `already at ${level(mildest)}, the mildest tested`;
  if (status === "never reached") {
    const rate = bounded(point, "at_hardest_pct");
    const digits = rateDigits(rate);
    return `not by ${level(hardest)}, where it is ${fixed(rate[0], digits)} % ${range(rate[1], rate[2], digits)}`;
  }
  const digits = Math.max(Math.abs(mildest), Math.abs(hardest)) < 5 ? 2 : 1;
  const unbounded = point.level_low == null && point.level_high == null && point.at_hardest_low_pct != null;
  const interval = unbounded
    ? "(its interval spans all tested levels)"
    : range(point.level_low, point.level_high, digits);
  return `at ${level(fixed(point.level, digits))} ${interval}`;
}

/** For sorting only: a point that was not crossed lies just outside the tested levels. */
function severity({ status, level, mildest, hardest }) {
  if (status === "crossed") return level;
  return status === "never reached" ? 2 * hardest - mildest : 2 * mildest - hardest;
}

/** `find` leads from a row to its breaking point, and `missing` is the text where it has none. */
export function pointColumn(label, find, { namesCurve, missing = "–" } = {}) {
  const text = (row) => {
    const point = find(row);
    if (!point) return missing;
    return namesCurve ? `${sweepNamed(point.curve).label}: ${described(point)}` : described(point);
  };
  const parts = [
    ["status", "status"],
    ["level", "level"],
    ["low", "level_low"],
    ["high", "level_high"],
    ["unit", "unit"],
  ];
  const fields = [[label, text], ...parts.map(([name, key]) => [`${label}, ${name}`, (row) => find(row)?.[key]])];
  return { label, text, fields, value: (row) => find(row) && severity(find(row)) };
}

const READING = "Levels are read between those that were measured, and never beyond them.";

export function breakingPoints(sweeps) {
  const rows = filtered(rowsOf("breaking_points")).filter((row) => sweeps.some(({ curve }) => curve === row.curve));
  const columns = LIMITS.map(({ name, label }) =>
    pointColumn(label, ({ system, curve }) => where(rowsOf(name), { system, curve })[0]),
  );
  const stress = textColumn("Stress", (row) => sweepNamed(row.curve).label);
  return table("Breaking points", [systemColumn(), stress, columns], rows, {
    names: 2,
    caption: `${READING} ${bestCaseNote(rows)}`,
  });
}

/** Each system's earliest point along each kind of axis, as the run's sentences give it. */
export function worstBreakingPoints(warning) {
  const place = ({ system, curve }) =>
    [system, ...["axis", "unit", "harder"].map((key) => sweepNamed(curve)[key])].join("\n");
  const worstOf = (name) => where(rowsOf(name), { worst: true });
  const columns = LIMITS.map(({ name, label }) => {
    const points = groupBy(worstOf(name), place);
    return pointColumn(label, (row) => points.get(place(row))?.[0], { namesCurve: true });
  });
  const axis = textColumn("Along", (row) => sweepNamed(row.curve).axis);
  return table("Earliest breaking points", [systemColumn(), axis, columns], filtered(worstOf("breaking_points")), {
    names: 2,
    warning,
    caption: `Of all stress along one axis, the kind that breaks the system first. ${READING}`,
  });
}
