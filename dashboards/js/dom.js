"use strict";
// Elements are built from nodes and text, never from markup, so names from users' files stay text.

function el(tag, attributes = {}, ...children) {
  const svg = ["svg", "line"].includes(tag);
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const note = (text) => text && el("p", { class: "muted prose" }, text);
const grid = (...children) => present(children).length > 0 && el("div", { class: "grid" }, children);
const controls = (...children) => el("div", { class: "controls" }, children);

function card(title, exports, ...children) {
  const buttons = Object.entries(exports ?? {}).map(([format, save]) =>
    el("button", { type: "button", onclick: save, "aria-label": `Save ${title} as ${format}` }, format),
  );
  const heading = el("header", {}, el("h2", {}, title), el("div", { class: "exports" }, buttons));
  return el("section", { class: "card", "aria-label": title }, heading, children);
}

/** A drop-down list bound to a key of the fragment. `names` gives the labels where they differ. */
function select(label, key, choices, value, names = new Map()) {
  const options = choices.map((choice) =>
    el("option", { value: choice, selected: choice === value }, names.get(choice) ?? choice),
  );
  const onchange = (event) => go({ [key]: event.target.value });
  return el("label", {}, label, el("select", { id: `choose-${key}`, onchange }, options));
}

const isOn = (key, fallback) => chosen(key, ["on", "off"], fallback ? "on" : "off") === "on";

function toggle(label, key, on) {
  const onchange = (event) => go({ [key]: event.target.checked ? "on" : "off" });
  const box = el("input", { type: "checkbox", id: `choose-${key}`, checked: on, onchange });
  return el("label", { class: "inline" }, box, label);
}

function definitions(entries) {
  const given = entries.filter(([, value]) => value);
  return el("dl", {}, given.map(([term, value]) => [el("dt", {}, term), el("dd", {}, value)]));
}

const fixed = (value, digits = 2) => (value == null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]+$)/, ""));
const count = (value) => value.toLocaleString("en");

function range(low, high, digits = 2) {
  if (low == null && high == null) return "";
  if (low == null) return `(at most ${fixed(high, digits)})`;
  if (high == null) return `(at least ${fixed(low, digits)})`;
  return `(${fixed(low, digits)} to ${fixed(high, digits)})`;
}

function withInterval(row, key, digits = 2) {
  const [value, low, high] = bounded(row, key);
  return `${fixed(value, digits)} ${range(low, high, digits)}`.trim();
}

function download(title, extension, href) {
  const name = title.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");
  el("a", { href, download: `${name || "export"}.${extension}` }).click();
}
