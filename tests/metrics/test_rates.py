import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import sklearn_figures
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression

from robustbench_spk import score
from robustbench_spk.metrics.bootstrap import Bootstrap, source_counts
from robustbench_spk.metrics.calibration import Calibration, cllr, min_cllr
from robustbench_spk.metrics.detection import Roc
from robustbench_spk.metrics.resampled_roc import ResampledRoc
from robustbench_spk.metrics.scored_trials import ScoredTrials
from robustbench_spk.metrics.weight_table import WeightTable


def random_trials(seed, size, speakers=8, decimals=1):
    rng = np.random.default_rng(seed)
    one, other = rng.integers(speakers, size=(2, size))
    one[:2], other[:2] = [0, 0], [0, 1]
    scores = np.round(rng.normal(2.0 * (one == other)), decimals)
    return scores, Bootstrap.of(one, other, speakers)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([5, 60, 3000]), st.sampled_from([0, 1, 6]))
def test_every_resample_equals_a_weighted_roc(seed, size, decimals):
    scores, trials = random_trials(seed, size, decimals=decimals)
    source, by_source = np.arange(size) % 6, source_counts(6)
    trials = trials.with_sources(source, WeightTable.of(by_source))
    roc, plain = ResampledRoc(scores, trials), Roc.of(scores, trials.target)
    thresholds = roc.threshold_for(0.1)
    found = np.c_[roc.eer(), roc.min_dcf(0.05), thresholds, *roc.errors_at(thresholds)]
    assert (plain.eer, plain.min_dcf(0.05)) == pytest.approx(sklearn_figures(scores, trials.target))
    target = trials.target
    for resample, (eer, cost, threshold, miss, accepted) in enumerate(found[:20]):
        drawn = trials.counts[:, resample].astype(float)
        weights = drawn[trials.enrol] * np.where(target, 1, drawn[trials.test])
        weights *= by_source[source, resample]
        if not (weights[target].any() and weights[~target].any()):
            assert np.isnan(found[resample]).all()
            continue
        assert (eer, cost) == pytest.approx(sklearn_figures(scores, target, weights), abs=1e-5)
        wrong = (scores >= threshold) != target
        assert miss == pytest.approx(np.average(wrong[target], weights=weights[target]), abs=1e-6)
        let_in = np.average(wrong[~target], weights=weights[~target])
        assert accepted == pytest.approx(let_in, abs=1e-6)
        # It is the lowest threshold that will do.
        lower = scores[scores < threshold].max()
        assert (
            let_in
            <= 0.1 + 1e-6
            < np.average(scores[~target] >= lower, weights=weights[~target]) + 2e-6
        )


def test_gaussian_scores_give_the_closed_form():
    rng = np.random.default_rng(0)
    target = np.arange(400_000) % 2 == 0
    assert Roc.of(rng.normal(3.0 * target), target).eer == pytest.approx(norm.cdf(-1.5), abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_constant_scores_give_one_half_in_any_order(seed):
    _, trials = random_trials(seed, 900)
    assert ResampledRoc(np.ones(900), trials).eer()[0] == 0.5


def test_failing_never_helps():
    enrol, test = np.arange(8) % 4, np.r_[0:4, 1:5]
    trials = Bootstrap.of(enrol, test, 5)
    scores = np.array([-np.inf, 5, 6, 7, -np.inf, -np.inf, 2, 5.5])
    counted = ScoredTrials(scores, trials)
    assert [rate[0] for rate in counted.errors_at(4)] == [25, 50]
    assert (counted.n_failed, counted.support.n_nontarget) == (3, 4)
    assert ScoredTrials(np.full(8, -np.inf), trials).eer_pct[0] == 100
    assert ScoredTrials(np.r_[1, 2, 3, 4, np.full(4, -np.inf)], trials).eer_pct[0] == 100
    # In Cllr, a failed target costs no less than the worst that was scored.
    llr = np.array([-9.0, 2, 3, 4, -9, -1, -2, -3])
    assert cllr(np.r_[-np.inf, llr[1:]], trials)[0] == pytest.approx(cllr(llr, trials)[0])


def test_calibration_recovers_the_gaussian_likelihood_ratio():
    rng = np.random.default_rng(0)
    target = np.arange(200_000) % 10 == 0
    fitted = Calibration.fit(rng.normal(2.0 * target + 5), target)
    assert (fitted.scale, fitted.offset) == pytest.approx((2, -12), rel=0.02)
    assert fitted(np.array([-np.inf]))[0] == -np.inf


def test_separable_scores_calibrate_to_finite_ratios():
    fitted = Calibration.fit(np.array([0.0, 0.1, 1, 1.1]), np.array([False, False, True, True]))
    assert 0 < fitted.scale < 10


def test_cllr_of_no_evidence_is_one_bit():
    _, trials = random_trials(0, 100)
    assert cllr(np.zeros(100), trials)[0] == pytest.approx(1)


def test_min_cllr_is_the_cllr_after_isotonic_regression():
    scores, trials = random_trials(3, 2000)
    target = trials.target
    weights = np.where(target, 1 / target.sum(), 1 / (~target).sum())
    posterior = IsotonicRegression().fit(scores, target, weights).predict(scores)
    expected = -(weights * np.log2(np.where(target, posterior, 1 - posterior))).sum() / 2
    assert min_cllr(scores, trials)[0] == pytest.approx(expected)


def test_the_costs_of_a_system_without_errors_have_an_interval(tmp_path):
    (file := tmp_path / "scores.txt").write_text(
        "".join(
            f"s{a}/1 s{b}/2 {int(a == b)} {'target' if a == b else 'nontarget'}\n"
            for a in range(20)
            for b in range(20)
        )
    )
    found = score(None, file)
    # With a share p of misses, 20 trials show none with a probability of (1 - p) ** 20.
    for name in ("min_dcf", "min_cllr"):
        assert found[name] == pytest.approx(0)
        assert (1 - found[f"{name}_high"]) ** 20 == pytest.approx(0.025)
