// The field's abbreviations, explained where the page uses them.

const TERMS = new Map([
  ["SNR", "SNR is the level of the speech over that of the noise."],
  ["RT60", "RT60 is the time that a room's echo takes to fall by 60 dB."],
  ["PLDA", "PLDA scores a trial by a model of how embeddings vary within and between speakers."],
  ["i-MAP", "i-MAP replaces a degraded embedding by the most probable clean one."],
  ["DAE", "A DAE is a denoising autoencoder, a network that learns to clean embeddings."],
]);

/** A sentence for each term that occurs in some names. */
export function termsIn(names) {
  const words = new Set(names.flatMap((name) => name.split(/[ ,()]+/)));
  return [...TERMS].flatMap(([term, sentence]) => (words.has(term) ? [sentence] : [])).join(" ");
}
