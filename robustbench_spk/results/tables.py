"""Every table of a run folder, declared once."""

from typing import Any

from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.results.schema import Table

TABLES: dict[str, Table] = {}


def _declare(
    name: str,
    about: str,
    columns: dict[str, str],
    figures: dict[str, str] | None = None,
    key: tuple[str, ...] = (),
    **options: Any,
) -> Table:
    TABLES[name] = Table(name, about, key, columns, figures or {}, **options)
    return TABLES[name]


_CELL_KEY = ("system", "condition")
_CELL = {"system": "", "condition": ""}
STAGE_COLUMNS = {
    "backend": "",
    "norm": "",
    "denoiser": "Or any other embedding stage",
    "regime": "The denoiser's",
}
_SYSTEM = {"system": "Its parts, joined by `+`", "model": ""} | STAGE_COLUMNS
_SUPPORT = {
    "n_speakers": "Speakers with target trials",
    "n_target": "Target trials, in one draw",
    "n_nontarget": "Non-target trials, in one draw",
}
_RATES = {
    "eer_pct": "Empty where the cell has too few speakers or trials",
    "lockout_pct": "At the operating point",
    "miss_pct": "At the threshold of the clean EER",
    "false_accept_pct": "Likewise",
}
_PAIR = {"system": "", "other": "The system that is subtracted"}
_SIGNIFICANT = {"significant": "The interval excludes zero"}
_METRICS = {name: metric.definition or metric.label for name, metric in declared_metrics().items()}

# What was run.

SYSTEMS = _declare(
    "systems",
    "The systems",
    _SYSTEM
    | {
        "label": "Its name in sentences",
        "baseline": "Itself without its last treatment",
        "told_condition": "A stage is told how each clip was degraded, so this is a best case",
    },
    key=("system",),
)
CONDITIONS = _declare(
    "conditions",
    "The conditions",
    {
        "condition": "",
        "label": "Its name in sentences",
        "family": "",
        "selection": "The rule that selects its trials",
        "audio": "The condition with the same audio and all trials",
        "repeats": "Draws pooled",
        "in_score": "It counts in the robustness score",
        "note": "",
    },
    key=("condition",),
)
SWEEPS = _declare(
    "sweeps",
    "The conditions along each curve. One condition may lie on several",
    {
        "curve": "",
        "label": "",
        "axis": "",
        "unit": "",
        "harder": "`up` or `down`",
        "condition": "",
        "level": "A range counts at its middle",
        "written": "The level as written",
    },
    key=("curve", "level"),
)
_TRIALS = {
    "enrol": "",
    "test": "",
    "target": "",
    "test_id": "The test clip",
    "enrol_speaker": "By number, in order of label",
    "test_speaker": "Likewise",
    "pair": "A number that the trial's clips alone decide",
}
TRIALS = _declare(
    "trials", "The trials, in the order of the scores", _TRIALS, csv=False, on_page=False
)
DEV_TRIALS = _declare("dev_trials", "Those of `--dev`", _TRIALS, csv=False, on_page=False)
PERTURBATIONS = _declare(
    "perturbations",
    "What was drawn and measured at each step for each clip. Further columns depend on the stress",
    {"condition": "", "side": "", "repeat": "From 0", "id": "The clip", "step": ""},
    on_page=False,
    open=True,
)
LEFT_OUT = _declare(
    "left_out",
    "Unusable clips that were skipped",
    {"data": "", "id": "", "problem": ""},
    on_page=False,
)
FAILURES = _declare(
    "failures",
    "Clips on which a model failed",
    {"model": "", "data": "Test, development or training", "condition": "", "id": "", "reason": ""},
    key=("model", "data", "condition"),
)
FITTED = _declare(
    "fitted",
    "The files of fitted back ends and denoisers",
    {"system": "", "kind": "", "condition": "", "file": ""},
    on_page=False,
)

# One system under one condition.

METRICS = _declare(
    "metrics",
    "One row for each system and condition",
    _SYSTEM
    | {"condition": ""}
    | _SUPPORT
    | {
        "n_failed": "Trials on which the model failed, over all draws",
        "threshold": "That of the clean EER",
        "threshold_from": "Whose trials set the thresholds",
        "family": "",
        "selection": "",
        "note": "",
        "curve": "The last of the condition's curves; `sweeps` has them all",
        "level": "",
        "axis": "",
        "unit": "",
        "harder": "",
    },
    _METRICS
    | {
        "added_eer_pct": "The paired change from clean audio on the same trials",
        "cross_session_eer_pct": "With only the target trials that cross sessions, if some do not",
        "denoised_clean_eer_pct": "The EER when this row's denoiser is applied to clean audio",
        "clean_cost_pct": "What that adds to the clean EER",
        "distance_before": "The mean squared distance to the clean embedding",
        "distance_after": "The same after the denoiser",
    },
    key=_CELL_KEY,
)
OPERATING_POINTS = _declare(
    "operating_points",
    "Both errors at the fixed threshold for each `--far`",
    _CELL
    | {
        "far_pct": "The false-accept rate asked for",
        "threshold_on": "The condition that set the threshold",
        "threshold_from": "Whose trials set it",
        "note": "Why a row has no figures",
    },
    {
        "threshold": "Scores at or above it are accepted",
        "miss_pct": "True speakers turned away",
        "false_accept_pct": "Impostors let in",
        "retuned_miss_pct": "Misses if the threshold were set again on this condition's trials",
    },
    key=(*_CELL_KEY, "far_pct"),
)
REPEATS = _declare(
    "repeats",
    "Each draw of `--repeats` by itself, to show their spread",
    _CELL | {"repeat": "From 0"} | _SUPPORT,
    _RATES,
    key=_CELL_KEY,
)
SOURCES = _declare(
    "sources",
    "A folder of recordings, broken down",
    _CELL | {"step": "", "source": "A subfolder, or else a recording"} | _SUPPORT,
    _RATES,
    key=_CELL_KEY,
)
GROUPS = _declare(
    "groups",
    "By gender, language and each `--group`. A group's trials have both sides in it",
    _CELL | {"column": "", "group": ""} | _SUPPORT,
    _RATES,
    key=(*_CELL_KEY, "column"),
)
MISMATCH = _declare(
    "mismatch",
    "For each `--group`, the enrolment's value by the test's",
    {"column": "", "enrol_value": "", "test_value": ""} | _CELL | _SUPPORT,
    _RATES,
    key=(*_CELL_KEY, "column"),
)
LANGUAGES = _declare(
    "languages",
    "The enrolment's language by the test's",
    _CELL | {"enrol_language": "", "test_language": ""} | _SUPPORT,
    _RATES,
    key=_CELL_KEY,
)
SPEAKERS = _declare(
    "speakers",
    "Each speaker's errors at the threshold of the clean EER. One speaker has no interval",
    _CELL
    | dict.fromkeys(["speaker", "n_target", "misses", "n_nontarget"], "")
    | {"false_accepts": "Counted for both speakers", "miss_pct": "", "false_accept_pct": ""},
    key=_CELL_KEY,
)
DETAILS = _declare(
    "details",
    "DET curves, score histograms and the worst trials",
    _CELL
    | dict.fromkeys(["det_miss", "det_false_accept", "lowest", "highest"], "")
    | dict.fromkeys(["targets", "nontargets", "worst"], ""),
    key=_CELL_KEY,
    csv=False,
)
CELLS = _declare(
    "cells",
    "What decides whether two results may be merged or paired",
    _CELL
    | {
        "key": "Equal keys hold the same scores",
        "basis": "Equal where the same trials are selected",
        "pairing": "Equal where the stored resamples are of the same trials and sources",
        "digest": "Of the scores",
    },
    csv=False,
    on_page=False,
)
RESAMPLES = _declare(
    "resamples",
    "Each metric's estimate, followed by its resamples",
    _CELL | {"metric": "", "values": ""},
    csv=False,
    on_page=False,
)
THRESHOLDS = _declare(
    "thresholds",
    "The same for each threshold",
    {"system": "", "far_pct": "", "n_nontarget": "The trials that set it", "values": ""},
    csv=False,
    on_page=False,
)

# Identification.

IDENTIFICATION = _declare(
    "identification",
    "Closed-set and open-set identification",
    _CELL
    | dict.fromkeys(["n_speakers", "n_tests", "n_failed", "n_impostors"], "")
    | {
        "fold_f1": "Each fold's macro F1",
        "t_test_p": "Student's paired t test of those against the best, with Holm's correction",
        "tied_with_best": "That test shows no difference",
    },
    dict.fromkeys(["top1_pct", "top3_pct", "top5_pct", "macro_f1"], "")
    | {
        "open_set_eer_pct": "Where misses equal false alarms",
        "identified_at_10_pct": "Named correctly at 10 % false alarms",
    },
    key=_CELL_KEY,
)
CONFUSION = _declare(
    "confusion",
    "Who was named for whom",
    _CELL | {"speaker": "", "named": "Empty for a failure", "n": ""},
    key=_CELL_KEY,
)
DECISIONS = _declare(
    "decisions",
    "A classifier's rankings under both decision rules",
    _CELL | {"rule": "", "ranking": ""},
    dict.fromkeys(["correct_pct", "wrong_pct", "inconclusive_pct"], ""),
    key=_CELL_KEY,
)
SCENARIOS = _declare(
    "scenarios",
    "Each `--scenario` against its reference, on the same test clips",
    _CELL | dict.fromkeys(["scenario", "tested", "n_speakers", "n_tests", "n_correct"], ""),
    dict.fromkeys(["top1_pct", "reference_top1_pct", "change_pct", "top5_pct", "macro_f1"], ""),
    key=(*_CELL_KEY, "scenario"),
)

# To look at and to listen to.

PROJECTIONS = _declare(
    "projections",
    "The points of the t-SNE pictures",
    dict.fromkeys(["model", "view", "condition", "denoiser", "perplexity", "id", "speaker"], "")
    | dict.fromkeys(["language", "gender", "x", "y"], ""),
    key=("model",),
    csv=False,
)
SEPARABILITY = _declare(
    "separability",
    "How far clean and degraded embeddings lie apart",
    {"model": "", "condition": "", "denoiser": ""},
    {"separability_pct": "50 % is mingled, and 100 % is two clouds"},
    key=("model", "condition", "denoiser"),
)
LISTEN = _declare(
    "listen",
    "One clip under each condition, with `--listen`",
    dict.fromkeys(["condition", "id", "seconds", "mp3", "bands", "spectrogram"], ""),
    key=("condition",),
    csv=False,
)

# Verdicts, which are computed again when runs are merged.

LEADERBOARD = _declare(
    "leaderboard",
    "The systems by their mean under stress. Those that are told the condition come last",
    _SYSTEM
    | {
        "rank": "",
        "tied_with_best": "No significant difference from the first",
        "told_condition": "",
        "worst_condition": "By the EER",
        "worst_lockout_condition": "",
        "n_failed": "",
    },
    {
        f"{scope}_{metric}": ""
        for metric in ("eer_pct", "lockout_pct")
        for scope in ("clean", "mean", "worst")
    },
    open=True,  # It has the same three figures for the metric of `--rank-by`.
)
COMPARISONS = _declare(
    "comparisons",
    "Every two systems under each condition, by the metric of `--rank-by`",
    _PAIR
    | {"condition": "", "value": "On the trials that both scored", "other_value": ""}
    | {"p_value": "Holds for all conditions of the pair at once, as the interval does"}
    | _SIGNIFICANT,
    {"difference": ""},
)
ROBUSTNESS = _declare(
    "robustness",
    'Every two systems by three meanings of "more robust"',
    _PAIR | {"meaning": "", "value": "", "other_value": ""} | _SIGNIFICANT,
    {"difference": ""},
)
TREATMENTS = _declare(
    "treatments",
    "Each system against its baseline, in EER and in lock-out",
    {"system": "", "baseline": "", "metric": "", "condition": "Empty for the mean under stress"}
    | {"value": "", "baseline_value": ""}
    | _SIGNIFICANT,
    {"difference": "A negative one is a gain"},
)
_BREAKING = {
    "system": "",
    "curve": "",
    "status": "`crossed`, `never reached` or `above from the start`",
    "unit": "",
    "mildest": "",
    "hardest": "",
}
_BREAKING_FIGURES = {
    "level": "Where the curve first reaches the limit. A bound beyond the tested levels is empty",
    "at_hardest_pct": "The rate at the hardest level",
}
BREAKING_POINTS = _declare(
    "breaking_points",
    "Where each curve reaches `--breaking-eer`",
    _BREAKING | {"eer_pct": "The limit"},
    _BREAKING_FIGURES,
)
LOCKOUT_POINTS = _declare(
    "lockout_points",
    "Where lock-out reaches `--breaking-miss`",
    _BREAKING | {"lockout_pct": "The limit"},
    _BREAKING_FIGURES,
)
SNR_GAPS = _declare(
    "snr_gaps",
    "How many dB more noise one system takes for the same EER",
    _PAIR | {"curve": "", "at_eer_pct": ""} | _SIGNIFICANT,
    {"gap_db": ""},
)
