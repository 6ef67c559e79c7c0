"""`compare`, and the exit codes of the gate."""

import json

import numpy as np
import pytest
import toys

from robustbench_spk import UserError, compare, evaluate, load_run


def drifted(samples):
    """Ranks the trials as its twin does, with every score nearer to 1."""
    vector = toys.spectrum(samples)
    return np.r_[vector / np.linalg.norm(vector), 8]


CLEAN_CLIPS = {toys.voice(speaker, take).tobytes() for speaker in range(12) for take in range(6)}


def flaky(samples):
    if samples.tobytes() not in CLEAN_CLIPS and samples[100] > np.median(samples):
        raise RuntimeError("no voice found")
    return toys.spectrum(samples)


@pytest.fixture(scope="module")
def runs(corpus):
    def run(model, **more):
        settings = {
            "data": corpus,
            "stress": "noise:white@60,50",
            "p_target": 0.5,
            "far": 10,
        } | more
        return evaluate(model=model, **settings).path

    good = {"m": toys.spectrum}
    return {
        "good": run(good),
        "bad": run({"m": toys.guessing}),
        "renamed": run({"other": toys.guessing}),
        "similar": run({"m": lambda samples: toys.spectrum(samples)[:-1]}),
        "drifted": run({"m": drifted}),
        "flaky": run({"m": flaky}),
        "seed": run(good, seed=1),
        "both sides": run(good, side="both"),
        "fewer": run(good, stress="noise:white@60"),
    }


@pytest.mark.parametrize(
    ("old", "new", "options", "code", "said"),
    [
        ("good", "good", "--tolerance 0", 0, "PASS"),
        ("good", "bad", "--tolerance 1", 1, "REGRESSION"),
        ("good", "renamed", "--tolerance 0", 1, "EER under clean"),
        ("good", "bad", "", 0, "3 of 3"),
        ("bad", "good", "--tolerance 50 --new-threshold", 0, "PASS"),
        ("good", "similar", "--tolerance 1 --new-threshold", 3, "speakers would settle it"),
        ("good", "drifted", "--tolerance 5", 1, "false accepts under clean"),
        ("good", "drifted", "--tolerance 5 --new-threshold", 0, "PASS"),
        ("good", "flaky", "--tolerance 5", 1, "The new run failed on up to"),
        ("good", "similar", "--tolerance 1 --metric eer", 2, ""),
    ],
)
def test_the_gate(runs, cli, old, new, options, code, said):
    done = cli("compare", runs[old], runs[new], *options.split())
    assert done.code == code
    assert said in " ".join(done.out.split())


def test_errors_are_counted_at_the_old_threshold(runs):
    threshold = load_run(runs["good"]).table("operating_points").threshold[0]
    trials, row = (
        load_run(runs["drifted"]).scores("m", "clean"),
        compare(runs["good"], runs["drifted"]).iloc[0],
    )
    assert row.difference == pytest.approx(0, abs=0.2)
    assert row.new_false_accept_pct == pytest.approx(
        100 * np.mean(trials.score[~trials.target] >= threshold)
    )
    assert row.new_miss_pct == pytest.approx(100 * np.mean(trials.score[trials.target] < threshold))


def test_the_gate_and_a_run_of_both_give_one_answer(runs, corpus):
    models = {"new": lambda samples: toys.spectrum(samples)[:-1], "old": toys.spectrum}
    together = evaluate(data=corpus, model=models, stress="noise:white@60,50").table("comparisons")
    columns = ["difference", "difference_low", "difference_high", "p_value", "significant"]
    assert compare(runs["good"], runs["similar"])[columns].equals(together[columns])


def test_any_metric_is_gated(runs):
    table = compare(runs["good"], runs["bad"], tolerance=0.01, metrics=["min_dcf"])
    assert list(table.new_min_dcf) == pytest.approx(list(load_run(runs["bad"]).metrics.min_dcf))
    assert table.min_dcf_verdict[0] == "regression"


def test_four_speakers_never_pass(tmp_path, cli):
    data = toys.write_corpus(tmp_path / "data", range(4))
    old, new = (
        evaluate(data=data, model={"m": model}).path for model in (toys.spectrum, toys.guessing)
    )
    done = cli("compare", old, new, "--tolerance", 0.5)
    assert (done.code, "4 speakers have target trials" in " ".join(done.out.split())) == (3, True)


def test_markdown_and_json(corpus, runs, cli):
    named = evaluate(
        data=corpus, model={"<b>|@all": toys.guessing}, stress="noise:white@60,50"
    ).path
    text = cli("compare", runs["good"], named, "--tolerance", 1, "--markdown").out
    assert text.startswith("**REGRESSION")
    assert "<b>" not in text
    assert "@all" not in text
    assert {line.count("|") for line in text.splitlines() if line.startswith("|")} == {7}
    rows = json.loads(cli("compare", runs["good"], named, "--tolerance", 1, "--json").out)
    assert [row["verdict"] for row in rows] == ["regression"] * 3


def test_trials_in_another_order_are_paired(corpus, tmp_path):
    def fragile(samples):
        return toys.coarse(samples) * (np.nan if np.array_equal(samples, toys.voice(1, 0)) else 1)

    rows = toys.read_rows(corpus)[1:37]
    lines = [[int(a[2] == b[2]), a[0], b[0]] for a in rows for b in rows if a < b]
    old, same, shuffled = (
        evaluate(data=corpus, model={"m": model}, trials=toys.write_rows(tmp_path / "t.csv", order))
        for model, order in ((toys.spectrum, lines), (fragile, lines), (fragile, lines[::-1]))
    )
    figures = [compare(old, new).select_dtypes("number").to_numpy() for new in (same, shuffled)]
    assert figures[0] == pytest.approx(figures[1])


@pytest.mark.parametrize(
    ("other", "message"),
    [("seed", "different trials"), ("both sides", "different audio"), ("fewer", "lacks")],
)
def test_runs_that_cannot_be_compared(runs, other, message):
    with pytest.raises(UserError, match=message):
        compare(runs["good"], runs[other], tolerance=1)
