"""The words in the page's tables: labels, verdicts, standings, breaking points and thresholds."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from robustbench_spk.analysis.breaking_sentences import breaking_place, worst_points
from robustbench_spk.analysis.curves import LIMITS
from robustbench_spk.analysis.threshold_sentences import set_on
from robustbench_spk.analysis.verdicts import Criteria, better
from robustbench_spk.analysis.wording import RunTables, listed, threshold_text
from robustbench_spk.report.styles import system_styles
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames, Row
from robustbench_spk.results.schema import Table, with_bounds
from robustbench_spk.stage_kinds import ENHANCER, STAGE_KINDS, StageKind
from robustbench_spk.study.threshold_rule import CHOSEN, GIVEN

_NO_INTERVAL, _NO_DIFFERENCE = "no interval, so no verdict", "no significant difference"


def _verdict(row: Row, if_significant: str) -> str:
    if row["significant"]:
        return if_significant
    return _NO_INTERVAL if pd.isna(row["difference_low"]) else _NO_DIFFERENCE


def _against_the_best(row: Row) -> str:
    if pd.isna(tied := row.get("tied_with_best")):
        return ""
    return _NO_DIFFERENCE if tied else "significantly worse"


def _origin(run: RunTables, point: Row) -> str:
    """Where the threshold in a row of `operating_points` comes from."""
    if (on := point["threshold_on"]) == GIVEN:
        return "given by the user"
    if on == CHOSEN:
        return (
            f"set by ship on the development speakers, to keep within {point['far_pct']:g} % "
            "false accepts under every condition"
        )
    return f"set for {point['far_pct']:g} % false accepts on {set_on(run, point)}"


def stage_labels(systems: pd.DataFrame) -> dict[str, dict[str, str]]:
    """By kind of stage, the plain name of each value in its column of `systems`."""

    def label(kind: StageKind, spec: str) -> str:
        name, *details = [spec] if kind is ENHANCER else re.split("[:,]", spec)
        return kind.registry.label(name) + (f" ({', '.join(details)})" if details else "")

    return {
        kind.column: {spec: label(kind, spec) for spec in systems[kind.column].dropna()}
        for kind in STAGE_KINDS
    }


def with_words(run: RunTables, criteria: Criteria) -> Frames:
    """The tables, with further columns that say in words what each row holds."""
    frames, board = run.frames, run.rows(tables.LEADERBOARD)
    barred = set(board.system[board.breaks_far & criteria.ranks_by_misses])

    def standing(row: Row) -> Row:
        if row["told_condition"] or row["system"] in barred:
            return {"standing": "not ranked", "place": None}
        words = "first" if row["rank"] == 1 else _against_the_best(row)
        unknown = pd.isna(row["clean_eer_low_pct"])
        return {"standing": _NO_INTERVAL if unknown else words, "place": row["rank"]}

    def duel(row: Row) -> Row:
        pair = row["system"], row["other"]
        if leaky := [run.system(name) for name in pair if name in barred]:
            return {"verdict": f"none: too many impostors get past {listed(leaky)}", "winner": ""}
        winner = better(pair, row["difference"], criteria.rank_by)
        verdict = _verdict(row, f"{run.label(winner)} is better")
        return {"verdict": verdict, "winner": winner if row["significant"] else ""}

    def selection(row: Row) -> Row:
        return {"verdict": _verdict(row, "harder" if row["difference"] > 0 else "easier")}

    def threshold(row: Row) -> Row:
        in_words = threshold_text(*(row[name] for name in with_bounds("threshold")))
        return {"in_words": in_words, "origin": _origin(run, row)}

    def breaking(table: Table) -> Callable[[Row], Row]:
        by_system = run.rows(table).groupby("system")
        worst = {(name, row["curve"]) for name, own in by_system for row in worst_points(run, own)}
        return lambda row: {
            "in_words": breaking_place(run, row),
            "worst": (row["system"], row["curve"]) in worst,
        }

    writers: dict[Table, Callable[[Any], Row]] = {
        tables.LEADERBOARD: standing,
        tables.COMPARISONS: duel,
        tables.ROBUSTNESS: duel,
        tables.SELECTIONS: selection,
        tables.IDENTIFICATION: lambda row: {"standing": _against_the_best(row)},
        tables.OPERATING_POINTS: threshold,
        **{table: breaking(table) for table, _ in LIMITS.values()},
    }
    systems = run.systems.join(system_styles(run.systems))
    systems = systems.assign(label=systems.index.map(run.label))
    worded = frames | {tables.SYSTEMS: systems, tables.CONDITIONS: run.conditions}
    for table in frames.keys() & writers.keys():
        rows = map(writers[table], frames[table].to_dict("records"))
        worded[table] = frames[table].join(pd.DataFrame(rows, index=frames[table].index))
    return worded
