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
