// How the figures were made: a paragraph for a paper, definitions, and the command.

import { card } from "../components/card.js";
import { DATA, distinct, groupBy, has, rowsOf } from "../js/data.js";
import { definitions, el, grid, note, present } from "../js/dom.js";
import { count, fixed, listed } from "../js/format.js";
import {
  CONDITIONS,
  conditionLabel,
  DATA_NAME,
  kindOf,
  LOCKOUT,
  METRICS,
  modelLabel,
  modelNamed,
  RUN,
  SYSTEMS,
  sweepNamed,
} from "../js/run.js";

/** Where the browser refuses the clipboard, the text is selected for the reader to copy. */
function copyButton(what, element) {
  const onclick = async ({ target: button }) => {
    try {
      await navigator.clipboard.writeText(element.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(element);
      button.textContent = "Selected: press Ctrl+C";
    }
  };
  return el("button", { type: "button", onclick, "aria-label": `Copy ${what}` }, "Copy");
}

function snrDefinition() {
  const level =
    RUN.study.snr_reference === "active" ? "the active speech level (ITU-T P.56)" : "the power of the whole clip";
  return `${level} over the power of the noise that was mixed in`;
}

function conditionSentences() {
  const kinds = groupBy(
    CONDITIONS.filter(({ condition }) => condition !== "clean"),
    (row) => kindOf(row.condition),
  );
  const phrases = [...kinds.keys()].map((kind) => {
    const sweep = sweepNamed(kind);
    if (!sweep) return conditionLabel(kind);
    return `${sweep.label} (${`${sweep.axis} ${listed(sweep.points.map((point) => point.written))} ${sweep.unit}`.trim()})`;
  });
  if (!phrases.length) return !has("attacks") && "The audio was not degraded.";
  const axes = distinct(rowsOf("metrics"), "axis").concat(distinct(rowsOf("sweeps"), "axis"));
  const sides = RUN.study.side === "both" ? "both sides" : "the test side";
  return [
    `Besides clean audio, the conditions were: ${phrases.join("; ")}.`,
    CONDITIONS.some((row) => row.audio !== "clean") &&
      `Degradations were applied to ${sides} of each trial, and every system heard the same audio (seed ${RUN.study.seed}).`,
    RUN.study.repeats > 1 && `Random stress was drawn ${RUN.study.repeats} times, and the draws were pooled.`,
    axes.includes("SNR") && `SNR is ${snrDefinition()}.`,
    axes.includes("RT60") && "RT60 is the measured broadband T30.",
  ];
}

function attackSentences() {
  const rows = rowsOf("attacks");
  const phrase = (own) => {
    const levels = distinct(own, "snr_db").map(String);
    const knows = distinct(own, "attacker").join(" or ");
    return `${own[0].series_label} (${knows}${levels.length > 1 ? `, SNR ${listed(levels)} dB` : ""})`;
  };
  const sizes = distinct(rows, (row) => count(row.n_target + row.n_nontarget)).join(" or ");
  return (
    rows.length > 0 && [
      `The test side of a seeded sample of ${sizes} trials was attacked, outside the ranking:`,
      `${[...groupBy(rows, "series").values()].map(phrase).join("; ")}.`,
      rows.some((row) => row.unaware_of) && "The attacker did not know of later steps and stages.",
      "White noise of equal power was the control. Success rates are lower bounds.",
    ]
  );
}

function searchSentences({ search }) {
  if (!search) return null;
  const sampler = search.options.optimiser === "tpe" ? "Optuna's TPE sampler" : "random search";
  return [
    `These conditions came from a search of at most ${search.options.budget} for each system.`,
    `Levels were bisected on the held-out speakers. Chains were chosen by ${sampler} on ${count(search.speakers)} other speakers,`,
    "with other draws of the stress, and were then tested on the held-out speakers.",
  ];
}

/** What the models were trained on is one thing, and what this run fitted is another. */
function trainingSentences() {
  const byData = groupBy(distinct(SYSTEMS, "model"), (name) => modelNamed(name).card.training_data);
  const fitted = DATA.runs.filter(({ data }) => data.training_speakers > 0);
  const source = ({ data, study }) =>
    `${count(data.training_speakers)} speakers outside the test (${listed([study.train].flat())})`;
  return [
    [...byData].map(([data, names]) => `Training data of ${listed(names.map(modelLabel))}: ${data || "not stated"}.`),
    fitted.length > 0 &&
      `Back ends, cohorts and denoisers that needed training data were fitted on ${listed(distinct(fitted, source))}.`,
  ];
}

function thresholdSentence() {
  const [point] = rowsOf("operating_points");
  if (LOCKOUT !== "lockout_pct") return null;
  const audio = point.threshold_on === "all" ? "all conditions" : conditionLabel(point.threshold_on);
  const whose = distinct(rowsOf("operating_points"), "threshold_from").join(" or ");
  return `Lock-out is the miss rate at one threshold for each system, set for ${point.far_pct} % false accepts on ${audio} of the ${whose}.`;
}

function paperParagraph() {
  const { data, method, versions } = RUN;
  const told = SYSTEMS.filter((system) => system.told_condition);

  return present([
    `We used robustbench-spk ${versions["robustbench-spk"]} on ${DATA_NAME}: ${count(data.n_target)} target and`,
    `${count(data.n_nontarget)} non-target trials of ${count(data.speakers)} ${data.synthetic ? "synthetic " : ""}speakers.`,
    `The systems were: ${distinct(SYSTEMS, "label").join("; ")}.`,
    SYSTEMS.some(({ backend }) => backend === "cosine") &&
      "Embeddings with no back end named were scored by cosine similarity.",
    told.length > 0 &&
      `These were told how each clip was degraded, and are a best case: ${distinct(told, "label").join("; ")}.`,
    trainingSentences(),
    conditionSentences(),
    attackSentences(),
    DATA.runs.map(searchSentences),
    `The EER is ${method.eer_rule}.`,
    thresholdSentence(),
    `Intervals are 95 % intervals from ${count(method.resamples)} bootstrap resamples of the speakers, applied to both sides of a trial.`,
    DATA.runs.every((run) => run.format > 1) &&
      "Where a condition draws from enough recordings or rooms, those were resampled too.",
    SYSTEMS.length > 1 &&
      "Systems were compared on the same resamples, with intervals that hold for all conditions at once.",
    DATA.caveats,
  ]).join(" ");
}

function runCard(run, at) {
  const pairs = (object) =>
    Object.entries(object)
      .filter(([, value]) => value)
      .map((pair) => pair.join(" "))
      .join(", ");
  const { data } = run;
  const command = el("pre", {}, run.command);
  return card(
    DATA.runs.length > 1 ? `Run ${at + 1}` : "This run",
    {},
    el(
      "div",
      { class: "title" },
      el("h3", {}, "To run it again"),
      el("div", { class: "actions" }, copyButton("the command", command)),
    ),
    command,
    note(
      "Put a new folder in place of DIR.",
      run.command.includes("…/") && "…/ stands for a folder on the author's machine.",
      /<[^<> ]+>/.test(run.command) && "A name in angle brackets stands for a Python object.",
    ),
    definitions([
      [
        "Test data",
        `${data.name}: ${count(data.speakers)} speakers, ${count(data.clips)} clips, ${fixed(data.hours, 2)} h`,
      ],
      ["Trials", `${count(data.n_target)} target, ${count(data.n_nontarget)} non-target`],
      ["Seed", String(run.study.seed)],
      ["Precision", run.study.precision],
      ["Suite versions", pairs(run.suites)],
      ["Written", run.written],
      ["Versions", pairs(run.versions)],
      ...Object.entries(run.hashes).map(([name, hash]) => [`Hash of ${name}`, hash]),
    ]),
  );
}

function modelCard(name) {
  const { card: stated, fingerprint, bf16_least_cosine: cosine } = modelNamed(name);
  return card(
    modelLabel(name),
    {},
    definitions([
      ["Name in the tables", name],
      ["Architecture", stated.architecture],
      ["Sample rate", stated.sample_rate && `${stated.sample_rate} Hz`],
      ["Training data", stated.training_data],
      ["Stress in training", stated.augmentation],
      ["Licence", stated.licence],
      ["Source", stated.source],
      ["bf16 against float32", cosine && `lowest cosine ${fixed(cosine, 5)}`],
      ["Hash", fingerprint],
    ]),
  );
}

function glossary() {
  return card(
    "Definitions",
    {},
    definitions([
      ...[...METRICS.values()].map(({ label, definition }) => [label, definition && `${definition}.`]),
      ["Target prior", String(RUN.study.p_target)],
      [
        "Trial",
        "A test clip against an enrolment. In a target trial both are of one speaker; in a non-target trial the clip is an impostor's.",
      ],
      ["SNR", `In dB, ${snrDefinition()}.`],
      ["RT60", "The broadband Schroeder T30 of the response that was applied."],
      ["Failures", "A failed target trial is a miss, and a failed non-target trial is left out."],
      [
        "Intervals",
        "They cover the choice of test speakers, and of recordings and rooms unless a caveat says otherwise. They do not cover training.",
      ],
    ]),
  );
}

export const methods = {
  title: "Methods",
  available: true,
  render(systems) {
    const paragraph = el("p", { class: "prose" }, paperParagraph());
    return [
      card("A paragraph for a paper", { actions: copyButton("the paragraph", paragraph) }, paragraph),
      DATA.runs.map(runCard),
      glossary(),
      grid(distinct(systems, "model").map(modelCard)),
    ];
  },
};
