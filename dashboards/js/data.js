"use strict";
// The run's tables, and the systems and conditions in them.

const DATA = JSON.parse(document.getElementById("data").textContent);
const RUN = DATA.runs[0];
const VIEWS = [];

const unpacked = new Map();

/** A table's rows as objects; an empty list if the run has no such table. */
function rowsOf(name) {
  if (!unpacked.has(name)) {
    const columns = Object.entries(DATA.tables[name] ?? {}).map(([key, column]) => [
      key,
      Array.isArray(column) ? column : column.index.map((at) => column.values[at]),
    ]);
    const rows = (columns[0]?.[1] ?? []).map((_, at) => {
      const row = {};
      for (const [key, values] of columns) row[key] = values[at];
      return row;
    });
    unpacked.set(name, rows);
  }
  return unpacked.get(name);
}

const has = (name) => name in DATA.tables;
const distinct = (rows, key) => [...new Set(rows.map((row) => row[key]))];
const where = (rows, wanted) =>
  rows.filter((row) => Object.entries(wanted).every(([key, value]) => row[key] === value));

function groupBy(rows, key) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(row[key])) groups.set(row[key], []);
    groups.get(row[key]).push(row);
  }
  return groups;
}

const firstOfEach = (rows, key) => [...groupBy(rows, key).values()].map((group) => group[0]);
const SYSTEMS = firstOfEach(rowsOf("metrics"), "system");
const CONDITIONS = firstOfEach(rowsOf("metrics"), "condition");
const systemNamed = (name) => SYSTEMS.find((system) => system.system === name);

const indexes = new Map();

/** The row of a table for one system under one condition. */
function cell(table, system, condition) {
  if (!indexes.has(table)) {
    const keyed = rowsOf(table).map((row) => [`${row.system}\n${row.condition}`, row]);
    indexes.set(table, new Map(keyed));
  }
  return indexes.get(table).get(`${system}\n${condition}`);
}

/** A figure and its bounds: `eer_pct` has them in `eer_low_pct` and `eer_high_pct`. */
function bounded(row, key) {
  const [, stem, unit = ""] = key.match(/^(.+?)(_pct|_db)?$/);
  return [key, `${stem}_low${unit}`, `${stem}_high${unit}`].map((name) => row?.[name] ?? null);
}

/** The rows of a pairwise table, turned so that they read `one` minus `other`. */
function between(table, one, other) {
  const forward = where(rowsOf(table), { system: one, other });
  if (forward.length) return forward;
  const negated = (value) => (value == null ? null : -value);
  return where(rowsOf(table), { system: other, other: one }).map((row) => ({
    ...row,
    value: row.other_value,
    other_value: row.value,
    difference: negated(row.difference),
    difference_low: negated(row.difference_high),
    difference_high: negated(row.difference_low),
    gap_db: negated(row.gap_db),
    gap_low_db: negated(row.gap_high_db),
    gap_high_db: negated(row.gap_low_db),
  }));
}

/** Conditions of one curve, from the mildest to the hardest. */
function mildestFirst(conditions) {
  return [...conditions].sort((a, b) => (a.harder === "up" ? a.level - b.level : b.level - a.level));
}
