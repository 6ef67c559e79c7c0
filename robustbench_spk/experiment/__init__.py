"""The design of an experiment: conditions, sweeps, protocols and scenarios."""

SELECTIONS = {
    "language": "cross, same, bilingual, cross-all, seen, unseen: selects trials",
    "impostors": "same-gender, same-language, same-COLUMN, nearest@SPEAKERS: selects trials",
}
"""The families of `--stress` that select trials and leave the audio alone."""
