"""The tables of the worst case: attacks, and the findings of a search."""

from robustbench_spk.results.tables.declaration import CELL_COLUMNS, CELL_KEY, common, declare

ATTACKS = declare(
    "attacks",
    "How often each attack succeeds at the system's fixed threshold, on the sample of trials",
    CELL_COLUMNS
    | {
        "attacker": "`white-box` if the attack is made for the system's model, or else `transfer`",
        "source": "The model that the attack is made for",
        "unaware_of": "The later steps and stages that the attacker does not know of",
        "snr_db": "The attack's budget: the lowest SNR that it may bring a clip to",
        "far_pct": "The false-accept rate that the threshold was set for. Empty where the "
        "threshold is that of the clean EER",
        "threshold": "The system's fixed threshold",
        **common("threshold_on"),
        "n_speakers": "The number of speakers with target trials in the sample",
        "n_target": "The number of target trials in the sample",
        "n_nontarget": "The number of non-target trials in the sample",
        "n_failed": "The number of trials on which the system failed",
        "n_not_attacked": "The number of trials that `source` failed on, and that were scored "
        "unchanged",
    },
    {
        "impostor_success_pct": "Impostors let in under attack",
        "evasion_success_pct": "True speakers turned away under attack",
        "control_impostor_success_pct": "Impostors let in when white noise of equal power takes "
        "the attack's place",
        "control_evasion_success_pct": "True speakers turned away when white noise of equal power "
        "takes the attack's place",
        "unattacked_impostor_success_pct": "Impostors let in with no attack, but any later steps",
        "unattacked_evasion_success_pct": "True speakers turned away with no attack, but any later "
        "steps",
        "reached_snr_db": "The mean SNR of the clips that the attack changed",
    },
    key=CELL_KEY,
)

BREAKING_POINT, COMBINATION, DIFFERENCE = "breaking point", "combination", "difference"
CONFIRMED, NOT_CONFIRMED, ONE_LEVEL = "confirmed", "not confirmed", "one level"

SEARCH = declare(
    "search",
    "What `search` found, as measured on the held-out speakers",
    {
        "finding": "The kind of finding: `breaking point`, `combination` or `difference`",
        **common("system"),
        "other": "In a difference, the system that is subtracted",
        "condition": "The condition that was found. For a breaking point, the mildest level that "
        "broke the system, or else the hardest",
        "status": "For a breaking point, as in `breaking_points`, or `one level`. For a chain, "
        "`confirmed` or `not confirmed`",
        "metric": "The metric of every rate in the row: `eer_pct` or `lockout_pct`",
        "limit_pct": "The rate at which a system counts as broken",
        "curve": "The curve that a breaking point lies on",
        **common("unit"),
        "n_speakers": "The number of held-out speakers with target trials",
        **common("n_target", "n_nontarget"),
        "tried": "The number of conditions that the bisection measured",
        "chains_tried": "The combinations tried on the search half, with those that drop a step",
        "side": "The deployment in which it is worse: `test`, or `both` with degraded enrolments",
        "spec": "The condition as `--stress` takes it",
    },
    {
        "level": "The level at which the rate reaches `limit_pct`",
        "rate_pct": "The rate under the condition",
        "clean_pct": "The rate on clean audio",
        "expected_pct": "The clean rate, plus what each step of a combination adds alone",
        "excess_pct": "`rate_pct` minus `expected_pct`. Its interval holds for all of a system's "
        "combinations at once",
        "other_pct": "The rate of `other` under the condition",
        "difference_pct": "The system's rate minus that of `other`, as in `comparisons`",
    },
    key=("finding", "system"),
)
