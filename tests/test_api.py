"""The Python interface, as a notebook uses it."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soxr
import torch
import toys
from references import db, speech_level_db
from sklearn.metrics.pairwise import paired_cosine_distances

import robustbench_spk as rb

PACKAGE = Path(rb.__file__).parent
WITH_EXAMPLES = [file for file in sorted(PACKAGE.rglob("*.py")) if ">>>" in file.read_text("utf-8")]


@pytest.mark.parametrize("file", WITH_EXAMPLES, ids=lambda file: str(file.relative_to(PACKAGE)))
def test_the_examples_in_docstrings(file):
    name = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
    outcome = doctest.testmod(importlib.import_module(name))
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_degrade_returns_samples_at_their_own_rate(rate):
    speech = soxr.resample(toys.voice(1), toys.RATE, rate)
    noisy, (drawn,) = rb.degrade(speech, rate, "noise:pink@10")
    assert (noisy.shape, noisy.dtype, drawn["wanted_snr_db"]) == (speech.shape, np.float32, 10)
    assert speech_level_db(toys.voice(1)) - db(np.mean((noisy - speech) ** 2)) == pytest.approx(
        10, abs=0.2
    )
    assert np.array_equal(noisy, rb.degrade(speech, rate, "noise:pink@10")[0])
    assert not np.array_equal(noisy, rb.degrade(speech, rate, "noise:pink@10", seed=1)[0])


def test_degrade_and_load_model_give_what_a_run_gives(corpus):
    run = rb.evaluate(
        data=corpus, model="tdnn-small", stress="noise:pink@10", seed=2, max_trials=20
    )
    trial, embed = run.scores("tdnn-small", "noise:pink@10").iloc[0], rb.load_model("tdnn-small")
    enrol, test = (toys.voice(*map(int, name.split("-"))) for name in (trial.enrol, trial.test))
    noisy, _ = rb.degrade(test, toys.RATE, "noise:pink@10", seed=2, clip_id=trial.test)
    one, other = embed(enrol, toys.RATE), embed(noisy, toys.RATE)
    assert one @ other / np.linalg.norm(one) / np.linalg.norm(other) == pytest.approx(
        trial.score, abs=1e-4
    )
    as_pcm = embed(np.round(enrol * 32768).astype(np.int16), toys.RATE)
    assert as_pcm == pytest.approx(one, abs=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rb.load_model("tdnn-small")([900, -700] * 8000, 16000), "type int64"),
        (lambda: rb.degrade(32768 * toys.voice(1), 16000, "level:gain@10"), "integer scale"),
        (lambda: rb.degrade(np.int32(32768 * toys.voice(1)), 16000, "level:gain@10"), "by 65536"),
        (lambda: rb.degrade(torch.ones(99, requires_grad=True), 8000, "noise:pink@5"), "detach"),
        (lambda: rb.degrade(toys.voice(1), "16000", "noise:pink@5"), "cannot be '16000'"),
        (lambda: rb.degrade(np.ones((2, 99)), 8000, "noise:pink@5"), "one channel"),
        (lambda: rb.degrade(toys.voice(1), 16000, "noise:pink@5,0"), "one level each"),
        (lambda: rb.degrade(toys.voice(1), 16, "noise:pink@5"), "sample rate in Hz"),
        (lambda: rb.load_model("gmm-ubm"), "computes no embedding"),
        (lambda: rb.load_model("tdnn-small")(np.ones(10), 16000), "shorter than one frame"),
        (lambda: rb.Study(data="x", modle="a"), "Did you mean 'model'"),
        (lambda: rb.Study(data="x", enrol="a"), "`enrol` has no effect without `trials`"),
        (
            lambda: rb.evaluate(data="demo:test", model="tdnn-small", backend="plda"),
            "Add train=PATH",
        ),
    ],
)
def test_errors_name_arguments(call, message):
    with pytest.raises(rb.UserError, match=message) as raised:
        call()
    assert "--" not in str(raised.value)


@pytest.fixture(scope="module")
def run(corpus):
    frame = pd.read_csv(corpus, index_col="id")
    frame["path"] = [corpus.parent / path for path in frame.path]
    study = rb.Study(
        data=frame, model={"<i>a": toys.spectrum, "b": toys.coarse}, stress="noise:white@9"
    )
    return rb.evaluate(study, stress="noise:white@40,20")


def test_a_data_frame_is_its_manifest(run, corpus):
    from_file = rb.evaluate(data=corpus, model=toys.spectrum, stress="noise:white@40,20")
    assert list(run.metrics.eer_pct[:3]) == list(from_file.metrics.eer_pct)


def test_figures_hold_the_tables_numbers(run):
    first, second = run.figure("curves", metric="min_dcf").data
    assert (first.x[2:], first.name) == ((40, 20), "&lt;i&gt;a")
    values = np.delete(second.y, 1)  # A gap parts the clean point from the line.
    assert values == pytest.approx(list(run.metrics.min_dcf[3:]))
    tops = values + np.delete(second.error_y.array, 1)
    assert tops == pytest.approx(list(run.metrics.min_dcf_high[3:]))
    (turned,) = run.figure("differences", system="b").data
    assert turned.x == pytest.approx(list(-run.table("comparisons").difference))
    (line,) = run.figure("DET", condition="noise:white@20", systems="b").data
    assert len(line.x) == len(run.table("details").det_miss[5])
    assert [cloud.name for cloud in run.figure("t-SNE").data] == [
        "clean audio",
        "white noise, 20 dB",
    ]
    with pytest.raises(rb.UserError, match="Did you mean 'curves'"):
        run.figure("curve")


def test_a_run_shows_its_summary_in_jupyter(run):
    shown = run._repr_html_()
    assert "<i>" not in shown
    assert f"<td>{run.metrics.eer_pct[5]:.1f} % (" in shown
    assert "white noise, 20 dB" in shown


def test_a_printed_summary_hides_nothing(run):
    with pd.option_context("display.max_columns", 1, "display.max_rows", 1):
        for shown in (str(run.summary()), run.summary()._repr_html_()):
            assert len(re.findall(r" % \(", shown)) == len(run.metrics)
    degraded = run.both_sides.metrics.eer_pct.iloc[-1]
    assert run.summary(side="both").iloc[-1, -1].startswith(f"{degraded:.1f} %")


def test_embeddings_are_those_that_the_run_scored(run):
    clean, noisy = (run.embeddings("b", name) for name in ("clean", "noise:white@20"))
    assert clean.shape == noisy.shape == (72, 3)
    assert clean.loc["3-1", "s003"].to_numpy() == pytest.approx(toys.coarse(toys.voice(3, 1)))
    trials = run.scores("b", "noise:white@20")
    one = clean.droplevel("speaker").loc[trials.enrol].to_numpy()
    other = noisy.droplevel("speaker").loc[trials.test].to_numpy()
    assert 1 - paired_cosine_distances(one, other) == pytest.approx(list(trials.score), abs=1e-5)

    opened = rb.load_run(run.path)
    with pytest.raises(rb.UserError, match="names code"):
        opened.embeddings("b")
    assert opened.embeddings("b", model={"b": toys.coarse}).equals(clean)
    with pytest.raises(rb.UserError, match="'b' has changed"):
        opened.embeddings("b", model={"b": toys.spectrum})


def test_scores_come_with_what_was_drawn_for_their_test_clips(corpus):
    chain = "level:gain@-9..0+noise:white@0..30"
    run = rb.evaluate(
        data=corpus, model=toys.spectrum, stress=chain, side="both", repeats=2, max_trials=60
    )
    trials = run.scores("spectrum", chain, drawn=True)
    assert trials[run.scores("spectrum", chain).columns].equals(run.scores("spectrum", chain))
    for trial in trials.query("repeat == 0").head(3).to_dict("records"):
        voice = toys.voice(*map(int, trial["test"].split("-")))
        _, (_, noise) = rb.degrade(voice, toys.RATE, chain, clip_id=trial["test"])
        assert trial["2.snr_db"] == pytest.approx(noise["snr_db"], abs=1e-3)
    assert (trials.groupby("test", observed=True)["2.snr_db"].nunique() == 2).all()
    assert list(run.scores("spectrum", "clean", drawn=True)) == ["enrol", "test", "target", "score"]
