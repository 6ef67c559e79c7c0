"""The findings of a search in plain sentences. Each states what search.csv holds."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from robustbench_spk.analysis.breaking_sentences import breaking_place
from robustbench_spk.analysis.curves import CROSSED, FROM_THE_START, LIMITS
from robustbench_spk.analysis.deployments import IN_WORDS, Deployments
from robustbench_spk.analysis.wording import change, figure
from robustbench_spk.results import tables
from robustbench_spk.results.tables.worst_case import (
    BREAKING_POINT,
    COMBINATION,
    CONFIRMED,
    DIFFERENCE,
    ONE_LEVEL,
)

_NOUNS = {metric: noun for metric, (_, noun) in LIMITS.items()}


def search_topics(run: Deployments) -> dict[str, list[str]]:
    """A search's sentences by topic, with the answer first."""
    rows = run.rows(tables.SEARCH)
    overall = [" ".join(_summary(run, own)) for _, own in rows.groupby("system", sort=False)]
    overall += [
        f"{run.system(row['system'])} does worse than {run.system(row['other'])} {run.place(row)}, "
        f"by {change(row, 'difference_pct')}."
        for row in run.records(tables.SEARCH, finding=DIFFERENCE, status=CONFIRMED)
    ]
    overall.append(
        f"All figures are from {rows.n_speakers.iloc[0]} held-out speakers, who had no part in "
        "choosing the chains. A search that confirms nothing does not show that there is nothing."
    )
    points, chains, differences = (
        run.records(tables.SEARCH, finding=finding)
        for finding in (BREAKING_POINT, COMBINATION, DIFFERENCE)
    )
    return {
        "Overall": overall,
        "Breaking points": [
            _breaking_point(run, row) for row in points if row["clean_pct"] < row["limit_pct"]
        ],
        "Combinations": [_combination(run, row) for row in chains],
        "Differences": [_difference(run, row) for row in differences],
    }


def _summary(run: Deployments, rows: pd.DataFrame) -> Iterator[str]:
    first = rows.iloc[0]
    name, noun, limit = run.system(first.system), _NOUNS[first.metric], first.limit_pct
    yield f"The {noun} of {name} on clean audio is {figure(first, 'clean_pct')}."
    points, chains = (rows[rows.finding == finding] for finding in (BREAKING_POINT, COMBINATION))
    if first.clean_pct >= limit:
        yield f"That is past the limit of {limit:g} %, so it has no breaking point. Raise that."
    else:
        single = (points.status == ONE_LEVEL) & (points.rate_pct >= limit)
        broken = (points.status.isin([CROSSED, FROM_THE_START]) | single).sum()
        yield f"It reaches {limit:g} % under {broken} of {len(points)} kinds of stress."
    confirmed = chains[chains.status == CONFIRMED]
    if len(confirmed):
        worst = confirmed.loc[confirmed.rate_pct.idxmax()]
        yield (
            f"Its worst confirmed combination is {run.condition(worst.condition)}, with "
            f"{figure(worst, 'rate_pct')}{f' {IN_WORDS[worst.side]}' if run.both else ''}."
        )
    elif first.chains_tried:
        yield f"No harmful combination was confirmed, of {first.chains_tried:g} tried."
    else:
        yield (
            "No combination was tried: that takes two families of stress, each with a level that "
            "does little harm alone."
        )


def _breaking_point(run: Deployments, row: Any) -> str:
    own, (table, noun) = run.of(row["side"]), LIMITS[row["metric"]]
    name = own.system(row["system"])
    if row["status"] == ONE_LEVEL:
        rate = figure(row, "rate_pct")
        return f"{name} has {rate} {noun} {run.place(row)}. That is the only level searched."
    (point,) = own.records(table, system=row["system"], curve=row["curve"])
    where = breaking_place(own, point) + run.when(row["side"])
    return f"{name} reaches {row['limit_pct']:g} % {noun} {where}."


def _combination(run: Deployments, row: Any) -> str:
    return (
        f"{row['status'].capitalize()} as worse than its steps: {run.place(row)}, the "
        f"{_NOUNS[row['metric']]} of {run.system(row['system'])} is {figure(row, 'rate_pct')}. "
        f"Adding each step's own harm to the clean rate gives {row['expected_pct']:.1f} %, so the "
        f"excess is {change(row, 'excess_pct')}."
    )


def _difference(run: Deployments, row: Any) -> str:
    name, other = run.system(row["system"]), run.system(row["other"])
    return (
        f"{row['status'].capitalize()} that {name} does worse than {other} "
        f"{run.place(row)}: {row['rate_pct']:.1f} against {row['other_pct']:.1f} "
        f"% {_NOUNS[row['metric']]}, a difference of {change(row, 'difference_pct')}."
    )
