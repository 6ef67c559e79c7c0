// How numbers and names are written.

export const fixed = (value, digits) => (value == null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]+$)/, ""));
export const count = (value) => value.toLocaleString("en");
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const uncapitalised = (text) => text.replace(/^[A-Z](?![A-Z])/, (letter) => letter.toLowerCase());
export const listed = (items) => new Intl.ListFormat("en-GB").format(items);

/** A missing bound lies beyond what was measured. */
export function range(low, high, digits) {
  if (low == null && high == null) return "(no interval)";
  if (low == null) return `(at most ${fixed(high, digits)})`;
  if (high == null) return `(at least ${fixed(low, digits)})`;
  return `(${fixed(low, digits)} to ${fixed(high, digits)})`;
}

/** The decimals of a rate in %: one, and more where even its upper bound is small. */
export function rateDigits([value, , high]) {
  const size = Math.abs(high ?? value);
  if (size >= 1 || size === 0) return 1;
  return size >= 0.1 ? 2 : 3;
}

/** A figure, given as [value, low, high], with its interval. */
export function withInterval(figure, digits = rateDigits(figure)) {
  const [value, low, high] = figure;
  return value == null ? "–" : `${fixed(value, digits)} ${range(low, high, digits)}`;
}

/** For a file's name or a key of the link. */
export function slug(text) {
  const words = text.toLowerCase().replace(/(?<![\p{L}\p{N}])-(?=\d)/gu, "minus ");
  return words.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
}

/** The text as lines of about `width` characters, broken after spaces and plus signs. */
export function lines(text, width) {
  const found = [""];
  for (const word of text.split(/(?<=[ +])/)) {
    if (found.at(-1) && found.at(-1).length + word.trimEnd().length > width) found.push("");
    found[found.length - 1] += word;
  }
  return found.map((line) => line.trimEnd());
}
