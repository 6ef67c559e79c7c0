import numpy as np
import pandas as pd
import pytest
import toys

from robustbench_spk import evaluate
from robustbench_spk.analysis.curves import Curve, breaking_point, snr_gap
from robustbench_spk.analysis.paired import holm, simultaneous

CURVE = Curve("noise:white", "dB", "SNR", -1, ["a", "b", "c"], np.array([-20.0, -10, 0]))


def system(*eers):
    """Rates along the curve, each with two resamples."""
    return np.array(eers, dtype=float)[:, None] + [0, -1, 1]


def test_breaking_points_are_interpolated_and_never_extrapolated():
    found = breaking_point(CURVE, system(5, 10, 30), 15)
    assert [found[key] for key in ("level", "level_low", "level_high")] == pytest.approx(
        [7.5, 7, 8]
    )
    for eers, status in [((1, 2, 14), "never reached"), ((16, 20, 30), "above from the start")]:
        found = breaking_point(CURVE, system(*eers), 15)
        assert (found["status"], np.isnan(found["level"])) == (status, True)
    assert np.isnan(breaking_point(CURVE, system(5, 10, 15.5), 15)["level_low"])
    held = breaking_point(CURVE, system(1, 2, 14.5), 15)
    assert (held["at_hardest_low_pct"], held["at_hardest_high_pct"]) == pytest.approx(
        (13.55, 15.45)
    )


def test_the_gap_in_db():
    clear = snr_gap(CURVE, system(0, 10, 20), system(4, 14, 24), 15)
    assert (clear["gap_db"], clear["significant"]) == (pytest.approx(4), True)
    assert snr_gap(CURVE, system(0, 1, 2), system(4, 14, 24), 15) is None
    flat = snr_gap(CURVE, system(3, 3.1, 3.3), system(3.1, 3.3, 3.4), 15)
    assert flat["gap_db"] > 5
    assert not flat["significant"]


def test_corrected_intervals_hold_for_all_comparisons_at_once():
    rng, false_alarms = np.random.default_rng(0), 0
    for _ in range(400):
        estimate = rng.normal(size=(20, 1))
        margins, _ = simultaneous(np.hstack([estimate, estimate + rng.normal(size=(20, 500))]))
        false_alarms += (np.abs(estimate[:, 0]) > margins).any()
    assert 0.025 < false_alarms / 400 < 0.08  # Uncorrected, it would be 0.64.


def test_holm():
    assert holm(np.array([0.01, 0.04, 0.03, 0.6])) == pytest.approx([0.04, 0.09, 0.09, 0.6])


@pytest.fixture(scope="module")
def three(corpus):
    models = {
        "a": toys.spectrum,
        "b": lambda samples: 2 * toys.spectrum(samples),
        "c": toys.guessing,
    }
    return evaluate(data=corpus, model=models, stress=["noise:white@60,50", "clipping:hard@5"])


def test_sentences(three):
    said = three.info["verdicts"]
    assert "c has a clean EER of" in said["Overall"][0]
    assert "no clear winner" in said["Overall"][1]
    assert "between it and b, which does not show that they are equal" in " ".join(said["Overall"])
    first, second, _ = said["Model against model"]
    assert "are clean: no significant difference under any single condition" in first
    assert "are clean: a is significantly better under 4 of 4 conditions" in second


def test_families_weigh_the_same(three):
    _, mild, hard, clipped = three.metrics.eer_pct[:4]
    assert three.table("leaderboard").mean_eer_pct[0] == pytest.approx(
        ((mild + hard) / 2 + clipped) / 2
    )


@pytest.mark.parametrize("stress", [None, "noise:white@60", "noise:white@60,50"])
def test_one_question_has_one_answer(corpus, stress):
    models = {f"m{n}": lambda samples, n=n: toys.spectrum(samples)[:n] for n in (2, 6, 12, 24)}
    run = evaluate(data=corpus, model=models, stress=stress)
    board, by_condition = run.table("leaderboard"), run.table("comparisons")
    tables = [by_condition[by_condition.condition == (stress or "clean")]]
    tables += [run.table("robustness").query("meaning == 'stressed EER'")] if stress else []
    answers = pd.concat(tables)
    assert answers.significant.any()
    for row in board[1:].itertuples():
        pair = {board.system[0], row.system}
        same_question = answers[answers.system.isin(pair) & answers.other.isin(pair)]
        assert set(same_question.significant) == {not row.tied_with_best}
    assert ((by_condition.p_value <= 0.05) == by_condition.significant).all()
    assert not by_condition.columns.str.contains("wilcoxon").any()


def test_like_is_compared_with_like_and_a_best_case_does_not_win(corpus, training):
    run = evaluate(
        data=corpus,
        train=training,
        model={"fine": toys.spectrum, "coarse": toys.coarse},
        norm="s",
        denoise=["shift", "shift:deployed"],
        draws=1,
        stress="noise:white@10",
    )
    board = run.table("leaderboard")
    assert set(board.told_condition[board.regime == "matched"]) == {True}
    assert board.mean_eer_pct[board.told_condition].min() < board.mean_eer_pct[0]
    assert list(board.told_condition) == sorted(board.told_condition)
    first, second = (
        run.info["verdicts"]["Model against model"][0].split(", when")[0].split(" against ")
    )
    assert first.replace("fine", "coarse") == second
    assert any("best case" in sentence for sentence in run.info["verdicts"]["Overall"])


def test_the_breaking_point_shown_is_the_worst(corpus):
    run = evaluate(
        data=corpus, model={"m": toys.spectrum}, stress=["noise:hum@60,30", "noise:white@60,10"]
    )
    assert list(run.table("breaking_points").status) == ["never reached", "crossed"]
    (sentence, *_) = run.info["verdicts"]["Breaking points"]
    assert "of white noise" in sentence
    assert "hum" not in sentence


def test_any_metric_ranks(corpus):
    run = evaluate(
        data=corpus, model=[toys.coarse, toys.spectrum], stress="noise:white@50", rank_by="min_dcf"
    )
    board, costs = run.table("leaderboard"), run.metrics.set_index(["system", "condition"]).min_dcf
    assert list(board.mean_min_dcf) == sorted(costs.xs("noise:white@50", level=1))
    difference = costs["coarse"] - costs["spectrum"]
    assert list(run.table("comparisons").difference) == pytest.approx(list(difference))


def test_too_few_speakers_get_no_interval_and_no_verdict(tmp_path, cli):
    manifest = toys.write_corpus(tmp_path / "data", range(2))
    settings = {"stress": "noise:white@10,0", "identify": "0.5", "out": tmp_path / "run"}
    run = evaluate(data=manifest, model=[toys.spectrum, toys.guessing], **settings)
    for name in run.info["tables"]:
        assert run.table(name).filter(regex="_(low|high)(_|$)|p_value").isna().all(axis=None), name
    assert not run.table("comparisons").significant.any()
    assert "no verdict" in run.info["verdicts"]["Overall"][0]
    trials = run.scores("spectrum", "clean")
    trials.drop(columns="score").to_csv(tmp_path / "trials.csv", index=False)
    trials.drop(columns="target").to_csv(tmp_path / "scores.csv", index=False)
    scored = cli("score", "--trials", tmp_path / "trials.csv", "--scores", tmp_path / "scores.csv")
    assert " to " not in scored.out


def test_equal_means_under_stress_are_known_to_be_equal_only_for_equal_scores(corpus):
    def nudged(samples):
        return toys.spectrum(samples) * np.linspace(1, 1 + 1e-6, 24)

    models = {"a": toys.spectrum, "twin": lambda samples: toys.spectrum(samples), "b": nudged}
    run = evaluate(data=corpus, model=models, stress="noise:white@90,80", side="test")
    rows = run.table("robustness").query("system == 'a' and meaning != 'ratio to clean'")
    unseen = 100 * (1 - 0.025 ** (1 / run.metrics.n_target[0]))
    assert list(rows.difference_high) == pytest.approx([0, 0, unseen, unseen])
