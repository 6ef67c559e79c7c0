// Elements are built from nodes and text, never from markup, so names from users' files stay text.

const SVG_TAGS = ["svg", "line", "path"];

/** A nested list as a flat one, without the items that a condition left out. */
export const present = (items) => items.flat(Infinity).filter((item) => item || item === 0);

export function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

function paragraph(style, sentences) {
  const text = present(sentences).join(" ");
  return text && el("p", { class: style }, text);
}

export const note = (...sentences) => paragraph("muted prose", sentences);
export const notice = (...sentences) => paragraph("notice", sentences);
export const grid = (...children) => present(children).length > 0 && el("div", { class: "grid" }, children);
export const stack = (...children) => el("div", { class: "stack" }, children);

export function definitions(entries) {
  const given = entries.filter(([, value]) => value);
  return el(
    "dl",
    {},
    given.map(([term, value]) => [el("dt", {}, term), el("dd", {}, value)]),
  );
}
