import numpy as np
import pandas as pd
import pytest
import toys
from scipy.stats import wilcoxon

from robustbench_spk import UserError, compare, evaluate
from robustbench_spk.analysis import projection
from robustbench_spk.analysis.curves import Curve, breaking_point, snr_gap
from robustbench_spk.analysis.paired import Resampled, holm, signed_rank, simultaneous
from robustbench_spk.analysis.verdicts import robustness

CURVE = Curve("noise:white", "dB", "SNR", -1, ["a", "b", "c"], np.array([-20.0, -10, 0]))


def system(*eers):
    return Resampled(
        ["a", "b", "c"],
        np.array(eers, dtype=float)[:, None] + [0, -1, 1],
        np.zeros((3, 2)),
        [""] * 3,
    )


def test_breaking_points_are_interpolated_and_never_extrapolated():
    found = breaking_point(CURVE, system(5, 10, 30), 15)
    assert [found[key] for key in ("level", "level_low", "level_high")] == pytest.approx(
        [7.5, 7, 8]
    )
    for eers, status in [((1, 2, 14), "never reached"), ((16, 20, 30), "above from the start")]:
        found = breaking_point(CURVE, system(*eers), 15)
        assert (found["status"], np.isnan(found["level"])) == (status, True)
    assert np.isnan(breaking_point(CURVE, system(5, 10, 15.5), 15)["level_low"])


def test_the_gap_in_db():
    assert snr_gap(CURVE, system(0, 10, 20), system(4, 14, 24), 15)["gap_db"] == pytest.approx(4)
    assert snr_gap(CURVE, system(0, 1, 2), system(4, 14, 24), 15) is None


def test_families_weigh_the_same():
    conditions = pd.DataFrame({"condition": list("abc"), "family": ["noise", "noise", "reverb"]})
    assert robustness(system(10, 20, 5), conditions)[0] == 10


def test_corrected_intervals_hold_for_all_comparisons_at_once():
    rng, false_alarms = np.random.default_rng(0), 0
    for _ in range(400):
        estimate = rng.normal(size=(20, 1))
        low, high, _ = simultaneous(np.hstack([estimate, estimate + rng.normal(size=(20, 500))]))
        false_alarms += ((low > 0) | (high < 0)).any()
    assert 0.025 < false_alarms / 400 < 0.08  # Uncorrected, it would be 0.64.


def test_wilcoxon_and_holm():
    differences = np.random.default_rng(0).normal(0.4, 1, 40)
    found = signed_rank(np.array([np.r_[differences, np.nan, 0], np.zeros(42)]))
    assert found == pytest.approx([wilcoxon(differences).pvalue, 1], abs=2e-3)
    assert holm(np.array([0.01, 0.04, 0.03, 0.6])) == pytest.approx([0.04, 0.09, 0.09, 0.6])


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


def guessing(samples):
    return np.random.default_rng(np.frombuffer(samples[:400].tobytes(), np.uint32)).normal(size=8)


@pytest.fixture(scope="module")
def runs(corpus):
    def run(model, **more):
        return evaluate(
            **{"data": corpus, "model": model, "stress": "noise:white@60,50"} | more
        ).path

    good, bad = {"m": toys.spectrum}, {"m": guessing}
    return {
        "good": run(good),
        "bad": run(bad),
        "renamed": run({"other": guessing}),
        "seed": run(good, seed=1),
        "both sides": run(good, side="both"),
        "fewer": run(good, stress="noise:white@60"),
    }


def test_sentences(corpus):
    models = {"a": toys.spectrum, "b": lambda samples: 2 * toys.spectrum(samples), "c": guessing}
    said = evaluate(data=corpus, model=models, stress="noise:white@60,50").info["verdicts"]
    assert "no significant difference between it and b" in said["Overall"][1]
    assert (
        "a against b: no significant difference under any condition"
        in said["Model against model"][0]
    )
    assert (
        "a against c: the first is significantly better under 3 of 3 conditions"
        in said["Model against model"][1]
    )


def test_the_gate(runs, cli):
    def code(old, new, *options):
        return cli("compare", runs[old], runs[new], *options).code

    assert code("good", "bad", "--tolerance", 1) == code("good", "renamed", "--tolerance", 0) == 1
    assert code("good", "bad") == code("good", "bad", "--tolerance", 60) == 0
    assert code("bad", "good", "--tolerance", 0) == code("good", "good", "--tolerance", 0) == 0
    table = compare(runs["good"], runs["bad"])
    assert list(table.difference) == pytest.approx(list(table.new_eer_pct - table.old_eer_pct))


@pytest.mark.parametrize(
    ("other", "message"),
    [("seed", "different trials"), ("both sides", "different audio"), ("fewer", "lacks")],
)
def test_runs_that_cannot_be_compared(runs, other, message):
    with pytest.raises(UserError, match=message):
        compare(runs["good"], runs[other], tolerance=1)
