"""What is resampled under a condition: the speakers, and the recordings or rooms that it draws."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from robustbench_spk.core.records import Flags, Floats, Indices
from robustbench_spk.metrics.bootstrap import Bootstrap, ratio, source_counts, speaker_counts
from robustbench_spk.metrics.support import LEAST_SOURCES, LEAST_SPEAKERS, without_resamples
from robustbench_spk.metrics.weight_table import WeightTable

_SOURCE_COLUMNS = ("source", "room")


def _by_step(draws: pd.DataFrame, needed: Iterable[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each step's name and its rows, by repeat and clip id, of one condition's test side.

    There are none unless the table has one of the `needed` columns.
    """
    if len(draws) and any(column in draws for column in needed):
        for _, rows in draws.groupby(draws.groupby(["repeat", "id"]).cumcount()):
            yield rows.step.iloc[0], rows.set_index(["repeat", "id"]).sort_index()


def drawn_sources(draws: pd.DataFrame) -> Iterator[tuple[str, str, pd.Series]]:
    """For each step that draws recordings or rooms: its name, the column, and the names drawn.

    `draws` holds one condition's rows of the table of perturbations, for the test side. The names
    are indexed by repeat and clip id, and several are joined by `|`.
    """
    for step, by_clip in _by_step(draws, _SOURCE_COLUMNS):
        for column in _SOURCE_COLUMNS:
            if column in by_clip and by_clip[column].notna().all():
                yield step, column, by_clip[column].astype(str)


def drawn_parts(
    draws: pd.DataFrame, columns: Mapping[str, Sequence[str]], tested: pd.Series
) -> dict[str, tuple[list[str], Indices]]:
    """The parts of a folder or the options of a scene, and the one that each trial heard.

    `columns` names them by step, and `tested` holds each trial's test clip as a categorical.
    """
    found = {}
    for step, by_clip in _by_step(draws, chain(*columns.values())):
        for column in (name for name in columns.get(step, ()) if name in by_clip):
            names, is_folder = by_clip[column].astype(str), column == "source"
            index, parts = pd.factorize(_top_parts(names) if is_folder else names, sort=True)
            if len(parts) > 1 and not names.str.contains("|", regex=False).any():
                of_clip = pd.Series(index, names.index).unstack().loc[:, tested.cat.categories]
                heard = np.ravel(of_clip.to_numpy()[:, tested.cat.codes])
                found[step if is_folder else f"{step} {column}"] = list(parts), heard
    return found


def _top_parts(paths: pd.Series) -> pd.Series:
    """Each path's first name that not all share: a subfolder, or else the recording itself."""
    names = paths.str.split("/")
    depth = 0
    while names.str.len().min() > depth + 1 and names.str[depth].nunique() == 1:
        depth += 1
    return names.str[depth]


def count_sources(names: pd.Series) -> int:
    return names.str.split("|").explode().nunique()


@dataclass(frozen=True)
class SourceWeights:
    """How often each clip counts in each resample, for the sources that it drew.

    `row` gives, by repeat and clip id, a row of `weights`, which is (rows, 1 + resamples).
    """

    row: pd.Series
    weights: WeightTable

    @classmethod
    def of(cls, draws: pd.DataFrame) -> "SourceWeights | None":
        """None where no step draws from enough sources for resampling them to mean anything."""
        steps = [step for step in drawn_sources(draws) if count_sources(step[2]) >= LEAST_SOURCES]
        if not steps:
            return None
        row, combinations = pd.MultiIndex.from_arrays([names for *_, names in steps]).factorize()
        by_step = [
            _mean_counts(list(combinations.get_level_values(place)), step.partition(":")[0], column)
            for place, (step, column, _) in enumerate(steps)
        ]
        return cls(pd.Series(row, steps[0][2].index), WeightTable.joined(by_step, axis=1))

    def rows(self, repeat: int, ids: Sequence[str]) -> Indices:
        return self.row.loc[repeat].loc[list(ids)].to_numpy()


def _mean_counts(drawn: Sequence[str], *key: str) -> WeightTable:
    """For each entry, the mean count of its sources, since babble has several.

    Sources are numbered as they first occur. So their names do not matter, and all levels of a
    sweep, which draw alike, are paired.
    """
    members = pd.Series(drawn).str.split("|", expand=True).to_numpy()
    source, names = pd.factorize(members.ravel())
    members = source.astype(np.int32).reshape(len(drawn), 1, -1)
    return WeightTable(source_counts(len(names), *key), members)


class TrialResampling:
    """The bootstrap of a table of trials under any condition.

    A `key` makes its resamples of the speakers independent of those of other trials.
    """

    def __init__(self, trials: pd.DataFrame, n_speakers: int, *key: str) -> None:
        self._trials = trials
        enrol, test = trials.enrol_speaker.to_numpy(), trials.test_speaker.to_numpy()
        self.speakers = Bootstrap.of(enrol, test, n_speakers, *key, target=trials.target.to_numpy())

    def under(self, sources: SourceWeights | None, repeats: int) -> Bootstrap:
        """For the scores of all draws, one draw after another."""
        draws = self.speakers if repeats == 1 else Bootstrap.pooled([self.speakers] * repeats)
        if not sources:
            return draws
        clips = self._trials.test_id.cat
        rows = [sources.rows(repeat, clips.categories)[clips.codes] for repeat in range(repeats)]
        return draws.with_sources(np.concatenate(rows), sources.weights)


@dataclass(frozen=True)
class ClipResampling:
    """The same resamples for figures that are means over clips, not over trials.

    `speaker` numbers each clip's speaker. `by_source` is (clips, 1 + resamples), if any are drawn.
    """

    speaker: Indices
    n_speakers: int
    by_source: WeightTable | None = None

    @property
    def counts(self) -> Floats:
        return speaker_counts(self.n_speakers)

    def sums(self, values: Floats, owner: Indices) -> Floats:
        """(speakers, resamples): the sum of each speaker's values, weighted by source."""
        if self.by_source is None:
            return np.bincount(owner, values, self.n_speakers).astype(float)[:, None]
        return self.by_source.sums(values, owner, self.n_speakers)

    def mean(self, values: Floats) -> Floats:
        """The mean of one value for each clip: the estimate, followed by its resamples."""
        sums, sizes = (self.sums(v, self.speaker) for v in (values, np.ones(len(values))))
        return self.supported(ratio((sums * self.counts).sum(0), (sizes * self.counts).sum(0)))

    def as_trials(self, target: Flags) -> Bootstrap:
        """Each clip as a trial against a further speaker, who counts once in every resample."""
        further = np.full(len(target), self.n_speakers)
        trials = Bootstrap.of(further, self.speaker, self.n_speakers, target=target)
        trials = replace(trials, counts=np.vstack([self.counts, np.ones_like(self.counts[0])]))
        if self.by_source is None:
            return trials
        return trials.with_sources(np.arange(len(target)), self.by_source)

    def supported(self, values: Floats) -> Floats:
        enough = len(np.unique(self.speaker)) >= LEAST_SPEAKERS
        return values if enough else without_resamples(values)
