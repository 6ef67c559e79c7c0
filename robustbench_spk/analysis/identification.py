"""Identification: a complete trial list, read as one ranking per test clip."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import scipy

from robustbench_spk.analysis.intervals import with_interval
from robustbench_spk.analysis.paired import ALPHA, holm
from robustbench_spk.analysis.resampling import ClipResampling
from robustbench_spk.core.records import Corpus, Flags, Floats, Indices, Trials
from robustbench_spk.metrics.bootstrap import ratio
from robustbench_spk.metrics.resampled_roc import ResampledRoc
from robustbench_spk.metrics.support import LEAST_SPEAKERS
from robustbench_spk.metrics.weight_table import WeightTable
from robustbench_spk.results.builder import Row

NOBODY = -1
_CONFIDENCE = (0.65, 0.99)
_FALSE_ALARM_RATE = 0.1


@dataclass(frozen=True)
class Ranking:
    """For each test clip: the `rank` of its speaker, the speaker `named`, and that one's score.

    A tie counts against the true speaker, and a failure names nobody. `source` is a row of the
    weights of the recordings or rooms that the clips drew, where those are resampled.
    """

    clip: Indices
    fold: Indices
    speaker: Indices
    enrolled: Flags
    rank: Floats
    named: Indices
    best: Floats
    source: Indices

    @classmethod
    def of(cls, scores: Floats, folds: Sequence[Trials], corpus: Corpus) -> "Ranking":
        """From the scores of every test clip against every enrolment, fold after fold."""
        parts = np.split(scores, np.cumsum([len(fold.target) for fold in folds])[:-1])
        return cls.joined([cls._of_fold(parts[n], fold, n, corpus) for n, fold in enumerate(folds)])

    @classmethod
    def _of_fold(cls, scores: Floats, fold: Trials, number: int, corpus: Corpus) -> "Ranking":
        clips, speaker_of = fold.test_clips, corpus.speaker_index
        matrix, target = scores.reshape(len(clips), -1), fold.target.reshape(len(clips), -1)
        own = np.where(target, matrix, -np.inf).max(axis=1)
        rank = np.where(np.isfinite(own), (matrix >= own[:, None]).sum(axis=1), np.inf)
        best = matrix.max(axis=1)
        # In a tie, a rival is named.
        rivals = np.where(target & (rank > 1)[:, None], -np.inf, matrix)
        named = speaker_of[[members[0] for members in fold.enrol_clips]][rivals.argmax(axis=1)]
        return cls(
            clip=clips,
            fold=np.full(len(clips), number),
            speaker=speaker_of[clips],
            enrolled=target.max(axis=1),
            rank=rank,
            named=np.where(np.isfinite(best), named, NOBODY),
            best=best,
            source=np.zeros(len(clips), dtype=int),
        )

    @classmethod
    def joined(cls, parts: Sequence["Ranking"]) -> "Ranking":
        return cls(
            *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls))
        )

    def only(self, chosen: Flags | Indices) -> "Ranking":
        return Ranking(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def focused(self, clips: Collection[int] | None) -> "Ranking":
        return self if clips is None else self.only(np.isin(self.clip, list(clips)))


@dataclass(frozen=True)
class Population:
    """What is resampled: the speakers, and the sources by their (rows, 1 + resamples) weights."""

    n_speakers: int
    source_weights: WeightTable | None = None

    def of(self, ranking: Ranking) -> ClipResampling:
        weights = None if self.source_weights is None else self.source_weights[ranking.source]
        return ClipResampling(ranking.speaker, self.n_speakers, weights)

    def share_pct(self, ranking: Ranking, flags: Flags) -> Floats:
        return 100 * self.of(ranking).mean(flags.astype(float))

    def macro_f1(self, ranking: Ranking) -> Floats:
        """The mean over tested speakers of each one's F1: the estimate, and its resamples."""
        clips = self.of(ranking)
        tested = clips.sums(np.ones(len(ranking.clip)), ranking.speaker)
        named = clips.sums((ranking.named != NOBODY).astype(float), np.maximum(ranking.named, 0))
        right = clips.sums((ranking.rank == 1).astype(float), ranking.speaker)
        f1, counts = 2 * right / np.maximum(tested + named, 1e-9), clips.counts * (tested > 0)
        return clips.supported(ratio((f1 * counts).sum(axis=0), counts.sum(axis=0)))


def closed_set(ranking: Ranking, population: Population) -> Row:
    n_tests = len(np.unique(ranking.clip))
    row: Row = {"n_speakers": len(np.unique(ranking.speaker)), "n_tests": n_tests}
    row["n_failed"] = int((ranking.named == NOBODY).sum())
    for k in (1, 3, 5):
        share = population.share_pct(ranking, ranking.rank <= k)
        row |= with_interval(f"top{k}_pct", share, n_tests)
    row |= with_interval("macro_f1", population.macro_f1(ranking))
    folds = (ranking.only(ranking.fold == fold) for fold in np.unique(ranking.fold))
    return row | {"fold_f1": [float(population.macro_f1(fold)[0]) for fold in folds]}


def confusion(ranking: Ranking, speakers: Sequence[str]) -> list[Row]:
    cells, sizes = np.unique(np.c_[ranking.speaker, ranking.named], axis=0, return_counts=True)
    names = [*speakers, ""]
    return [
        {"speaker": names[true], "named": names[named], "n": int(size)}
        for (true, named), size in zip(cells, sizes, strict=True)
    ]


def open_set(ranking: Ranking, population: Population) -> Row:
    """Identification with impostors: a clip is accepted as its best match at a threshold.

    A miss is an enrolled speaker's clip that is rejected or misnamed; a false alarm is an
    impostor's clip that is accepted. An impostor's clip on which the model failed is left out.
    """
    counted = ranking.only(ranking.enrolled | np.isfinite(ranking.best))
    clips = population.of(counted)
    # No threshold helps a clip that is misnamed.
    scores = np.where(counted.enrolled & (counted.rank != 1), -np.inf, counted.best)
    equal = found = np.full(clips.counts.shape[1], np.nan)
    if not counted.enrolled.all():
        roc = ResampledRoc(scores, clips.as_trials(counted.enrolled))
        equal, found = roc.eer(), 1 - roc.errors_at(roc.threshold_for(_FALSE_ALARM_RATE))[0]
    n_tests = len(np.unique(ranking.clip[ranking.enrolled]))
    return {
        "n_impostors": len(np.unique(ranking.speaker[~ranking.enrolled])),
        **with_interval("open_set_eer_pct", clips.supported(100 * equal), n_tests),
        **with_interval("identified_at_10_pct", clips.supported(100 * found), n_tests),
    }


def decisions(rules: Mapping[str, Ranking], population: Population) -> list[Row]:
    """Gomes's five rankings under each rule, whose scores are shares between 0 and 1.

    A clip is inconclusive at or under the threshold, or where the rules name different speakers.
    """
    named = np.array([ranking.named for ranking in rules.values()])
    agree = (named == named[0]).all(axis=0)
    rows = []
    for rule, ranking in rules.items():
        outcomes = {f"top-{k}": (ranking.rank <= k, np.zeros_like(agree)) for k in (5, 3, 1)}
        for least in _CONFIDENCE:
            decided = agree & (ranking.best > least)
            outcomes[f"top-1 above {least:.0%}"] = (decided & (ranking.rank == 1), ~decided)
        for name, (correct, inconclusive) in outcomes.items():
            wrong = ~correct & ~inconclusive
            shares = {"correct": correct, "wrong": wrong, "inconclusive": inconclusive}
            row: Row = {"rule": rule, "ranking": name}
            for outcome, flags in shares.items():
                row |= with_interval(f"{outcome}_pct", population.share_pct(ranking, flags))
            rows.append(row)
    return rows


def with_fold_tests(identification: pd.DataFrame) -> pd.DataFrame:
    """The table, with Student's paired t test of each system's F1 over folds against the best."""
    table = identification.assign(t_test_p=np.nan, tied_with_best=None)
    for _, rows in table.groupby("condition"):
        same_folds = len(set(map(len, rows.fold_f1))) == 1 and len(rows.fold_f1.iloc[0]) > 1
        if len(rows) < 2 or not same_folds or rows.n_speakers.min() < LEAST_SPEAKERS:
            continue
        folds, best = np.stack(list(rows.fold_f1)), int(rows.macro_f1.argmax())
        # The test is undefined where the difference is the same in every fold.
        differing = np.ptp(folds - folds[best], axis=1) > 1e-12
        p_values = np.where(np.isclose(folds, folds[best]).all(axis=1), 1.0, 0.0)
        p_values[differing] = scipy.stats.ttest_rel(folds[differing], folds[[best]], axis=1).pvalue
        others = np.arange(len(rows)) != best
        p_values[others] = holm(p_values[others])
        table.loc[rows.index, "t_test_p"] = p_values
        table.loc[rows.index, "tied_with_best"] = p_values >= ALPHA
    return table
