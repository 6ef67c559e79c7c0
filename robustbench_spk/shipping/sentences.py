"""The decision of `ship` in sentences: the verdict, what fails, the gain, and what would help."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from robustbench_spk.analysis.deployments import IN_WORDS, Deployments
from robustbench_spk.analysis.wording import change, figure, listed
from robustbench_spk.metrics.support import LEAST_SPEAKERS, chance_warning
from robustbench_spk.results import tables
from robustbench_spk.shipping.judgement import overall
from robustbench_spk.study.ship_options import CANNOT_TELL, FAILS, SHIPS

_MOST_ROWS, _MOST_GROWTH = 3, 100
_ERRORS = {
    "miss": ("max_miss_pct", "The lock-out is"),
    "false_accept": ("far_pct", "The false accepts are"),
}
_ENROLMENTS = {
    "": ", clean or degraded",
    "test": " that are clean. Degraded ones were not tested",
    "both": " that are degraded too. Clean ones were not tested",
}

Decision = Mapping[str, Any]
"""What run.json holds under `ship`."""


def decision_sentences(run: Deployments, decision: Decision) -> Iterator[str]:
    rows, name = run.rows(tables.SHIP, system=decision["system"]), run.system(decision["system"])
    requirement = (
        f"at most {decision['far_pct']:g} % false accepts and {decision['max_miss_pct']:g} % "
        "lock-out"
    )
    count = len(run.conditions) - 1
    scope = "on clean audio" + (f" and under {count} condition{'s' * (count > 1)}" * bool(count))
    clips = decision["enrol_clips"]
    scope += f", with enrolments of {clips} clip{'s' * (clips > 1)}"
    scope += _ENROLMENTS[decision["side"]] * bool(count)
    yield {
        SHIPS: f"Ships: {name} keeps to {requirement}, {scope}.",
        FAILS: f"Does not ship: {name} breaks the requirement of {requirement}.",
        CANNOT_TELL: f"The data cannot tell whether {name} keeps to {requirement}.",
    }[decision["verdict"]]
    for error in _ERRORS:
        yield from _errors(run, rows, error, decision)
    yield from _unmeasured(run, rows, decision)
    if decision["lacks_deployment"]:
        yield "Its results with degraded enrolments are missing, and those often let in the most."
    if not count:
        yield "Only clean audio was tested. Name the conditions that you expect with --stress."
    yield from _choice(run, decision)
    if decision["verdict"] != SHIPS:
        yield from _help(run, rows, decision)


def _place(run: Deployments, row: Any) -> str:
    return "on the field recordings" if row["side"] == tables.FIELD.name else run.place(row)


def _errors(run: Deployments, rows: pd.DataFrame, error: str, decision: Decision) -> Iterator[str]:
    """Where the error is over its limit, or else may be, or else is highest."""
    key, subject = _ERRORS[error]
    rows = rows.dropna(subset=f"{error}_pct").sort_values(f"{error}_pct", ascending=False)
    over = rows[rows[f"{error}_low_pct"] > decision[key]]
    open_ = rows[~(rows[f"{error}_high_pct"] <= decision[key])]
    shown = over if len(over) else open_ if len(open_) else rows[:1]
    places = [
        f"{figure(row, f'{error}_pct')} {_place(run, row)}"
        for row in shown[:_MOST_ROWS].to_dict("records")
    ]
    state = "over" if len(over) else "not shown to be within" if len(open_) else "within"
    more = f"; ship.csv has {len(shown) - _MOST_ROWS} more" * (len(shown) > _MOST_ROWS)
    if places:
        most = "" if len(open_) else "at most "
        yield f"{subject} {state} the limit: {most}{'; '.join(places)}{more}."


def _unmeasured(run: Deployments, rows: pd.DataFrame, decision: Decision) -> Iterator[str]:
    """What turns true speakers away, or may, without showing in the lock-out."""
    simulated = rows[rows.side != tables.FIELD.name]
    if simulated.refused_pct.any():
        worst = simulated.loc[simulated.refused_pct.idxmax()]
        yield (
            f"`verify` would refuse about {worst.refused_pct:.0f} % of the clips "
            f"{run.under(worst.condition)} as too short or too quiet. That adds to the "
            "lock-out."
        )
    for row in run.records(tables.FIELD, system=decision["system"]):
        if row["failed_pct"]:
            yield f"It fails on {figure(row, 'failed_pct')} of the field recordings."
        if not row["n_target"]:
            yield (
                "Its lock-out in the field is not known, and may be far higher: that needs "
                "recordings with speakers."
            )
        elif chance_warning(row["eer_pct"]):
            yield "Its EER in the field is near chance. Are the field's folders or labels speakers?"


def _choice(run: Deployments, decision: Decision) -> Iterator[str]:
    tried = len(run.rows(tables.REMEDIES))
    whose = f"{decision['development_speakers']} development speakers"
    if decision["split"]:
        whose += ", split off from the test data since there was no --dev"
    if len(run.rows(tables.FIELD)):
        whose += ", and a part of the field recordings"
    threshold = f"threshold of {decision['threshold']!r}"
    if tried > 1:
        yield f"The choice among {tried} systems and the {threshold} come from {whose}."
    else:
        yield f"The {threshold} comes from {whose}."
    if decision["system"] == decision["plain"]:
        if run.rows(tables.REMEDIES).stages.any():
            yield "No remedy clearly lowered the lock-out on them, so it is the plain model."
        return
    state = overall(run.rows(tables.SHIP, system=decision["plain"]).verdict)
    state = "may or may not ship" if state == CANNOT_TELL else state
    yield f"The plain {run.system(decision['plain'])} {state}, at a threshold set in the same way."
    if gains := run.records(tables.SHIP_GAINS):
        *by_side, row = gains
        text = (
            f"At equal false accepts, the remedy's mean lock-out is {row['lockout_pct']:.1f} % "
            f"against {row['baseline_lockout_pct']:.1f} %, a change of {change(row)}."
        )
        if apart := [f"{change(own)} {IN_WORDS[own['side']]}" for own in by_side]:
            text += f" With a threshold for each deployment, the change is {listed(apart)}."
        yield text


def _help(run: Deployments, rows: pd.DataFrame, decision: Decision) -> Iterator[str]:
    field, rows = (rows[(rows.side == tables.FIELD.name) == wanted] for wanted in (True, False))
    if decision["verdict"] == CANNOT_TELL:
        speakers = int(run.rows(tables.METRICS, condition="clean").n_speakers.min())
        growth, in_field = _growth(rows, decision), _growth(field, decision)
        if max(growth, in_field) > _MOST_GROWTH:
            yield "An estimate is at its limit or beyond, so more speakers would hardly help."
        elif growth > 1:
            more = max(math.ceil(speakers * growth), LEAST_SPEAKERS) - speakers
            yield (
                f"If the estimates hold, about {more} more test speakers than these {speakers} "
                "would settle it. More clips of the same speakers help little."
            )
        if in_field > 1:
            yield "To settle the field, give recordings of more speakers from it."
    if (pd.concat([rows, field]).miss_high_pct > decision["max_miss_pct"]).any():
        clips = decision["enrol_clips"]
        without = "a trial list" + " or an unlabelled field" * bool(field.miss_pct.isna().any())
        yield (
            f"More enrolment clips usually lower the lock-out. Try --enrol-clips {clips + 2} in "
            f"place of {clips}, without {without}."
        )
        if not run.rows(tables.REMEDIES).stages.any():
            yield "No remedy was tried. Most are fitted on other speakers, which --train gives."
    held_back = decision["misses_without_margin_pct"] <= decision["max_miss_pct"]
    if held_back and (rows.miss_high_pct > decision["max_miss_pct"]).any():
        yield (
            "Without the threshold's safety margin, the development speakers met the "
            "requirement. More of them would allow a smaller margin."
        )
    if (rows.false_accept_low_pct > decision["far_pct"]).any():
        yield "The threshold did not carry over. Give development speakers more like your users."


def _growth(rows: pd.DataFrame, decision: Decision) -> float:
    """By what factor the speakers must grow for every upper bound to come within its limit."""
    factors = [1.0]
    for error, (key, _) in _ERRORS.items():
        own = rows[rows[f"{error}_high_pct"] > decision[key]]
        estimate = own[f"{error}_pct"]
        room = (decision[key] - estimate).clip(lower=1e-9)
        factors += list(((own[f"{error}_high_pct"] - estimate) / room) ** 2)
    return max(factors)
