"use strict";
// Every choice lives in the URL fragment, so that a view can be bookmarked and sent on.

const FILTERS = [
  { key: "model", label: "Models", rows: SYSTEMS },
  { key: "backend", label: "Back ends", rows: SYSTEMS },
  { key: "norm", label: "Score normalisation", rows: SYSTEMS },
  { key: "denoiser", label: "Denoisers", rows: SYSTEMS },
  { key: "regime", label: "Regimes", rows: SYSTEMS, except: "none" },
  { key: "family", label: "Stress", rows: CONDITIONS, except: "clean" },
];

const fragment = () => new URLSearchParams(location.hash.slice(1));

/** The fragment with some keys changed; a list repeats its key, and null removes it. */
function link(changes) {
  const next = fragment();
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const item of [value ?? []].flat()) next.append(key, item);
  }
  return `#${next}`;
}

function go(changes) {
  location.hash = link(changes);
}

/** The fragment's value for a key if that is among the choices, and otherwise the default. */
function chosen(key, choices, fallback = choices[0]) {
  const value = fragment().get(key);
  return choices.includes(value) ? value : fallback;
}

const hidden = (key) => fragment().getAll(`hide-${key}`);

function shown(rows) {
  const active = FILTERS.filter((filter) => filter.rows === rows).map(({ key }) => [key, hidden(key)]);
  return rows.filter((row) => active.every(([key, values]) => !values.includes(row[key])));
}

/** The rows of any table that the filters let through. */
function filtered(rows) {
  const systems = shown(SYSTEMS);
  const allowed = [
    ["system", new Set(distinct(systems, "system"))],
    ["model", new Set(distinct(systems, "model"))],
    ["condition", new Set(distinct(shown(CONDITIONS), "condition"))],
  ];
  const known = new Set(distinct(CONDITIONS, "condition"));
  const passes = (row, [key, names]) =>
    !(key in row) || names.has(row[key]) || (key === "condition" && !known.has(row[key]));
  return rows.filter((row) => allowed.every((rule) => passes(row, rule)));
}

function isDark() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  return chosen("theme", ["light", "dark"], preferred) === "dark";
}
