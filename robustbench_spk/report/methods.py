"""How a run's figures were made: a paragraph for a paper's reader, and the terms that it uses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import Deployments
from robustbench_spk.analysis.wording import BEST_CASE_NOTE, RunTables, listed
from robustbench_spk.attacks.results import attack_rows
from robustbench_spk.report import captions
from robustbench_spk.report.merging import Results
from robustbench_spk.results import tables

Info = Mapping[str, Any]

_UNKNOWN = "not stated"
_SPEECH = {"active": "the active speech level (ITU-T P.56)"}
TERMS = {
    "SNR": "SNR is the level of the speech over that of the noise.",
    "RT60": "RT60 is the time that a room's echo takes to fall by 60 dB.",
    "PLDA": "PLDA scores a trial by a model of how embeddings vary within and between speakers.",
    "i-MAP": "i-MAP replaces a degraded embedding by the most probable clean one.",
    "DAE": "A DAE is a denoising autoencoder, a network that learns to clean embeddings.",
}
_SPELLED_OUT = {
    "enhancer": {
        "spectral": "spectral gating",
        "rnnoise": "the recurrent noise suppressor RNNoise",
        "wpe": "dereverberation by weighted prediction error (WPE)",
        "vad": "voice activity detection (Silero VAD)",
    },
    "denoiser": {
        "shift": "subtracting the mean offset (mean shift)",
        "imap": "the maximum a posteriori estimate of the clean embedding (i-MAP)",
        "nap": "nuisance attribute projection (NAP)",
        "dae": "a residual denoising autoencoder (DAE)",
        "stacked-dae": "two stacked denoising autoencoders (stacked DAE)",
    },
    "backend": {
        "cosine": "cosine similarity (where no back end is named)",
        "centered-cosine": "cosine similarity after subtracting a mean (centred cosine)",
        "plda": "two-covariance probabilistic linear discriminant analysis (PLDA)",
    },
    "norm": {
        "z": "zero normalisation (Z-norm)",
        "t": "test normalisation (T-norm)",
        "zt": "zero and then test normalisation (ZT-norm)",
        "s": "symmetric normalisation (S-norm)",
        "as": "adaptive symmetric normalisation (AS-norm)",
        "h": "handset normalisation (H-norm)",
        "cdf": "the normal distribution function of the cohort's scores (CDF-norm)",
    },
}
_STAGE_OPENINGS = {
    "enhancer": "Where a system names it, audio was enhanced by",
    "denoiser": "Where a system names it, embeddings were denoised by",
    "backend": "Trials were scored by",
    "norm": "Where a system names it, scores were normalised against a cohort by",
}
_REGIMES = {
    "matched": "Unless marked otherwise, a denoiser was trained on pairs of clean and degraded "
    "clips under the tested condition.",
    "multi": "A multi denoiser was trained on all training conditions together.",
    "unseen": "An unseen denoiser was trained only on other kinds of stress than the tested one.",
    "deployed": "A deployed denoiser was trained on all training conditions together, and applied "
    "to every clip.",
    "blind": "A blind denoiser was not told the condition: it mixed one denoiser for each training "
    "condition, weighted by a classifier's posterior for the clip.",
}
_SIMULATED = {
    "noise": "was synthesised",
    "reverb": "was simulated, with image sources and ray tracing",
}


def snr_definition(study: Mapping[str, Any]) -> str:
    level = _SPEECH.get(study.get("snr_reference", ""), "the power of the whole clip")
    return f"{level} over the power of the noise that was mixed in"


def methods_paragraph(results: Results) -> str:
    """The data, the systems, the stress, the protocols, the statistics and the limits."""
    run, infos = results.deployments, [each.info for each in results.runs]
    version = run.info["versions"]["robustbench-spk"]
    sentences = [f"We used robustbench-spk {version} on {captions.tested_on(run.info)}"]
    sentences += _enrolments(run.info)
    sentences += _systems(run, results.models)
    sentences += _other_speakers(infos)
    if len(run.conditions) > 1:
        sentences += _conditions(run, infos)
    if tables.ATTACKS in results.with_attacks:
        sentences += _attacks(attack_rows(results.with_attacks))
    elif len(run.conditions) == 1:
        sentences.append("The audio was not degraded.")
    sentences += _field(run)
    for each in results.runs:
        sentences += _identification(each.info["study"]) if each.has(tables.IDENTIFICATION) else []
        sentences += _search(run, each.info) if each.info.get("search") else []
        sentences += _ship(run, each.info["ship"]) if each.info.get("ship") else []
    sentences += _statistics(run, infos)
    caveats = (caveat for each in infos for caveat in each["methods_caveats"])
    sentences += (re.sub(r"; see \w+\.csv", "", caveat) for caveat in caveats)
    return " ".join(dict.fromkeys(sentences))


def _enrolments(info: Info) -> Iterator[str]:
    sizes = [str(size) for size in info["study"]["enrol_clips"]]
    if sizes != ["1"]:
        yield f"Speakers were enrolled with {' or '.join(sizes)} clips."


def _systems(run: RunTables, records: Mapping[str, Any]) -> Iterator[str]:
    trained_on = defaultdict(list)
    for record in records.values():
        card, label = record["card"], record["label"]
        built = card.get("architecture") or _UNKNOWN
        # Code that states no architecture has its own name in that place.
        if built != _UNKNOWN and not (card.get("source") == "Python code" and built.isidentifier()):
            yield f"The model {label} was {_with_article(built)}."
        trained_on[card.get("training_data") or _UNKNOWN].append(label)
    for data, labels in trained_on.items():
        if data != _UNKNOWN:
            verb = "was" if len(labels) == 1 else "were"
            yield f"{listed(labels, None)} {verb} trained on {data.rstrip('.')}."
    systems = run.systems
    yield f"The systems were: {'; '.join(map(run.label, systems.index))}."
    for column, opening in _STAGE_OPENINGS.items():
        specs, known = systems[column].dropna().unique(), _SPELLED_OUT[column]
        heads = dict.fromkeys(re.split("[,:]", spec)[0] for spec in specs)
        if ways := [known[head] for head in heads if head in known]:
            yield f"{opening} {' or '.join(ways)}."
    yield from (text for regime, text in _REGIMES.items() if regime in set(systems.regime))
    if systems.told_condition.any():
        yield BEST_CASE_NOTE


def _with_article(phrase: str) -> str:
    if phrase.startswith(("a ", "an ")):
        return phrase
    return f"{'an' if re.match('[aeiouAEIOU]|x-|RBF|LSTM', phrase) else 'a'} {phrase}"


def _other_speakers(infos: Sequence[Info]) -> Iterator[str]:
    for info in infos:
        data, study = info["data"], info["study"]
        if count := data.get("training_speakers"):
            names = listed([_last_name(path) for path in pd.Series(study["train"])], None)
            yield (
                f"Back ends, cohorts and denoisers that need training were fitted on {count:,} "
                f"speakers outside the test ({names})."
            )
        if count := data.get("development_speakers"):
            name = _last_name(study["dev"]) if study["dev"] else "the other half of the corpus"
            yield f"The development set had {count:,} speakers outside the test ({name})."


def _last_name(path: str) -> str:
    """A reader has no use for the folders of the author's machine."""
    return re.split(r"[\\/]", path.rstrip("\\/"))[-1]


def _conditions(run: Deployments, infos: Sequence[Info]) -> Iterator[str]:
    sweeps, study = run.rows(tables.SWEEPS), infos[0]["study"]
    phrases = [
        f"{label} ({f'{axis} {listed(list(own.written), None)} {unit}'.strip()})"
        for (label, axis, unit), own in sweeps.groupby(["label", "axis", "unit"], sort=False)
    ]
    phrases += list(run.conditions.label.drop(["clean", *sweeps.condition], errors="ignore"))
    yield f"Besides clean audio, the conditions were: {'; '.join(phrases)}."
    for info in infos:
        yield from filter(None, map(_origin, info.get("stress", [])))
    if run.both:
        yield (
            "Each condition was scored in two deployments at the same thresholds: with clean "
            "enrolments, and with the enrolments degraded too, each clip by its own draws."
        )
    else:
        yield from captions.deployment_notes(run)
    if run.degrades:
        yield f"Every system heard the same degraded audio, drawn with seed {study['seed']}."
    if study.get("repeats", 1) > 1:
        yield f"Random stress was drawn {study['repeats']} times, and the draws were pooled."
    axes = {*run.rows(tables.METRICS).axis, *sweeps.axis}
    if "SNR" in axes:
        yield f"The signal-to-noise ratio (SNR) is {snr_definition(study)}."
    if "RT60" in axes:
        yield "The reverberation time (RT60) is the measured broadband T30 of the impulse response."


def _origin(stress: Info) -> str:
    """Whether a kind of stress was recorded or simulated, where its name does not say so."""
    label, family, count = stress["label"], stress["family"], stress["recordings"]
    if family == "scene":
        return (
            f"The scene {label} drew a whole chain of degradations anew for each clip; it is "
            f"{stress['note'].partition(';')[0].partition(' (see ')[0]}."
        )
    if count:
        voices = " of synthetic voices" * ("synthetic voices" in stress["note"])
        return f"The {label} was drawn from {count:,} audio file{'s' * (count > 1)}{voices}."
    if family in ("distance", "microphone", "replay", "voice"):
        return f"The {label} was simulated."
    return f"The {label} {_SIMULATED[family]}." if family in _SIMULATED else ""


def _attacks(rows: pd.DataFrame) -> Iterator[str]:
    sizes = " or ".join(f"{n:,}" for n in (rows.n_target + rows.n_nontarget).unique())
    phrases = []
    for label, own in rows.groupby("series_label", sort=False):
        levels = [f"{level:g}" for level in own.snr_db.unique()]
        ladder = f", SNR {listed(levels, None)} dB" * (len(levels) > 1)
        phrases.append(f"{label} ({' or '.join(own.attacker.unique())}{ladder})")
    yield f"The test side of a seeded sample of {sizes} trials was attacked, outside the ranking:"
    yield f"{'; '.join(phrases)}."
    if rows.unaware_of.any():
        yield "The attacker did not know of later steps and stages."
    yield "White noise of equal power was the control. Success rates are lower bounds."


def _field(run: RunTables) -> Iterator[str]:
    for row in run.rows(tables.FIELD).head(1).itertuples():
        yield (
            f"The systems were also scored, at the same thresholds, on {row.n_recordings:,} "
            "recordings from the deployment, on which nothing was fitted."
        )
        if row.upper_bound:
            yield "Their speakers were unknown, so false accepts on them are an upper bound."


def _identification(study: Info) -> Iterator[str]:
    split = str(study.get("identify") or "0.7")
    how = f"by {split} cross-validation" if "fold" in split else f"with a share of {split} to enrol"
    by_session = study.get("split_by") == "session"
    unit = "by session where there were several" if by_session else "by file"
    yield (
        f"For identification, each speaker's clips were split {unit}, {how}, and each test clip "
        "was assigned to the enrolled speaker with the highest score."
    )
    if share := study.get("impostors"):
        yield f"In the open set, {100 * share:g} % of the speakers were tested but never enrolled."


def _search(run: RunTables, info: Info) -> Iterator[str]:
    search, study = info["search"], info["study"]
    options = search["options"]
    sampler = "Optuna's TPE sampler" if options["optimiser"] == "tpe" else "random search"
    by_eer = options["metric"] == "eer"
    rate, limit = ("EER", study["breaking_eer"]) if by_eer else ("lock-out", study["breaking_miss"])
    yield (
        f"These conditions came from a search of at most {options['budget']} for each system. The "
        f"level at which the {rate} reaches {limit:g} % was bisected on the held-out speakers."
    )
    combined = run.rows(tables.SEARCH).chains_tried.any()
    if combined:
        yield (
            f"Steps that each added at most {options['little_harm']:g} points were combined. Where "
            f"there were too many combinations to try, {sampler} chose among them."
        )
    if options["between"]:
        yield (
            f"The chains under which {listed(options['between'])} differ most were sought by "
            f"{sampler}, with steps of any harm."
        )
    if combined or options["between"]:
        clips = f"{search['clips']:,} clips of " if "clips" in search else ""
        yield (
            f"Chains were chosen on {clips}{search['speakers']:,} other speakers, with other draws "
            "of the stress, and were then tested on the held-out speakers."
        )


def _ship(run: RunTables, decision: Info) -> Iterator[str]:
    yield (
        f"The requirement was at most {decision['far_pct']:g} % false accepts and "
        f"{decision['max_miss_pct']:g} % misses under every condition and deployment, and counted "
        "as met only if the upper bounds of all intervals were within it."
    )
    chosen = run.system(decision["system"]) if decision["system"] in run.systems.index else ""
    yield (
        f"The system{f' ({chosen})' * bool(chosen)} and its threshold were chosen on the "
        "development speakers, before any test trial was scored."
    )


def _statistics(run: RunTables, infos: Sequence[Info]) -> Iterator[str]:
    method = infos[0]["method"]
    yield f"The equal error rate (EER) is {method['eer_rule']}."
    yield from captions.threshold_notes(run)
    if run.rows(tables.METRICS).n_failed.any():
        yield "A failed target trial counted as a miss, and a failed non-target trial was left out."
    yield (
        f"Intervals are 95 % intervals from {method['resamples']:,} bootstrap resamples of the "
        "speakers, applied to both sides of a trial."
    )
    if run.degrades and all(each["format"] > 1 for each in infos):
        yield "Where a condition draws from enough recordings or rooms, those were resampled too."
    if len(run.systems) > 1:
        yield (
            "Systems were compared on the same resamples, and the intervals of their differences "
            "hold for all conditions at once."
        )
