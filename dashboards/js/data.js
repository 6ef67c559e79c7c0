// The run's tables as lists of rows, and ways to look things up in them.

export const DATA = JSON.parse(document.getElementById("data").textContent);

const unpacked = new Map();

/** A table's rows as objects; an empty list if the run has no such table. */
export function rowsOf(name) {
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

export const has = (name) => name in DATA.tables;

/** `by` is a column's name or a function of a row. */
const getter = (by) => (typeof by === "function" ? by : (row) => row[by]);

export const distinct = (rows, by) => [...new Set(rows.map(getter(by)))];

export function where(rows, wanted) {
  const rules = Object.entries(wanted);
  return rows.filter((row) => rules.every(([key, value]) => row[key] === value));
}

export function groupBy(rows, by) {
  const groups = new Map();
  for (const row of rows) {
    const key = getter(by)(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

/** The first row with the largest value; undefined if no row has one. */
export function largest(rows, by) {
  const value = getter(by);
  return rows.filter((row) => value(row) != null).sort((a, b) => value(b) - value(a))[0];
}

const indexes = new Map();

/** The row of a table for one system under one condition. */
export function cell(table, system, condition) {
  if (!indexes.has(table)) {
    indexes.set(table, new Map(rowsOf(table).map((row) => [`${row.system}\n${row.condition}`, row])));
  }
  return indexes.get(table).get(`${system}\n${condition}`);
}

/** A figure and its bounds: `eer_pct` has them in `eer_low_pct` and `eer_high_pct`. */
export function bounded(row, key) {
  const [, stem, unit = ""] = key.match(/^(.+?)(_pct|_db)?$/);
  return [key, `${stem}_low${unit}`, `${stem}_high${unit}`].map((name) => row?.[name] ?? null);
}

/** The rows of a pairwise table, turned so that they read `system` minus `other`. */
export function between(table, system, other) {
  const forward = where(rowsOf(table), { system, other });
  if (forward.length) return forward;
  const negated = (value) => (value == null ? null : -value);
  return where(rowsOf(table), { system: other, other: system }).map((row) => ({
    ...row,
    system,
    other,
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
