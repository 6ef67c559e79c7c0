"""The tables of one system under one condition."""

from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.results.schema import Table
from robustbench_spk.results.tables.declaration import (
    CELL_COLUMNS,
    CELL_KEY,
    SUPPORT_COLUMNS,
    SYSTEM_COLUMNS,
    common,
    declare,
)

_METRICS = {name: metric.definition or metric.label for name, metric in declared_metrics().items()}
_RATES = {
    "eer_pct": "The EER of the row's trials. Every rate is empty with too few speakers or trials",
    "lockout_pct": "True speakers turned away at the operating point",
    "intrusion_pct": "Impostors let in at the operating point",
    "miss_at_eer_pct": "True speakers turned away at the threshold of the clean EER",
    "false_accept_at_eer_pct": "Impostors let in at the threshold of the clean EER",
}
Z_COLUMNS = common("eer_z", "miss_z", "false_accept_z")


def _breakdown(name: str, about: str, columns: dict[str, str], *key: str) -> Table:
    """A table of the error rates in parts of a cell's trials. `key` adds to that of the cell."""
    every = columns | SUPPORT_COLUMNS | Z_COLUMNS
    return declare(name, about, every, _RATES, key=(*CELL_KEY, *key))


METRICS = declare(
    "metrics",
    "One row for each system and condition",
    SYSTEM_COLUMNS
    | common("condition")
    | SUPPORT_COLUMNS
    | {
        "n_failed": "The number of trials on which the system failed, over all draws",
        "threshold": "The threshold of the clean EER",
        **common("threshold_from", "family", "selection"),
        "note": "Any caveat about the condition",
        "curve": "The last of the curves that the condition lies on; `sweeps` has them all",
        "level": "The condition's level on that curve",
        **common("axis", "unit", "harder"),
    },
    _METRICS
    | {
        "added_eer_pct": "The EER minus that of clean audio on the same trials. For a selection "
        "of clean audio, minus that of its reference, as in `selections`",
        "cross_session_eer_pct": "The EER with only the target trials that cross sessions, where "
        "some do not",
        "denoised_clean_eer_pct": "The EER when this row's denoiser is applied to clean audio",
        "clean_cost_pct": "`denoised_clean_eer_pct` minus the clean EER without the denoiser",
        "distance_before": "The mean squared distance from a degraded embedding to the clean one",
        "distance_after": "The mean squared distance from a denoised embedding to the clean one",
        "si_sdr_before_db": "The degraded test clips' mean SI-SDR against the clean ones, if they "
        "line up",
        "si_sdr_after_db": "The enhanced test clips' mean SI-SDR against the clean ones",
        "si_sdr_gain_db": "`si_sdr_after_db` minus `si_sdr_before_db`",
    },
    key=CELL_KEY,
)
OPERATING_POINTS = declare(
    "operating_points",
    "Both errors at the fixed threshold for each `--far`",
    CELL_COLUMNS
    | common("far_pct", "threshold_on", "threshold_from")
    | {"note": "Why the row has no figures, if it has none"},
    {
        "threshold": "The lowest score that is accepted",
        "miss_pct": "True speakers turned away at the threshold",
        "false_accept_pct": "Impostors let in at the threshold",
        "retuned_miss_pct": "Misses if the threshold were set again on this condition's trials",
    },
    key=(*CELL_KEY, "far_pct"),
)
REPEATS = declare(
    "repeats",
    "Each draw of `--repeats` by itself, to show their spread",
    CELL_COLUMNS | common("repeat") | SUPPORT_COLUMNS,
    _RATES,
    key=CELL_KEY,
)
SOURCES = _breakdown(
    "sources",
    "The error rates under each part of a folder of noises or rooms",
    CELL_COLUMNS
    | {
        "step": "The step of the condition that draws from the folder",
        "source": "The subfolder, or else the recording, that the row's trials drew",
    },
)
GROUPS = _breakdown(
    "groups",
    "The error rates by gender, language and each `--group`",
    CELL_COLUMNS
    | common("column")
    | {"group": "The value that both sides of the row's trials have in `column`"},
    "column",
)
MISMATCH = _breakdown(
    "mismatch",
    "For each `--group`, the error rates of each pair of an enrolment's and a test clip's value",
    common("column")
    | {
        "enrol_value": "The enrolment's value in `column`",
        "test_value": "The test clip's value in `column`",
    }
    | CELL_COLUMNS,
    "column",
)
LANGUAGES = _breakdown(
    "languages",
    "The error rates of each pair of an enrolment's and a test clip's language",
    CELL_COLUMNS
    | {"enrol_language": "The enrolment's language", "test_language": "The test clip's language"},
)
SPEAKERS = declare(
    "speakers",
    "Each speaker's errors at the threshold of the clean EER. One speaker has no interval",
    CELL_COLUMNS
    | common("speaker")
    | {
        "n_target": "The number of the speaker's target trials",
        "misses": "The number of the speaker's target trials that are rejected",
        "n_nontarget": "The number of non-target trials with the speaker on either side",
        "false_accepts": "The number of accepted non-target trials with the speaker on either side",
        "miss_at_eer_pct": "`misses` as a share of `n_target`. Empty with too few trials",
        "false_accept_at_eer_pct": "`false_accepts` as a share of `n_nontarget`. Empty with too "
        "few trials",
    },
    key=CELL_KEY,
)
DETAILS = declare(
    "details",
    "DET curves and the worst trials",
    CELL_COLUMNS
    | {
        "det_miss": "The miss rates along the DET curve, from 0 to 1",
        "det_false_accept": "The false-accept rates along the DET curve, from 0 to 1",
        "worst": "The lowest-scoring target and highest-scoring non-target trials, as JSON",
    },
    key=CELL_KEY,
    csv=False,
)
CELLS = declare(
    "cells",
    "The hashes that decide whether two results may be merged or paired",
    CELL_COLUMNS
    | {
        "key": "A hash of all that decides the scores. Cells with equal keys hold the same scores",
        "basis": "A value that is equal where the same trials are selected",
        "pairing": "A hash that is equal where the resamples are of the same trials and sources",
        "digest": "A hash of the scores",
    },
    csv=False,
    on_page=False,
)
RESAMPLES = declare(
    "resamples",
    "Each metric's bootstrap resamples",
    CELL_COLUMNS
    | {"metric": "The metric's column in `metrics`", "values": "The estimate, then its resamples"},
    csv=False,
    on_page=False,
)
THRESHOLDS = declare(
    "thresholds",
    "Each fixed threshold's bootstrap resamples",
    common("system", "far_pct")
    | {
        "n_nontarget": "The number of non-target trials that set the threshold",
        "values": "The threshold, then its resamples",
    },
    csv=False,
    on_page=False,
)
