"use strict";
// Sortable tables, and their export as CSV, Markdown and LaTeX.
//
// A column has a `label` and a `value` of a row, which sorts. `text` is how the value reads, `node`
// is how it shows where that is more than text, and `parts` gives a figure with its two bounds.

const textColumn = (label, key, more) => ({ label, value: (row) => row[key] ?? "", ...more });
const countColumn = (label, key) => ({ label, number: true, value: (row) => row[key] });

function numberColumn(label, key, digits = 2) {
  return { label, number: true, value: (row) => row[key], text: (row) => fixed(row[key], digits) };
}

function pColumn(label, key) {
  const text = (row) => (row[key] != null && row[key] < 0.001 ? "< 0.001" : fixed(row[key], 3));
  return { ...numberColumn(label, key), text };
}

function figureColumn(label, key, digits = 2) {
  return {
    ...numberColumn(label, key, digits),
    parts: (row) => bounded(row, key),
    text: (row) => withInterval(row, key, digits),
    node(row) {
      const [value, low, high] = bounded(row, key);
      return [fixed(value, digits), el("small", {}, range(low, high, digits))];
    },
  };
}

const systemColumn = () =>
  textColumn("System", "system", { node: (row) => [swatch(systemNamed(row.system)), row.system] });

const cellText = (column, row) => String((column.text ?? column.value)(row) ?? "–");

function asCsv(columns, rows) {
  const quoted = (value) => {
    if (typeof value !== "string") return value ?? "";
    const guarded = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return `"${guarded.replaceAll('"', '""')}"`;
  };
  const header = columns.flatMap(({ label, parts }) => (parts ? [label, `${label} low`, `${label} high`] : [label]));
  const body = rows.map((row) => columns.flatMap((column) => (column.parts ?? column.value)(row) ?? [null]));
  return `\ufeff${[header, ...body].map((cells) => cells.map(quoted).join(",")).join("\r\n")}\r\n`;
}

function escapedLines(columns, rows, escape) {
  const lines = [columns.map(({ label }) => label), ...rows.map((row) => columns.map((c) => cellText(c, row)))];
  return lines.map((cells) => cells.map((text) => escape(text.replace(/\s+/g, " "))));
}

function asMarkdown(columns, rows) {
  const [header, ...body] = escapedLines(columns, rows, (text) => text.replace(/[\\`*_[\]<>|&~$]/g, "\\$&"));
  const rule = columns.map((column) => (column.number ? "---:" : "---"));
  return [header, rule, ...body].map((cells) => `| ${cells.join(" | ")} |\n`).join("");
}

function asLatex(columns, rows) {
  const words = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum",
    "<": "textless", ">": "textgreater", "|": "textbar", "–": "textendash",
  };
  const escape = (text) => text.replace(/[\\~^<>|–&%$#_{}]/g, (mark) => (words[mark] ? `\\${words[mark]}{}` : `\\${mark}`));
  const [header, ...body] = escapedLines(columns, rows, escape).map((cells) => `{}${cells.join(" & ")} \\\\`);
  const alignment = columns.map((column) => (column.number ? "r" : "l")).join("");
  return [`\\begin{tabular}{${alignment}}`, "\\hline", header, "\\hline", ...body, "\\hline", "\\end{tabular}", ""].join("\n");
}

/** A card with a table; nothing if there are no rows. Columns without any value are left out. */
function tableCard(title, allColumns, given, { caption, heat } = {}) {
  if (!given.length) return null;
  const columns = present(allColumns).filter((c) => heat || given.some((row) => (c.value(row) ?? "") !== ""));
  const rows = [...given];
  const body = el("tbody");
  const fill = () => {
    const shownCell = (column, row) =>
      el(
        "td",
        { class: column.number ? "number" : column.wrap && "wrap", style: column.style?.(row) },
        column.node?.(row) ?? cellText(column, row),
      );
    body.replaceChildren(...rows.map((row) => el("tr", {}, columns.map((column) => shownCell(column, row)))));
  };
  const headings = columns.map((column, at) => {
    const onclick = () => {
      const sign = headings[at].getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const heading of headings) heading.removeAttribute("aria-sort");
      headings[at].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((one, other) => {
        const [a, b] = [column.value(one), column.value(other)];
        if (a == null || b == null) return (a == null) - (b == null);
        return sign * (column.number ? a - b : String(a).localeCompare(b, "en", { numeric: true }));
      });
      fill();
    };
    const breakable = column.label.split(/(?=[+,])/).flatMap((part) => [el("wbr"), part]);
    const button = el("button", { type: "button", onclick }, breakable);
    return el("th", { scope: "col", class: column.number && "number" }, button);
  });
  fill();
  const saver = (extension, write) => () =>
    download(title, extension, URL.createObjectURL(new Blob([write(columns, rows)], { type: "text/plain" })));
  const exports = { CSV: saver("csv", asCsv), Markdown: saver("md", asMarkdown), LaTeX: saver("tex", asLatex) };
  const table = el("table", { class: heat && "heat" }, el("thead", {}, el("tr", {}, headings)), body);
  return card(title, exports, note(caption), el("div", { class: "scroll" }, table));
}

/** A column of a heat map of EERs; `find` gives the metrics row behind a cell. */
function heatColumn(label, find, worst, content) {
  return {
    label,
    number: true,
    value: (row) => find(row)?.eer_pct ?? null,
    parts: (row) => bounded(find(row), "eer_pct"),
    text: (row) => withInterval(find(row), "eer_pct"),
    node: (row) => (find(row) ? content(find(row)) : ""),
    style(row) {
      const value = find(row)?.eer_pct;
      if (value == null) return null;
      const lightness = 97 - 39 * Math.min(1, value / Math.max(worst, 10));
      return `background: hsl(208 72% ${lightness}%); color: #0b1220`;
    },
  };
}
