import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import roc_curve

from robustbench_spk.metrics.bootstrap import Bootstrap, ResampledRoc, interval, speaker_counts
from robustbench_spk.metrics.calibration import Calibration, cllr, min_cllr
from robustbench_spk.metrics.detection import Roc


def sklearn_figures(scores, target, weights=None, prior=0.05):
    accepted, hit, _ = roc_curve(target, scores, sample_weight=weights, drop_intermediate=False)
    along = np.arange(len(hit))
    place = brentq(lambda x: np.interp(x, along, 1 - hit - accepted), 0, along[-1], xtol=1e-13)
    return np.interp(place, along, accepted), np.min(
        prior * (1 - hit) + (1 - prior) * accepted
    ) / prior


def random_trials(seed, size, speakers=8, decimals=1):
    rng = np.random.default_rng(seed)
    one, other = rng.integers(speakers, size=(2, size))
    one[:2], other[:2] = [0, 0], [0, 1]
    scores = np.round(rng.normal(2.0 * (one == other)), decimals)
    return scores, Bootstrap(one, other, speaker_counts(speakers, 20), one == other)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([5, 60, 3000]), st.sampled_from([0, 1, 6]))
def test_every_resample_equals_a_weighted_roc(seed, size, decimals):
    scores, trials = random_trials(seed, size, decimals=decimals)
    roc, plain = ResampledRoc(scores, trials), Roc.of(scores, trials.target)
    found = np.c_[roc.eer(), roc.min_dcf(0.05)]
    assert (plain.eer, plain.min_dcf(0.05)) == pytest.approx(sklearn_figures(scores, trials.target))
    for figures, drawn in zip(found, trials.counts.T, strict=True):
        weights = drawn[trials.one] * np.where(trials.target, 1, drawn[trials.other])
        if weights[trials.target].any() and weights[~trials.target].any():
            expected = sklearn_figures(scores, trials.target, weights.astype(float))
            assert figures == pytest.approx(expected, abs=1e-6)
        else:
            assert np.isnan(figures).all()


def test_gaussian_scores_give_the_closed_form():
    rng = np.random.default_rng(0)
    target = np.arange(400_000) % 2 == 0
    assert Roc.of(rng.normal(3.0 * target), target).eer == pytest.approx(norm.cdf(-1.5), abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_constant_scores_give_one_half_in_any_order(seed):
    _, trials = random_trials(seed, 900)
    assert ResampledRoc(np.ones(900), trials).eer()[0] == 0.5


def test_failed_trials_are_rejections():
    scores = np.array([-np.inf, 5, 6, 7, -np.inf, 1, 2, 3])
    roc = Roc.of(scores, np.arange(8) < 4)
    assert roc.eer == 0.25
    assert np.isfinite(roc.eer_threshold)


def test_the_interval_covers_the_true_eer_under_speaker_effects():
    speakers, spread, separation = 40, 0.5, 3.0
    # Each class's scores have a speaker part of variance spread**2, and unit noise.
    truth = norm.cdf(-separation / 2 / np.hypot(1, spread))
    rng, covered, runs = np.random.default_rng(1), 0, 200
    for _ in range(runs):
        own = np.repeat(np.arange(speakers), 20)
        one = rng.integers(speakers, size=1600)
        other = (one + rng.integers(1, speakers, size=1600)) % speakers
        goat, lamb = rng.normal(0, [[spread], [spread / np.sqrt(2)]], (2, speakers))
        scores = rng.normal(np.r_[separation + goat[own], lamb[one] + lamb[other]])
        trials = Bootstrap.of(np.r_[own, one], np.r_[own, other], speakers)
        _, low, high = interval(ResampledRoc(scores, trials).eer())
        covered += low <= truth <= high
    assert 0.90 <= covered / runs <= 0.99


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
