"""Identification: a complete trial list, read as one ranking per test clip."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from robustbench_spk.analysis.rates import Row, speaker_mean, with_interval
from robustbench_spk.core.records import Corpus, Flags, Floats, Indices, Trials
from robustbench_spk.metrics.bootstrap import ratio
from robustbench_spk.metrics.detection import crossing, cuts

NOBODY = -1
_CONFIDENCE = (0.65, 0.99)
_FALSE_ALARM_RATE = 0.1


@dataclass(frozen=True)
class Ranking:
    """One entry per test clip. A tie counts against the true speaker; a failure names nobody."""

    clip: Indices
    fold: Indices
    speaker: Indices
    enrolled: Flags
    rank: Floats
    named: Indices
    best: Floats

    @classmethod
    def of(cls, scores: Floats, folds: Sequence[Trials], corpus: Corpus) -> "Ranking":
        parts, start, index = [], 0, corpus.speaker_index
        for number, fold in enumerate(folds):
            shape = (len(fold.test_clips), len(fold.enrol_clips))
            matrix = scores[start : start + len(fold.target)].reshape(shape)
            start += matrix.size
            target = fold.target.reshape(shape)
            own = np.where(target, matrix, -np.inf).max(axis=1)
            rank = np.where(np.isfinite(own), (matrix >= own[:, None]).sum(axis=1), np.inf)
            best = matrix.max(axis=1)
            rivals = np.where(target & (rank > 1)[:, None], -np.inf, matrix)
            named = index[[clips[0] for clips in fold.enrol_clips]][rivals.argmax(axis=1)]
            named = np.where(np.isfinite(best), named, NOBODY)
            clips = fold.test_clips
            parts.append(
                (
                    clips,
                    np.full(len(clips), number),
                    index[clips],
                    target.any(axis=1),
                    rank,
                    named,
                    best,
                )
            )
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, chosen: Flags | Indices) -> "Ranking":
        return Ranking(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def focused(self, clips: Collection[int] | None) -> "Ranking":
        return self if clips is None else self.only(np.isin(self.clip, list(clips)))

    def share(self, flags: Flags, counts: Floats) -> Floats:
        return speaker_mean(flags.astype(float), self.speaker, counts)

    def macro_f1(self, counts: Floats) -> Floats:
        """The mean over tested speakers of each one's F1, per resample."""
        size = len(counts)
        tested = np.bincount(self.speaker, minlength=size)
        named = np.bincount(self.named[self.named != NOBODY], minlength=size)
        f1 = 2 * np.bincount(self.speaker, self.rank == 1, size) / np.maximum(tested + named, 1)
        return ratio(f1 @ counts, (tested > 0).astype(float) @ counts)


def closed_set(ranking: Ranking, counts: Floats) -> Row:
    row: Row = {"n_speakers": len(np.unique(ranking.speaker)), "n_tests": len(ranking.clip)}
    row["n_failed"] = int((ranking.named == NOBODY).sum())
    for k in (1, 3, 5):
        row |= with_interval(f"top{k}_pct", ranking.share(ranking.rank <= k, counts))
    row |= with_interval("macro_f1", ranking.macro_f1(counts))
    folds = (ranking.only(ranking.fold == fold) for fold in np.unique(ranking.fold))
    return row | {"fold_f1": [float(fold.macro_f1(counts[:, :1])[0]) for fold in folds]}


def confusion(ranking: Ranking, speakers: Sequence[str]) -> list[Row]:
    cells, sizes = np.unique(np.c_[ranking.speaker, ranking.named], axis=0, return_counts=True)
    names = [*speakers, ""]
    return [
        {"speaker": names[true], "named": names[named], "n": int(size)}
        for (true, named), size in zip(cells, sizes, strict=True)
    ]


def open_set(ranking: Ranking, counts: Floats) -> Row:
    """A clip is accepted as its best match if that score reaches a threshold.

    A miss is an enrolled speaker's clip that is rejected or misnamed; a false alarm is an
    impostor's clip that is accepted.
    """
    ordered = ranking.only(np.argsort(ranking.best))
    at = cuts(ordered.best)
    equal, found = np.full((2, counts.shape[1]), np.nan)
    for resample, drawn in enumerate(counts.T):
        weights = drawn[ordered.speaker].astype(float)
        members, strangers = weights[ordered.enrolled].sum(), weights[~ordered.enrolled].sum()
        if members and strangers:
            right = np.r_[np.cumsum((weights * (ordered.rank == 1))[::-1])[::-1], 0][at] / members
            alarm = np.r_[np.cumsum((weights * ~ordered.enrolled)[::-1])[::-1], 0][at] / strangers
            equal[resample] = crossing(1 - right, alarm)
            found[resample] = right[alarm <= _FALSE_ALARM_RATE].max()
    return {
        "n_impostors": len(np.unique(ranking.speaker[~ranking.enrolled])),
        **with_interval("open_set_eer_pct", equal),
        **with_interval("identified_at_10_pct", found),
    }


def decisions(rules: Mapping[str, Ranking], counts: Floats) -> list[Row]:
    """Gomes's five rankings under each rule, whose scores are shares between 0 and 1.

    A clip is inconclusive at or under the threshold, or where the rules name different speakers.
    """
    agree = np.logical_and.reduce(
        [r.named == next(iter(rules.values())).named for r in rules.values()]
    )
    rows = []
    for rule, ranking in rules.items():
        outcomes = {f"top-{k}": (ranking.rank <= k, np.zeros_like(agree)) for k in (5, 3, 1)}
        for least in _CONFIDENCE:
            decided = agree & (ranking.best > least)
            outcomes[f"top-1 above {least:.0%}"] = (decided & (ranking.rank == 1), ~decided)
        for name, (correct, inconclusive) in outcomes.items():
            shares = {
                "correct": correct,
                "wrong": ~correct & ~inconclusive,
                "inconclusive": inconclusive,
            }
            row: Row = {"rule": rule, "ranking": name}
            for outcome, flags in shares.items():
                row |= with_interval(f"{outcome}_pct", ranking.share(flags, counts))
            rows.append(row)
    return rows
