"use strict";

function snrDefinition(run) {
  const level = run.study.snr_reference === "active" ? "the active speech level (ITU-T P.56)" : "the power of the whole clip";
  return `${level} over the power of the noise that was mixed in`;
}

function paperParagraph(run) {
  const { data, study, method } = run;
  const sides = study.side === "both" ? "both sides of each trial" : "the test side of each trial";
  const stressed = CONDITIONS.filter((condition) => condition.condition !== "clean").length;
  return present([
    `We evaluated ${distinct(SYSTEMS, "model").join(", ")} with robustbench-spk ${run.versions["robustbench-spk"]} on`,
    `${count(data.n_target)} target and ${count(data.n_nontarget)} non-target trials of ${count(data.speakers)}`,
    `${data.synthetic ? "synthetic " : ""}speakers, on clean audio and under ${stressed} other conditions.`,
    `Degradations were applied to ${sides}, and every system heard the same audio (seed ${study.seed}).`,
    `SNR is ${snrDefinition(run)}; RT60 is the measured broadband T30.`,
    data.training_speakers > 0 && `Whatever needed training data was fitted on ${count(data.training_speakers)} other speakers.`,
    `The EER is ${method.eer_rule}, and minDCF is normalised, with a target prior of ${study.p_target} and unit costs.`,
    `Intervals are 95 % percentile intervals from ${count(method.resamples)} bootstrap resamples of the speakers, applied`,
    "to both sides of a trial. Systems were compared on the same resamples, with intervals that hold for all conditions at once.",
  ]).join(" ");
}

function runCard(run, at) {
  const listed = (object) => Object.entries(object).filter(([, value]) => value).map((pair) => pair.join(" ")).join(", ");
  const { data } = run;
  return card(
    DATA.runs.length > 1 ? `Run ${at + 1}` : "This run",
    null,
    definitions([
      ["Test data", `${data.name}: ${count(data.speakers)} speakers, ${count(data.clips)} clips, ${fixed(data.hours)} h`],
      ["Trials", `${count(data.n_target)} target, ${count(data.n_nontarget)} non-target`],
      ["Seed", String(run.study.seed)],
      ["Precision", run.study.precision],
      ["Suite versions", listed(run.suites)],
      ["Written", run.written],
      ["Versions", listed(run.versions)],
      ...Object.entries(run.hashes).map(([name, hash]) => [`Hash of ${name}`, hash]),
    ]),
    el("h3", {}, "To run it again"),
    el("pre", {}, run.command),
    note(run.command.includes("…/") && "…/ stands for a folder on the author's machine."),
  );
}

function modelCard([name, { card: stated, fingerprint, bf16_least_cosine: cosine }]) {
  return card(name, null, definitions([
    ["Architecture", stated.architecture],
    ["Sample rate", `${stated.sample_rate} Hz`],
    ["Training data", stated.training_data],
    ["Stress in training", stated.augmentation],
    ["Licence", stated.licence],
    ["Source", stated.source],
    ["bf16 against float32", cosine && `lowest cosine ${fixed(cosine, 5)}`],
    ["Hash", fingerprint],
  ]));
}

VIEWS.push({
  id: "methods",
  title: "Methods",
  render: (systems) => [
    card("A paragraph for a paper", null, el("p", { class: "prose" }, paperParagraph(RUN))),
    card("Definitions", null, definitions([
      ["EER", `The rate at which misses equal false accepts, ${RUN.method.eer_rule}.`],
      ["DCF", `Target prior ${RUN.study.p_target}, both costs 1, normalised so that the better trivial system costs 1.`],
      ["SNR", `In dB, ${snrDefinition(RUN)}.`],
      ["RT60", "The broadband Schroeder T30 of the response that was applied."],
      ["Fixed threshold", `Each system's EER threshold on ${distinct(rowsOf("metrics"), "threshold_from").join(" or ")}.`],
      ["Failures", "A failed target trial is a miss, and a failed non-target trial is left out."],
      ["Intervals", "They cover the choice of speakers, recordings and rooms, but not that of training runs."],
    ])),
    DATA.runs.map(runCard),
    grid(Object.entries(DATA.models).filter(([name]) => distinct(systems, "model").includes(name)).map(modelCard)),
  ],
});
