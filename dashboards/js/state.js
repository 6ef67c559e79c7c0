// Every choice lives in the URL fragment, so that a view can be bookmarked and sent on.

import { el } from "./dom.js";

export const fragment = () => new URLSearchParams(location.hash.slice(1));

/** The fragment with some keys changed; a list repeats its key, and null removes it. */
function changed(changes) {
  const next = fragment();
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const item of [value ?? []].flat()) next.append(key, item);
  }
  return `#${next}`;
}

/** Make a choice that draws the view again, and that Back undoes. */
export function go(changes) {
  location.hash = changed(changes);
}

/** Record a choice that the caller has already drawn, such as a slider's. */
export function amend(changes) {
  history.replaceState(history.state, "", changed(changes));
  for (const anchor of document.querySelectorAll("a[data-changes]")) {
    anchor.href = changed(JSON.parse(anchor.dataset.changes));
  }
}

export function link(changes, attributes, ...children) {
  return el("a", { href: changed(changes), "data-changes": JSON.stringify(changes), ...attributes }, children);
}

/** The fragment's value for a key if that is among the choices, and otherwise the default. */
export function chosen(key, choices, fallback = choices[0]) {
  const value = fragment().get(key);
  return choices.includes(value) ? value : fallback;
}

export const isOn = (key, fallback) => chosen(key, ["on", "off"], fallback ? "on" : "off") === "on";

export function theme() {
  return chosen("theme", ["light", "dark"], matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
}
