"""The tables of the worst case: attacks, and the findings of a search."""

from robustbench_spk.results.tables.declaration import CELL_COLUMNS, CELL_KEY, declare

ATTACKS = declare(
    "attacks",
    "How often each attack succeeds at the system's fixed threshold, on the sample of trials",
    CELL_COLUMNS
    | {
        "attacker": "`white-box` if it is made for the system's own model, or else `transfer`",
        "source": "The model that it is made for",
        "unaware_of": "The later steps and stages that the attacker does not know of",
        "snr_db": "The budget",
        "far_pct": "What the threshold was set for. Empty where it is that of the clean EER",
        "threshold": "",
        "threshold_on": "The condition that set it",
        "n_speakers": "Speakers with target trials in the sample",
        "n_target": "",
        "n_nontarget": "",
        "n_failed": "Trials on which the system failed",
        "n_not_attacked": "Trials that the source could not take, which were scored unchanged",
    },
    {
        "impostor_success_pct": "Impostors let in under attack",
        "evasion_success_pct": "True speakers turned away under attack",
        "control_impostor_success_pct": "With white noise of equal power in place of the attack",
        "control_evasion_success_pct": "Likewise",
        "unattacked_impostor_success_pct": "With neither, but with any later steps",
        "unattacked_evasion_success_pct": "Likewise",
        "reached_snr_db": "The mean over the clips that were changed",
    },
    key=CELL_KEY,
)

BREAKING_POINT, COMBINATION, DIFFERENCE = "breaking point", "combination", "difference"
CONFIRMED, NOT_CONFIRMED, ONE_LEVEL = "confirmed", "not confirmed", "one level"

SEARCH = declare(
    "search",
    "What `search` found, as measured on the held-out speakers",
    {
        "finding": "`breaking point`, `combination` or `difference`",
        "system": "",
        "other": "In a difference, the system that is subtracted",
        "condition": "For a breaking point, the mildest level that broke, or else the hardest",
        "status": "As in `breaking_points`, or `one level`; for a chain, `confirmed` or "
        "`not confirmed`",
        "metric": "`eer_pct` or `lockout_pct`, of which all rates here are",
        "limit_pct": "The rate at which a system breaks",
        "curve": "That of a breaking point",
        "unit": "Of its level",
        "n_speakers": "Held-out speakers with target trials",
        "n_target": "",
        "n_nontarget": "",
        "tried": "The conditions that a bisection took",
        "chains_tried": "The combinations that the system was tried under, on the search half",
        "spec": "The condition as `--stress` takes it",
    },
    {
        "level": "The breaking point",
        "rate_pct": "Under the condition",
        "clean_pct": "On clean audio",
        "expected_pct": "The clean rate, plus what each step of a combination adds alone",
        "excess_pct": "The rate less that. It holds for all of a system's combinations at once",
        "other_pct": "The other system's rate",
        "difference_pct": "As in `comparisons`",
    },
    key=("finding", "system"),
)
