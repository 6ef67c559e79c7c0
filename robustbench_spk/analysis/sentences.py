"""The verdicts in plain sentences."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.analysis.verdicts import Tables, stressed_conditions

_MOST_PER_TOPIC = 6
_MEANINGS = {
    "stressed EER": ("has the lower EER under stress", "EER under stress", "{:.1f} %"),
    "points added": ("loses fewer points", "points lost", "{:.1f}"),
    "ratio to clean": ("degrades by a smaller factor", "the factor of degradation", "{:.2f}"),
}


def sentences(tables: Tables) -> dict[str, list[str]]:
    """By topic. The tables hold every comparison; these are the ones that most readers ask for."""
    board = tables["leaderboard"]
    topics = {
        "Overall": list(_overall(tables)),
        "Model against model": [_duel(tables, *pair) for pair in _duels(board)],
        "Denoising": list(_denoising(tables)),
        "Breaking points": list(_breaking_points(tables)),
    }
    return {topic: lines for topic, lines in topics.items() if lines}


def _range(low: float, high: float, digits: int = 1) -> str:
    if np.isnan(low) and np.isnan(high):
        return "interval beyond the levels tested"
    if np.isnan(low) or np.isnan(high):
        return f"at most {high:.{digits}f}" if np.isnan(low) else f"at least {low:.{digits}f}"
    return f"{low:.{digits}f} to {high:.{digits}f}"


def _between(table: pd.DataFrame, one: str, other: str) -> pd.DataFrame:
    """The rows for a pair, turned so that they read `one` minus `other`."""
    if table.empty or len(rows := table[(table.system == one) & (table.other == other)]):
        return table if table.empty else rows
    rows = table[(table.system == other) & (table.other == one)].copy()
    for middle, low, high in (
        ("difference", "difference_low", "difference_high"),
        ("gap_db", "gap_low_db", "gap_high_db"),
    ):
        if middle in rows:
            rows[[middle, low, high]] = -rows[[middle, high, low]].to_numpy()
    return rows.rename(columns={"value": "other_value", "other_value": "value"})


def _overall(tables: Tables) -> Iterator[str]:
    board = tables["leaderboard"]
    best = board.iloc[0]
    figure = f"{best.mean_eer_pct:.1f} % ({_range(best.mean_eer_low_pct, best.mean_eer_high_pct)})"
    measure = "clean EER"
    if len(stressed_conditions(tables["metrics"])):
        measure = "mean EER under stress"
        figure += f", from {best.clean_eer_pct:.1f} % on clean audio"
    if len(board) > 1:
        yield f"{best.system} has the lowest {measure}: {figure}."
    else:
        yield f"The {measure} of {best.system} is {figure}."
    if tied := list(board.system[board.tied_with_best])[1:]:
        more = f" and {len(tied) - _MOST_PER_TOPIC} more" if len(tied) > _MOST_PER_TOPIC else ""
        yield (
            "There is no significant difference between it and "
            f"{'; '.join(tied[:_MOST_PER_TOPIC])}{more}."
        )
    elif len(board) > 1:
        yield "Its lead over every other system is significant."
    for failed in board[board.n_failed > 0].head(_MOST_PER_TOPIC).itertuples():
        yield f"{failed.system} failed on {failed.n_failed} trials, which count as rejections."


def _duels(board: pd.DataFrame) -> list[tuple[str, str]]:
    """The three best models, each by its best system without a denoiser; the better first."""
    champions = list(board[board.denoiser == "none"].drop_duplicates("model").system)
    return list(combinations(champions[:3], 2))


def _duel(tables: Tables, one: str, other: str) -> str:
    rows = _between(tables["comparisons"], one, other)
    wins = [
        f"{name} is significantly better under {count} of {len(rows)} conditions"
        for name, sign in (("the first", -1), ("the second", 1))
        if (count := int((rows.significant & (sign * rows.difference > 0)).sum()))
    ]
    parts = [
        f"{one} against {other}: "
        f"{'; '.join(wins) or 'no significant difference under any condition'}."
    ]
    row: Any
    for row in _between(tables["robustness"], one, other).dropna().itertuples():
        winning, subject, number = _MEANINGS[row.meaning]
        ours, theirs = number.format(row.value), number.format(row.other_value)
        if not row.significant:
            parts.append(f"No significant difference in {subject} ({ours} against {theirs}).")
        elif row.difference < 0:
            parts.append(f"The first {winning} ({ours} against {theirs}).")
        else:
            parts.append(f"The second {winning} ({theirs} against {ours}).")
    for row in _between(tables["snr_gaps"], one, other).head(1).itertuples():
        parts.append(
            f"At {row.at_eer_pct:.1f} % EER on {row.curve}, the first withstands "
            f"{row.gap_db:+.1f} dB "
            f"more noise ({_range(row.gap_low_db, row.gap_high_db)})."
        )
    return " ".join(parts)


def _denoising(tables: Tables) -> Iterator[str]:
    board, metrics = tables["leaderboard"], tables["metrics"]
    plain = board[board.denoiser == "none"].set_index(["model", "backend", "norm"]).system
    denoised = board[board.denoiser != "none"]
    if len(denoised) > 2 * _MOST_PER_TOPIC:
        denoised = denoised.drop_duplicates(["model", "backend", "norm"])
    row: Any
    for row in denoised.head(2 * _MOST_PER_TOPIC).itertuples():
        twin = plain[row.model, row.backend, row.norm]
        for change in _between(tables["robustness"], row.system, twin).head(1).itertuples():
            verb = "lowers" if change.difference < 0 else "raises"  # type: ignore[operator]
            effect = (
                f"{verb} the" if change.significant else "makes no significant difference to the"
            )
            cost = metrics.clean_cost_pct[metrics.system == row.system].mean()
            yield (
                f"{row.denoiser} ({row.regime}) {effect} mean EER of {twin}: "
                f"{change.other_value:.1f} % "
                f"to {change.value:.1f} %, {change.difference:+.1f} points "
                f"({_range(change.difference_low, change.difference_high)}). "  # type: ignore[arg-type]
                f"Applied to clean audio it changes the EER by {cost:+.1f} points."
            )


def _breaking_points(tables: Tables) -> Iterator[str]:
    points, board = tables["breaking_points"], tables["leaderboard"]
    champions = board[board.denoiser == "none"].drop_duplicates("model").system
    for system in champions.head(3) if len(points) else []:
        own = points[points.system == system]
        parts = []
        row: Any
        for row in own.head(_MOST_PER_TOPIC).itertuples():
            digits = 2 if max(abs(row.mildest), abs(row.hardest)) < 5 else 1
            if row.status == "crossed":
                bounds = _range(row.level_low, row.level_high, digits)
                parts.append(f"at {row.level:.{digits}f} {row.unit} on {row.curve} ({bounds})")
            elif row.status == "never reached":
                parts.append(f"not on {row.curve} as far as {row.hardest:g} {row.unit}")
            else:
                parts.append(f"already at {row.mildest:g} {row.unit} on {row.curve}")
        if parts:
            yield f"{system} passes {own.eer_pct.iloc[0]:g} % EER: {'; '.join(parts)}."
