import numpy as np
import pytest

from robustbench_spk.analysis import projection


def test_separability_tells_clouds_apart():
    clean, other = np.random.default_rng(0).normal(size=(2, 300, 20))
    speaker = np.arange(300) // 5
    assert projection.separability(clean, clean + 0.3 * other, speaker)[0].mean() == pytest.approx(
        0.5, abs=0.03
    )
    assert projection.separability(clean, clean + 3, speaker)[0].mean() == 1


def test_tsne_is_seeded_and_keeps_clusters():
    vectors = np.repeat(np.eye(3), 15, axis=0) + np.random.default_rng(0).normal(0, 0.05, (45, 3))
    points = projection.tsne(vectors, 1)
    assert np.array_equal(points, projection.tsne(vectors, 1))
    nearest = np.argsort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1]
    assert np.array_equal(nearest // 15, np.arange(45) // 15)
