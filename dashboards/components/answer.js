// The top of a view that answers the study's question: the answer, a picture, and the caveats.

import { DATA } from "../js/data.js";
import { el, note } from "../js/dom.js";
import { shownSystems, stressIsFiltered } from "../js/filters.js";
import { SYSTEMS } from "../js/run.js";
import { card } from "./card.js";

const paragraphs = (sentences) => sentences.map((text) => el("p", {}, text));

/** The run's own sentences, and then any `remarks`. With a `headline`, the first stands out. */
export function opening(picture, { remarks, headline }) {
  const narrowed = shownSystems().length < SYSTEMS.length || stressIsFiltered();
  const answer = card(
    "Answer",
    { style: headline ? "answer headline" : "answer" },
    paragraphs(DATA.verdicts.Overall),
    remarks,
    note(narrowed && "This covers the whole run, whatever is filtered."),
  );
  const caveats = DATA.caveats.length > 0 && el("div", { class: "notice" }, paragraphs(DATA.caveats));
  return el("div", { class: "opening" }, answer, picture, caveats);
}
