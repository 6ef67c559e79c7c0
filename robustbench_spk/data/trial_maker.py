"""Make a seeded, bounded trial list where the user has none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.grouping import by_key
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Corpus, Flags, Indices, Trials
from robustbench_spk.data.even_pairs import even_pairs, fair_share, speaker_pairs

_ENUMERATE_UP_TO = 2000
_TARGET_SHARE = 0.25


def make_trials(
    corpus: Corpus, digests: Sequence[str], seed: int, limit: int, with_targets: bool = True
) -> Trials:
    """At most `limit` trials, up to a quarter of them targets.

    Targets are shared evenly over speakers, and cross sessions where the speaker has several.
    Non-targets are shared evenly over pairs of speakers of one gender. Clips with the same content
    hash count as one clip.
    """
    _refuse_unlabelled(corpus)
    speaker = corpus.speaker_index
    content = np.unique(digests, return_inverse=True)[1]
    session = _codes(corpus, "session")
    by_speaker = [group for _, group in by_key(speaker) if with_targets and len(group) > 1]
    quota = max(1, int(limit * _TARGET_SHARE) // max(1, len(by_speaker)))
    rng = generator("trials", seed)

    def targets_of(clips: Indices) -> Indices:
        a, b = _pairs_among(clips, quota, rng)
        several = len(set(session[clips].tolist()) - {0}) > 1
        crossing = (session[a] != session[b]) & (session[a] > 0) & (session[b] > 0)
        usable = (content[a] != content[b]) & (crossing | (not several))
        return _sample(np.column_stack([a, b])[usable], quota, rng)

    def impostors(groups: list[Indices], wanted: int) -> Indices:
        members = [[group[own] for _, own in by_key(speaker[group])] for group in groups]
        weights = np.array([len(own) ** 2 for own in members])
        sharing, found = generator("impostors", seed), []
        for own, count in zip(members, wanted * weights // weights.sum(), strict=True):
            pairs = even_pairs(own, own, speaker_pairs(len(own), count, sharing), count, sharing)
            found.append(_sample(np.unique(np.sort(pairs, axis=1), axis=0), count, rng))
        return np.vstack(found)

    targets = _within_fair_share([targets_of(clips) for clips in by_speaker])
    targets = rng.permutation(targets)[: max(1, int(limit * _TARGET_SHARE))]
    if (with_targets and len(targets) == 0) or len(corpus.speakers) < 2:
        raise UserError(
            f"No trials can be made from '{corpus.name}'. It needs two speakers or more, and one "
            "of them with two different clips."
        )
    others = impostors(
        [group for _, group in by_key(_codes(corpus, "gender"))], limit - len(targets)
    )
    if len(others) == 0:
        notice("No two speakers share a gender, so non-target trials are not gender-matched.")
        others = impostors([np.arange(len(speaker))], limit - len(targets))
    alone: list[tuple[int, ...]] = [(clip,) for clip in range(len(speaker))]
    return _trials(corpus, alone, np.vstack([targets, others]))


def _trials(corpus: Corpus, enrolments: list[tuple[int, ...]], pairs: Indices) -> Trials:
    """The trials that pair an enrolment's number with a clip's, each once and in order."""
    enrol, test = np.unique(pairs, axis=0).T
    ids, speaker = [clip.id for clip in corpus.clips], corpus.speaker_index
    target = speaker[[clips[0] for clips in enrolments]][enrol] == speaker[test]
    names = _enrolment_names(corpus, enrolments)
    every = Trials(names, enrolments, ids, np.arange(len(ids)), enrol, test, target)
    return every.where(np.ones(len(target), dtype=bool))


def _enrolment_names(corpus: Corpus, enrolments: Sequence[tuple[int, ...]]) -> list[str]:
    """The id of each one's first clip, and how many more it has."""
    return [corpus.clips[own[0]].id + f"+{len(own) - 1}" * (len(own) > 1) for own in enrolments]


def _refuse_unlabelled(corpus: Corpus) -> None:
    """Refuse clips of unknown speakers: two may be one person's, yet make a non-target trial."""
    if (count := corpus.unlabelled.sum()) > 1:
        raise UserError(
            f"No trials can be made from '{corpus.name}': {count} clips have their own id as their "
            "speaker, so their speakers are unknown. Give --trials, or name the speakers."
        )


def _codes(corpus: Corpus, column: str) -> Indices:
    """A number for each clip's label; 0 where it has none."""
    return np.unique(["", *(c.label(column) for c in corpus.clips)], return_inverse=True)[1][1:]


def _pairs_among(clips: Indices, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Every two of the clips or, if those are too many, a sample that is ample for `count`."""
    if len(clips) <= _ENUMERATE_UP_TO:
        first, second = np.triu_indices(len(clips), 1)
    else:
        drawn = np.sort(rng.integers(len(clips), size=(2, max(3 * count, 100_000))), axis=0)
        first, second = np.divmod(np.unique(drawn[0] * len(clips) + drawn[1]), len(clips))
    return clips[first], clips[second]


def _sample(pairs: Indices, count: int, rng: np.random.Generator) -> Indices:
    """Up to `count` of the pairs, each in a random order."""
    chosen = rng.choice(len(pairs), min(count, len(pairs)), replace=False)
    return rng.permuted(pairs[chosen], axis=1)


def _within_fair_share(by_speaker: Sequence[Indices]) -> Indices:
    """Stack the speakers' shuffled target trials, with no more than a fair share from each."""
    counts = np.array([len(own) for own in by_speaker if len(own)])
    share = fair_share(counts) if len(counts) else 0
    return np.vstack([np.empty((0, 2), dtype=int), *(own[:share] for own in by_speaker)])


def make_enrolment_trials(
    corpus: Corpus, digests: Sequence[str], seed: int, limit: int, size: int
) -> Trials:
    """Make at most `limit` trials with enrolments of `size` clips, by the rules of `make_trials`.

    Each speaker's clips are dealt into enrolments, session by session. Every clip is a test.
    """
    _refuse_unlabelled(corpus)
    speaker, gender = corpus.speaker_index, _codes(corpus, "gender")
    session, rng = _codes(corpus, "session"), generator("trials", seed)
    distinct = np.sort(np.unique(digests, return_index=True)[1])
    by_speaker = [distinct[positions] for _, positions in by_key(speaker[distinct])]
    quota = max(1, int(limit * _TARGET_SHARE) // len(by_speaker))
    enrolments: list[tuple[int, ...]] = []
    enrolments_of, own_targets = [], []
    for clips in by_speaker:
        shuffled = rng.permutation(clips)
        ordered = shuffled[np.argsort(session[shuffled], kind="stable")]
        groups = np.sort(ordered[: len(ordered) // size * size].reshape(-1, size), axis=1)
        enrolments_of.append(len(enrolments) + np.arange(len(groups)))
        own = _enrolment_targets(groups, clips, session, quota, rng)
        own_targets.append(own + np.array([len(enrolments), 0]))
        enrolments += map(tuple, groups.tolist())
    targets = _within_fair_share(own_targets)
    if not len(targets) or len(by_speaker) < 2:
        raise UserError(
            f"No trials can be made from '{corpus.name}' with --enrol-clips {size}. It needs two "
            f"speakers or more, and one of them with {size + 1} different clips."
        )
    if few := sum(not len(own) for own in enrolments_of):
        notice(f"{few} speakers have fewer than {size} clips, and serve as impostors only.")
    wanted = max(1, limit - len(targets))
    rivals = speaker_pairs(len(by_speaker), wanted, rng)
    rivals = np.vstack([rivals, rivals[:, ::-1]])
    rivals = rivals[np.array([len(own) > 0 for own in enrolments_of])[rivals[:, 0]]]
    genders = gender[[clips[0] for clips in by_speaker]][rivals]
    matched = genders[:, 0] == genders[:, 1]
    rivals = rivals[matched] if matched.any() else rivals
    others = rng.permutation(even_pairs(enrolments_of, by_speaker, rivals, wanted, rng))
    return _trials(corpus, enrolments, np.vstack([targets, others[:wanted]]))


def with_enrolments_of(size: int, trials: Trials, corpus: Corpus, seed: int) -> Trials:
    """The same trials, with `size` clips of each enrolment. Larger enrolments hold smaller ones."""
    luck = generator("enrolments", seed).permutation(len(corpus.clips))
    kept = [tuple(sorted(sorted(own, key=lambda c: luck[c])[:size])) for own in trials.enrol_clips]
    return replace(trials, enrol_names=_enrolment_names(corpus, kept), enrol_clips=kept)


def _enrolment_targets(
    groups: Indices, clips: Indices, session: Indices, count: int, rng: np.random.Generator
) -> Indices:
    """Up to `count` pairs of one speaker's enrolments, by row, and clips, in random order."""
    cells = len(groups) * len(clips)
    tried = rng.choice(cells, min(cells, max(3 * count, 100_000)), replace=False)
    row, test = tried // len(clips), clips[tried % len(clips)]
    crossing: Flags = (session[groups[row]] != session[test, None]).all(axis=1) & (
        session[test] > 0
    )
    usable = crossing if crossing.any() else (groups[row] != test[:, None]).all(axis=1)
    return np.column_stack([row, test])[usable][:count]
