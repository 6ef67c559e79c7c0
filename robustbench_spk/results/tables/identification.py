"""The tables of identification."""

from robustbench_spk.results.tables.declaration import CELL_COLUMNS, CELL_KEY, declare

IDENTIFICATION = declare(
    "identification",
    "Closed-set and open-set identification",
    CELL_COLUMNS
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
    key=CELL_KEY,
)
CONFUSION = declare(
    "confusion",
    "Who was named for whom",
    CELL_COLUMNS | {"speaker": "", "named": "Empty for a failure", "n": ""},
    key=CELL_KEY,
)
DECISIONS = declare(
    "decisions",
    "A classifier's rankings under both decision rules",
    CELL_COLUMNS | {"rule": "", "ranking": ""},
    dict.fromkeys(["correct_pct", "wrong_pct", "inconclusive_pct"], ""),
    key=CELL_KEY,
)
SCENARIOS = declare(
    "scenarios",
    "Each `--scenario` against its reference, on the same test clips",
    CELL_COLUMNS | dict.fromkeys(["scenario", "tested", "n_speakers", "n_tests", "n_correct"], ""),
    dict.fromkeys(["top1_pct", "reference_top1_pct", "change_pct", "top5_pct", "macro_f1"], ""),
    key=(*CELL_KEY, "scenario"),
)
