"""The sample that `--max-clips` takes of each data set, before any audio is read."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.records import Corpus, Flags, Trials
from robustbench_spk.data.sampling import first_of, sampling_order
from robustbench_spk.study.halves import in_half
from robustbench_spk.study.study import Study

TEST, DEVELOPMENT = "test", "development"


@dataclass(frozen=True)
class Taken:
    """How many `clips` a sample took `of` those that there are, and the caveat that says so."""

    clips: int
    of: int
    caveat: str


@dataclass
class Sampler:
    """Takes a study's samples. `taken` has one for each role whose data was larger."""

    study: Study
    taken: dict[str, Taken] = field(default_factory=dict)

    def sample(
        self, role: str, corpus: Corpus, listed: Trials | None = None
    ) -> tuple[Corpus, Trials | None]:
        """The sampled clips, and the listed trials that lie wholly among them.

        The sample of a half has half the clips. Its speakers are those of the whole corpus's half,
        so that no size and no seed lets the two halves share one.
        """
        study, most, size = self.study, self.study.max_clips, len(corpus.clips)
        if most is None or size <= most:
            return corpus, listed
        order = sampling_order(corpus, study.seed, 2 * max(study.enrol_sizes), listed)
        if role == TEST and study.half:
            order, most = order[in_half(study.half, corpus)[order]], most // 2
        kept, of_list = first_of(order, most, size), ""
        if listed:
            among = _trials_among(kept, listed, corpus.name)
            of_list = f" It has {len(among.target):,} of the {len(listed.target):,} listed trials."
            kept = np.isin(np.arange(size), among.used_clips)
            listed = among.moved(np.cumsum(kept) - 1)
        sample = Corpus(corpus.name, tuple(compress(corpus.clips, kept)))
        caveat = (
            f"The {role} data is a sample: {len(sample.clips):,} of {size:,} clips, from "
            f"{len(sample.speakers):,} of {len(corpus.speakers):,} speakers.{of_list}"
        )
        self.taken[role] = Taken(len(sample.clips), len(order), caveat)
        return sample, listed


def _trials_among(kept: Flags, listed: Trials, name: str) -> Trials:
    # An enrolment that lost some of its clips would be another enrolment.
    whole = np.array([kept[list(clips)].all() for clips in listed.enrol_clips])
    chosen = whole[listed.enrol] & kept[listed.tested()]
    if len(set(listed.target[chosen].tolist())) < 2:
        raise UserError(
            f"The list has no target or no non-target trial among the {kept.sum():,} sampled clips "
            f"of '{name}'. Raise --max-clips, or leave out the list, so that trials are made among "
            "those clips."
        )
    return listed.where(chosen)
