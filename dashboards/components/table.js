// The table: sortable, with its order in the link, and saved as CSV, Markdown or LaTeX.

import { el, note, notice, present } from "../js/dom.js";
import { asCsv, asMarkdown, saveText } from "../js/files.js";
import { count, slug } from "../js/format.js";
import { asLatex } from "../js/latex.js";
import { TEST_SET } from "../js/run.js";
import { amend, fragment } from "../js/state.js";
import { card, headingOf } from "./card.js";

const MOST_ROWS_UNBOXED = 40;

/** `order` is a column's number from 1, negative for descending. Empty cells come last. */
function sorted(rows, columns, order) {
  const column = columns[Math.abs(order) - 1];
  if (!column) return rows;
  return [...rows].sort((one, other) => {
    const [a, b] = [column.value(one), column.value(other)];
    if (a == null || b == null) return (a == null) - (b == null);
    return Math.sign(order) * (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
  });
}

function tableRow(columns, row) {
  const cells = columns.map((column, at) => {
    const content = column.node?.(row) ?? column.text(row);
    if (at === 0) return el("th", { scope: "row" }, content);
    return el(
      "td",
      {
        class: column.number ? "number" : column.text(row).length > 40 && "long",
        style: column.shade?.(row),
        "data-label": column.label,
      },
      content,
    );
  });
  return el("tr", {}, cells);
}

/**
 * A card with a table; nothing if there are no rows. Columns without any value are left out, except
 * in a `heat` map. The first `names` columns say what a row is. A `warning` stands out above the
 * table, and goes into saved files with the `caption`. A `dense` table is narrow enough to keep its
 * rows on a phone.
 */
export function table(title, allColumns, rows, options = {}) {
  const { caption, warning, context = {}, heat, dense, names = 1, heading = headingOf(title, context) } = options;
  if (!rows.length) return null;
  const filled = (column) => rows.some((row) => (column.value(row) ?? "") !== "");
  const columns = present(allColumns).filter((column) => heat || filled(column));
  const key = `sort-${slug(title)}`;
  const order = () => Number(fragment().get(key));

  const body = el("tbody");
  const headings = columns.map((column, at) => {
    const onclick = () => {
      amend({ [key]: order() === at + 1 ? -(at + 1) : at + 1 });
      fill();
    };
    const button = el("button", { type: "button", id: `${key}-${at}`, onclick }, column.label);
    return el("th", { scope: "col", class: column.number && "number" }, button);
  });
  function fill() {
    for (const each of headings) each.removeAttribute("aria-sort");
    headings[Math.abs(order()) - 1]?.setAttribute("aria-sort", order() > 0 ? "ascending" : "descending");
    body.replaceChildren(...sorted(rows, columns, order()).map((row) => tableRow(columns, row)));
  }
  fill();

  const intervals = columns.some((column) => column.fields) && "Brackets hold 95 % intervals.";
  const footnote = present([warning, caption, intervals, TEST_SET]).join(" ");
  const saver = (extension, write) => () => {
    const content = { columns, rows: sorted(rows, columns, order()), context, heading, footnote, names };
    saveText(heading, extension, write(content));
  };
  const saves = { CSV: saver("csv", asCsv), Markdown: saver("md", asMarkdown), LaTeX: saver("tex", asLatex) };
  const element = el(
    "table",
    { class: heat ? "heat" : dense ? "dense" : "list" },
    el("thead", {}, el("tr", {}, headings)),
    body,
  );
  const hint =
    heat &&
    columns.length > 3 &&
    el("p", { class: "muted sideways" }, `Swipe sideways for all ${columns.length - 1} columns.`);
  // Many browsers hide their scroll bars, so a box that cuts a table short would look complete.
  const boxed = rows.length > MOST_ROWS_UNBOXED;
  const box = el("div", { class: boxed ? "scroll boxed" : "scroll" }, element);
  const length = boxed && el("p", { class: "muted downwards" }, `Scroll the table for all ${count(rows.length)} rows.`);
  return card(title, { context, saves }, notice(warning), note(caption), hint, length, box);
}
