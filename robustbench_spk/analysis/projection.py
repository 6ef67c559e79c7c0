"""Seeded t-SNE views, and a figure for what they appear to show."""

import numpy as np

from robustbench_spk.core.fingerprints import generator
from robustbench_spk.core.records import Floats, Indices

_SPEAKERS, _CLIPS_EACH = 12, 6
_NEIGHBOURS = 10
_MOST_COMPARED = 2000
_ROWS_AT_ONCE = 256  # The whole matrix of distances, with its ranks, would take 250 MB.


def _directions(vectors: Floats, origin: Floats) -> Floats:
    centred = vectors - origin
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)


def perplexity_for(points: int) -> float:
    return float(min(30, max(1, (points - 1) // 3)))


def tsne(vectors: Floats, seed: int) -> Floats:
    """One joint projection of the centred, length-normalised vectors."""
    from sklearn.manifold import TSNE
    from threadpoolctl import ThreadpoolController

    directions = _directions(vectors, vectors.mean(axis=0))
    if np.ptp(directions, axis=0).max() == 0:
        return np.zeros((len(vectors), 2))
    projection = TSNE(
        perplexity=perplexity_for(len(vectors)), max_iter=500, angle=0.8, random_state=seed % 2**32
    )
    # With more threads, the picture would depend on their number, and a busy machine would crawl.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        return projection.fit_transform(directions)


def speaker_sample(speaker: Indices, seed: int) -> Indices:
    """Up to 6 clips each of up to 12 speakers, those with the most clips to show first."""
    rng = generator("projection", seed)
    order = rng.permutation(len(speaker))
    present = rng.permutation(np.unique(speaker))
    shown = np.minimum(np.bincount(speaker), _CLIPS_EACH)
    chosen = present[np.argsort(-shown[present], kind="stable")[:_SPEAKERS]]
    return np.sort(np.concatenate([order[speaker[order] == s][:_CLIPS_EACH] for s in chosen]))


def neighbourhood(noisy: Floats, centre: int) -> Indices:
    """A noisy vector and its nearest neighbours: a seventh of all, as in the paper, to 1,000."""
    origin = noisy.mean(axis=0)
    (towards,) = _directions(noisy[[centre]], origin)
    parts = np.split(noisy, range(_ROWS_AT_ONCE, len(noisy), _ROWS_AT_ONCE))
    cosines = np.concatenate([_directions(part, origin) @ towards for part in parts])
    size = int(np.clip(len(noisy) // 7, 30, 1000))
    return np.argsort(-cosines, kind="stable")[: size + 1]


def compared_clips(clips: list[int]) -> list[int]:
    """As many of the clips as `separability` takes, evenly spread."""
    return clips[:: 1 + max(len(clips) - 1, 0) // _MOST_COMPARED]


def separability(clean: Floats, noisy: Floats, speaker: Indices) -> Floats:
    """Per clip, the share of its two versions' nearest neighbours that are of the same kind.

    Neighbours are other speakers' vectors in the original space. One half means that clean and
    noisy are mingled; one, that they are two clouds.
    """
    both = np.vstack([clean, noisy])
    directions = _directions(both, both.mean(axis=0)).astype(np.float32)
    speakers, is_noisy = np.tile(speaker, 2), np.arange(len(both)) >= len(clean)
    count = int(np.clip(2 * (len(speaker) - np.bincount(speaker).max()), 1, _NEIGHBOURS))
    nearest = np.empty((len(both), count), dtype=int)
    for start in range(0, len(both), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        distance = -directions[rows] @ directions.T
        distance[speakers[rows, None] == speakers] = np.inf
        nearest[rows] = np.argpartition(distance, count - 1, axis=1)[:, :count]
    alike = (is_noisy[nearest] == is_noisy[:, None]).mean(axis=1)
    return alike.reshape(2, -1).mean(axis=0)
