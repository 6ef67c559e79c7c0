"""Make a seeded, bounded trial list where the user has none."""

from collections.abc import Callable, Sequence

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.grouping import by_key
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import Corpus, Flags, Indices, Trials

Accept = Callable[[Indices, Indices], Flags]

_ENUMERATE_UP_TO = 2000
_TARGET_SHARE = 0.25


def make_trials(corpus: Corpus, digests: Sequence[str], seed: int, limit: int) -> Trials:
    """At most `limit` trials, up to a quarter of them targets, shared evenly among speakers.

    Targets cross sessions where the speaker has several; non-targets are gender-matched. Clips
    with the same content hash count as one clip.
    """
    _refuse_unlabelled(corpus)
    speaker = corpus.speaker_index
    content = np.unique(digests, return_inverse=True)[1]
    session = _codes(corpus, "session")
    by_speaker = [group for _, group in by_key(speaker) if len(group) > 1]
    quota = max(1, int(limit * _TARGET_SHARE) // max(1, len(by_speaker)))
    rng = generator("trials", seed)

    def targets_of(clips: Indices) -> Indices:
        several = len(set(session[clips].tolist()) - {0}) > 1

        def accept(a: Indices, b: Indices) -> Flags:
            crossing = (session[a] != session[b]) & (session[a] > 0) & (session[b] > 0)
            return (content[a] != content[b]) & (crossing | (not several))

        return _sample(clips, accept, quota, rng)

    def impostors(groups: list[Indices], wanted: int) -> Indices:
        pairs = np.array([len(group) ** 2 for group in groups])
        quotas = wanted * pairs // pairs.sum()
        parts = zip(groups, quotas, strict=True)
        return np.vstack(
            [_sample(g, lambda a, b: speaker[a] != speaker[b], n, rng) for g, n in parts]
        )

    targets = np.vstack([np.empty((0, 2), dtype=int), *map(targets_of, by_speaker)])
    targets = rng.permutation(targets)[: max(1, int(limit * _TARGET_SHARE))]
    if len(targets) == 0 or len(corpus.speakers) < 2:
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
    pairs = np.unique(np.vstack([targets, others]), axis=0)
    enrolled, enrol = np.unique(pairs[:, 0], return_inverse=True)
    tested, test = np.unique(pairs[:, 1], return_inverse=True)
    return Trials(
        enrol_names=[corpus.clips[clip].id for clip in enrolled],
        enrol_clips=[(int(clip),) for clip in enrolled],
        test_names=[corpus.clips[clip].id for clip in tested],
        test_clips=tested,
        enrol=enrol,
        test=test,
        target=speaker[pairs[:, 0]] == speaker[pairs[:, 1]],
    )


def _refuse_unlabelled(corpus: Corpus) -> None:
    """Two such clips may be one person's, and would make a non-target trial."""
    if (count := corpus.unlabelled.sum()) > 1:
        raise UserError(
            f"No trials can be made from '{corpus.name}': {count} clips have their own id as their "
            "speaker, so their speakers are unknown. Give --trials, or name the speakers."
        )


def _codes(corpus: Corpus, column: str) -> Indices:
    """A number for each clip's label; 0 where it has none."""
    return np.unique(["", *(c.label(column) for c in corpus.clips)], return_inverse=True)[1][1:]


def _sample(clips: Indices, accept: Accept, count: int, rng: np.random.Generator) -> Indices:
    """Up to `count` different accepted pairs, (count, 2), each in a random order."""
    if len(clips) <= _ENUMERATE_UP_TO:
        first, second = np.triu_indices(len(clips), 1)
    else:
        drawn = np.sort(rng.integers(len(clips), size=(2, max(3 * count, 100_000))), axis=0)
        first, second = np.divmod(np.unique(drawn[0] * len(clips) + drawn[1]), len(clips))
    pairs = np.column_stack([clips[first], clips[second]])
    pairs = pairs[accept(pairs[:, 0], pairs[:, 1])]
    chosen = rng.choice(len(pairs), min(count, len(pairs)), replace=False)
    return rng.permuted(pairs[chosen], axis=1)


def make_enrolment_trials(
    corpus: Corpus, digests: Sequence[str], seed: int, limit: int, size: int
) -> Trials:
    """At most `limit` trials whose enrolments have `size` clips, under the rules of `make_trials`.

    Each speaker's clips are dealt into enrolments, session by session. Every clip is a test.
    """
    _refuse_unlabelled(corpus)
    speaker, gender = corpus.speaker_index, _codes(corpus, "gender")
    session, rng = _codes(corpus, "session"), generator("trials", seed)
    distinct = np.sort(np.unique(digests, return_index=True)[1])
    enrolments: list[Indices] = []
    targets = []
    by_speaker = [distinct[positions] for _, positions in by_key(speaker[distinct])]
    quota = max(1, int(limit * _TARGET_SHARE) // len(by_speaker))
    for clips in by_speaker:
        shuffled = rng.permutation(clips)
        ordered = shuffled[np.argsort(session[shuffled], kind="stable")]
        groups = ordered[: len(ordered) // size * size].reshape(-1, size)
        crossing = [clips[~np.isin(session[clips], [0, *session[group]])] for group in groups]
        others = [np.setdiff1d(clips, group) for group in groups]
        tests = crossing if any(map(len, crossing)) else others
        own = [(len(enrolments) + row, clip) for row, some in enumerate(tests) for clip in some]
        enrolments += list(np.sort(groups, axis=1))
        targets += [own[index] for index in rng.permutation(len(own))[:quota]]
    if not targets or len(by_speaker) < 2:
        raise UserError(
            f"No trials can be made from '{corpus.name}' with --enrol-clips {size}. It needs two "
            f"speakers or more, and one of them with {size + 1} different clips."
        )
    first = np.array([clips[0] for clips in enrolments])
    if few := len(by_speaker) - len(np.unique(speaker[first])):
        notice(f"{few} speakers have fewer than {size} clips, and serve as impostors only.")
    cells = len(first) * len(distinct)
    tried = rng.choice(cells, min(cells, 10 * limit), replace=False)
    enrol, test = tried // len(distinct), distinct[tried % len(distinct)]
    impostor = speaker[first[enrol]] != speaker[test]
    matched = impostor & (gender[first[enrol]] == gender[test])
    kept = np.flatnonzero(matched if matched.any() else impostor)[: max(1, limit - len(targets))]
    pairs = np.unique(np.vstack([targets, np.c_[enrol[kept], test[kept]]]), axis=0)
    ids = [clip.id for clip in corpus.clips]
    every = Trials(
        enrol_names=[f"{ids[clip]}+{size - 1}" for clip in first],
        enrol_clips=[tuple(clips.tolist()) for clips in enrolments],
        test_names=ids,
        test_clips=np.arange(len(ids)),
        enrol=pairs[:, 0],
        test=pairs[:, 1],
        target=speaker[first[pairs[:, 0]]] == speaker[pairs[:, 1]],
    )
    return every.where(np.ones(len(pairs), dtype=bool))
