// Tables as CSV and Markdown, and saving a file.

import { el } from "./dom.js";
import { slug } from "./format.js";

export function download(title, extension, href) {
  // File systems limit a name to 255 bytes, and a letter may take four.
  const letters = [...(slug(title) || "export")];
  while (new Blob(letters).size > 200) letters.pop();
  el("a", { href, download: `${letters.join("")}.${extension}` }).click();
}

export function saveText(title, extension, text) {
  download(title, extension, URL.createObjectURL(new Blob([text], { type: "text/plain" })));
}

/** A spreadsheet would run text that starts like a formula. */
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const guarded = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return `"${guarded.replaceAll('"', '""')}"`;
}

/** Every row starts with the table's `context`, so that rows from several files can be pooled. */
export function asCsv({ columns, rows, context }) {
  const fields = [
    ...Object.entries(context).map(([label, value]) => [label, () => value]),
    ...columns.flatMap((column) => column.fields ?? [[column.label, column.value]]),
  ];
  const lines = [fields.map(([label]) => label), ...rows.map((row) => fields.map(([, value]) => value(row)))];
  return `\ufeff${lines.map((cells) => cells.map(csvField).join(",")).join("\r\n")}\r\n`;
}

export function asMarkdown({ columns, rows, heading, footnote }) {
  const escaped = (text) => text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>|&~$#]/g, "\\$&");
  const lines = [
    columns.map((column) => escaped(column.label)),
    columns.map((column) => (column.number ? "---:" : "---")),
    ...rows.map((row) => columns.map((column) => escaped(column.text(row)))),
  ];
  const table = lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  return `**${escaped(heading)}**\n\n${table}\n\n${escaped(footnote)}\n`;
}
