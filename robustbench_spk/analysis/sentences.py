"""The verdicts in plain sentences. Each states what a table holds, and tests nothing itself."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from robustbench_spk.analysis import weak_spots
from robustbench_spk.analysis.attack_sentences import (
    attack_sentences,
    without_attacks,
)
from robustbench_spk.analysis.search_sentences import search_topics
from robustbench_spk.analysis.verdicts import EER, LOCKOUT, POINTS_ADDED, RATIO_TO_CLEAN, Criteria
from robustbench_spk.analysis.wording import Subjects, bounds, figure, listed
from robustbench_spk.metrics.base import Metric, declared_metrics
from robustbench_spk.metrics.support import LEAST_SPEAKERS, chance_warning
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames
from robustbench_spk.results.schema import with_bounds

_MOST_TREATMENTS = 8
_MOST_WARNINGS = 6
_LEAKY_RATIO = 2


def sentences(frames: Frames, criteria: Criteria) -> dict[str, list[str]]:
    """By topic, with the answer first. These are the main comparisons; the tables hold all."""
    whole, run = Subjects(frames), Subjects(without_attacks(frames))
    metric = declared_metrics()[criteria.rank_by]
    speakers = int(run.rows(tables.METRICS, condition="clean").n_speakers.min())
    if speakers < LEAST_SPEAKERS:
        none = (
            f"Only {speakers} speakers have target trials, and an interval needs {LEAST_SPEAKERS}. "
            "So there is no verdict."
        )
        return {"Overall": [none, *_faults(whole)]}
    if tables.SEARCH in frames:
        found = search_topics(run)
        found["Overall"] = [
            *_faults(whole),
            *_leaks(run, list(run.systems.index)),
            *found["Overall"],
        ]
        return {topic: lines for topic, lines in found.items() if lines}
    champions = run.champions()
    if pd.isna(run.rows(tables.LEADERBOARD)[with_bounds(f"mean_{criteria.rank_by}")[1]]).any():
        none = f"The ranking by {metric.label} has no interval, so there is no verdict."
        return {"Overall": [none, *_faults(whole)]}
    answer = [*_answer(run, criteria.rank_by), *_lockout(run, champions[0])]
    topics = {
        "Overall": [*_faults(whole), *_leaks(run, champions), *answer],
        "Attacks": list(attack_sentences(whole, metric)),
        "Model against model": [_duel(run, metric, *pair) for pair in _like_with_like(run)],
        "Operating points": list(_operating_points(run, champions)),
        "Breaking points": list(weak_spots.breaking_points(run, champions)),
        "Weak spots": list(weak_spots.hidden_by_pooling(run, champions[0])),
        "Treatments": list(_treatments(run)),
    }
    return {topic: lines for topic, lines in topics.items() if lines}


def _faults(run: Subjects) -> Iterator[str]:
    """What a reader must know before any figure: a model that does not work, or that fails."""
    board = run.rows(tables.LEADERBOARD)
    for row in board.drop_duplicates("model").head(_MOST_WARNINGS).to_dict("records"):
        if warning := chance_warning(row["clean_eer_pct"]):
            eer = figure(row, "clean_eer_pct")
            yield f"{run.system(row['system'])} has a clean EER of {eer}. {warning}"
    failing = board[board.n_failed > 0].drop_duplicates("model")
    for system in failing.system:
        rows = run.rows(tables.METRICS, system=system, selection="")
        most = rows.condition[rows.n_failed.idxmax()]
        yield (
            f"{run.system(system)} failed on {rows.n_failed.sum():,} trials, most often under "
            f"{run.condition(most)}."
        )
    if len(failing):
        yield (
            "A failed target trial is a miss. Failed non-target trials are left out, so compare "
            "systems by the verdicts, which use the trials that both scored."
        )


def _leaks(run: Subjects, systems: list[str]) -> Iterator[str]:
    """A system that lets everyone in locks nobody out, and would otherwise look the safest."""
    for system in systems:
        rows = run.rows(tables.OPERATING_POINTS, system=system)
        rows = rows[rows.false_accept_low_pct > _LEAKY_RATIO * rows.far_pct]
        if len(rows):
            worst = rows.loc[rows.false_accept_pct.idxmax()]
            yield (
                f"With its threshold set for {worst.far_pct:g} % false accepts, "
                f"{run.system(system)} lets in {figure(worst, 'false_accept_pct')} of impostors "
                f"under {run.condition(worst.condition)}."
            )


def _answer(run: Subjects, name: str) -> Iterator[str]:
    board, metric = run.rows(tables.LEADERBOARD), declared_metrics()[name]
    best, rivals = board.iloc[0], board.iloc[1:]
    stressed = best.worst_condition != "clean"
    figures = f"its {metric.label} on clean audio is {figure(best, f'clean_{name}', metric.unit)}"
    if stressed:
        figures = (
            f"its mean {metric.label} under stress is {figure(best, f'mean_{name}', metric.unit)}, "
            f"from {figure(best, f'clean_{name}', metric.unit)} on clean audio"
        )
    fair = rivals[~rivals.told_condition]
    tied = [run.system(system) for system in fair.system[fair.tied_with_best]]
    if fair.empty:
        yield f"{run.system(best.system)}: {figures}."
    elif tied:
        yield f"No clear winner. {run.system(best.system)} ranks first: {figures}."
        yield (
            f"There is no significant difference between it and {listed(tied)}, which does not "
            "show that they are equal."
        )
    else:
        others = "the other" if len(fair) == 1 else "every other"
        yield f"{run.system(best.system)} wins, with a significant lead over {others}: {figures}."
    if len(rivals) > len(fair):
        yield (
            "Systems that are told how each clip was degraded are a best case, and take no part "
            "in this answer."
        )


def _lockout(run: Subjects, system: str) -> Iterator[str]:
    """What one fixed threshold does, which the EER hides since it sets a new one each time."""
    rows = run.rows(tables.METRICS, system=system)
    points = run.rows(tables.OPERATING_POINTS, system=system, condition="clean")
    miss, accept, purpose = "miss_pct", "false_accept_pct", "its clean EER"
    if LOCKOUT in rows and rows[LOCKOUT].notna().all():
        miss, accept, purpose = (
            LOCKOUT,
            "intrusion_pct",
            f"{points.far_pct.iloc[0]:g} % false accepts",
        )
    clean, worst, laxest = (
        rows.iloc[0],
        rows.loc[rows[miss].idxmax()],
        rows.loc[rows[accept].idxmax()],
    )
    text = (
        f"With its threshold fixed for {purpose}, {run.system(system)} turns away "
        f"{figure(clean, miss)} of true speakers on clean audio"
    )
    if worst.condition != "clean":
        text += f", and {figure(worst, miss)} under {run.condition(worst.condition)}"
    yield (
        f"{text}. It lets in up to {figure(laxest, accept)} of impostors, under "
        f"{run.condition(laxest.condition)}."
    )


def _operating_points(run: Subjects, champions: list[str]) -> Iterator[str]:
    for system in (name for name in champions if not _near_chance(run, name)):
        for far, rows in run.rows(tables.OPERATING_POINTS, system=system).groupby(
            "far_pct", sort=False
        ):
            clean = rows.iloc[0]
            if pd.isna(clean.threshold):
                yield f"No threshold is given for {run.system(system)}: {clean.note}."
                continue
            laxest = rows.loc[rows.false_accept_pct.idxmax()]
            worst = rows.loc[rows.miss_pct.idxmax()]
            on = clean.threshold_on
            audio = (
                "all conditions"
                if on == "all"
                else run.condition(on)
                if on in run.conditions.index
                else on
            )
            text = (
                f"For {far:g} % false accepts, set {run.system(system)} to "
                f"{_threshold(clean)}, from {audio} of the {clean.threshold_from}. "
                f"It then misses {figure(worst, 'miss_pct')} under {run.condition(worst.condition)}"
            )
            if worst.condition != on and pd.notna(worst.retuned_miss_pct):
                retuned = figure(worst, "retuned_miss_pct")
                text += f"; a threshold for that condition would miss {retuned}"
            yield (
                f"{text}. It lets in up to {figure(laxest, 'false_accept_pct')}, under "
                f"{run.condition(laxest.condition)}."
            )


def _threshold(row: Any) -> str:
    """With all its stored digits, since scores may lie so close that rounding moves the errors."""
    width = row.threshold_high - row.threshold_low
    digits = max(1, 1 - math.floor(math.log10(width))) if width > 0 else 3
    return f"{row.threshold:.8g}{bounds(row.threshold_low, row.threshold_high, digits)}"


def _near_chance(run: Subjects, system: str) -> bool:
    return bool(chance_warning(run.rows(tables.LEADERBOARD, system=system).clean_eer_pct.iloc[0]))


def _like_with_like(run: Subjects) -> Iterator[tuple[str, str]]:
    """For each two of the best models, two systems that differ in the model alone."""
    board = run.rows(tables.LEADERBOARD, told_condition=False)
    stages = list(tables.STAGE_COLUMNS)
    for first, second in combinations(board.model.unique()[:3], 2):
        ours, theirs = board[board.model == first], board[board.model == second]
        alike = ours.merge(theirs, on=stages)
        if alike.empty:  # One brings its own back end, so only their treatments can be alike.
            alike = ours.merge(theirs, on=[name for name in stages if name != "backend"])
        yield alike.system_x.iloc[0], alike.system_y.iloc[0]


def _duel(run: Subjects, metric: Metric, first: str, second: str) -> str:
    names, sign = (run.system(first), run.system(second)), 1 if metric.lower_is_better else -1

    def better(row: Any) -> str:
        return names[int(sign * row["difference"] > 0)]

    rows = run.between(tables.COMPARISONS, first, second)
    winners = [better(row) for row in rows[rows.significant].to_dict("records")]
    wins = [
        f"{name} is significantly better under {winners.count(name)} of {len(rows)} conditions"
        for name in names
        if name in winners
    ]
    outcome = "; ".join(wins) or "no significant difference under any single condition"
    parts = [f"{names[0]} against {names[1]}: {outcome}."]
    subjects = {POINTS_ADDED: "change from clean audio", RATIO_TO_CLEAN: "ratio to clean audio"}
    for row in run.between(tables.ROBUSTNESS, first, second).dropna().to_dict("records"):
        if row["meaning"] in subjects and (_near_chance(run, first) or _near_chance(run, second)):
            continue  # Guessing cannot get worse, which is no robustness.
        subject = subjects.get(row["meaning"], f"mean {metric.label} under stress")
        digits = 1 if metric.unit == "%" and row["meaning"] != RATIO_TO_CLEAN else 2
        verdict = f"{better(row)} is better" if row["significant"] else "no significant difference"
        values = f"{row['value']:.{digits}f} against {row['other_value']:.{digits}f}"
        parts.append(f"In the {subject} ({values}), {verdict}.")
    # Every curve that shows a gap is named, whichever system it favours.
    gaps = run.between(tables.SNR_GAPS, first, second)
    for row in gaps[gaps.significant.astype(bool)].to_dict("records"):
        ahead = row["gap_db"] > 0
        ends = (row["gap_low_db"], row["gap_high_db"])
        low, high = ends if ahead else (-ends[1], -ends[0])
        parts.append(
            f"At {row['at_eer_pct']:.1f} % EER, {names[int(not ahead)]} withstands "
            f"{abs(row['gap_db']):.1f} dB{bounds(low, high)} more {run.curve(row['curve'])}."
        )
    return " ".join(parts)


def _treatments(run: Subjects) -> Iterator[str]:
    board = run.rows(tables.LEADERBOARD)
    treated = [system for system in board.system if run.systems.baseline[system]]
    for system in treated[:_MOST_TREATMENTS]:
        baseline, effects = run.systems.baseline[system], []
        for row in run.rows(tables.TREATMENTS, system=system, condition="").to_dict("records"):
            verb = "lowers" if row["difference"] < 0 else "raises"
            effect = verb if row["significant"] else "makes no significant difference to"
            effects.append(
                f"{effect} the mean {'EER' if row['metric'] == EER else 'lock-out'} "
                f"({row['baseline_value']:.1f} to {row['value']:.1f} %, a change of "
                f"{row['difference']:+.1f}{bounds(row['difference_low'], row['difference_high'])})"
            )
        added = run.systems.label[system].removeprefix(run.systems.label[baseline]).strip(",+ ")
        yield f"On {run.system(baseline)}, {added} {' and '.join(effects)}. {_cost(run, system)}"
    if len(treated) > _MOST_TREATMENTS:
        yield f"{len(treated) - _MOST_TREATMENTS} more are in treatments.csv."


def _cost(run: Subjects, system: str) -> str:
    """What a treatment does to clean audio."""
    if not run.systems.told_condition[system]:
        clean = run.rows(tables.TREATMENTS, system=system, condition="clean", metric=EER).iloc[0]
        return f"On clean audio it changes the EER by {figure(clean, 'difference', 'points', 1)}."
    text = "That is a best case, since it is told how each clip was degraded."
    rows = run.rows(tables.METRICS, system=system, selection="")
    if "clean_cost_pct" in rows and rows.clean_cost_pct.notna().any():
        worst = figure(rows.loc[rows.clean_cost_pct.idxmax()], "clean_cost_pct", "points", 1)
        text += f" Applied to clean audio, it changes the EER by up to {worst}."
    return text
