"""The two halves of a test set's speakers: one to search on, and one held out to report from."""

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import Corpus, Flags, Trials
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.metrics.support import LEAST_SPEAKERS


def dealing_order(corpus: Corpus) -> list[str]:
    """Parts dealt from this get alike shares of each gender, and of speakers with one clip only.

    The seed plays no part, so speakers stay held out however often a study is repeated.
    """
    gender = {clip.speaker: clip.label("gender") for clip in corpus.clips}
    several = dict(zip(corpus.speakers, np.bincount(corpus.speaker_index) > 1, strict=True))
    return sorted(corpus.speakers, key=lambda s: (not several[s], gender[s], fingerprint(s)))


def in_half(half: str, corpus: Corpus) -> Flags:
    """Which clips are those of one half's speakers."""
    speakers = set(dealing_order(corpus)[("held-out", "search").index(half) :: 2])
    if len(corpus.speakers) < 2 * LEAST_SPEAKERS:
        raise UserError(
            f"'{corpus.name}' has {len(corpus.speakers)} speakers. Two halves need at "
            f"least {2 * LEAST_SPEAKERS}, since an interval needs {LEAST_SPEAKERS}."
        )
    return np.array([clip.speaker in speakers for clip in corpus.clips])


def halved(half: str, data: Dataset, listed: Trials | None) -> tuple[Dataset, Trials | None]:
    """The clips of one half's speakers, and the listed trials that have both sides among them."""
    kept = in_half(half, data.corpus)
    if listed is None:
        return data.where(kept), None
    trials = listed.moved(np.where(kept, np.cumsum(kept) - 1, -1))
    if trials.target.all() or not trials.target.any():
        raise UserError(
            f"The {half} half of the speakers has no target or no non-target trials in the list. "
            "Leave out --trials, so that trials are made within each half."
        )
    return data.where(kept), trials
