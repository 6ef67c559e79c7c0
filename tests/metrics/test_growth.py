"""Resampling costs what the trials at hand need, however many clips and sources there are."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from robustbench_spk.analysis.resampling import ClipResampling, SourceWeights, TrialResampling
from robustbench_spk.commands import score as command
from robustbench_spk.metrics.bootstrap import source_counts, speaker_counts
from robustbench_spk.metrics.resampled_roc import ResampledRoc

SPEAKERS, CLIPS, SOURCES, REPEATS = 200, 12_000, 300, 2
DENSE_BYTES = 4 * 1001 * CLIPS * REPEATS


@pytest.fixture(scope="module")
def babble():
    """Each clip is in one trial, and hears two talkers in each repeat. They occur in order."""
    rng = np.random.default_rng(0)
    talkers = rng.integers(SOURCES, size=(REPEATS * CLIPS, 2))
    talkers[: SOURCES // 2] = np.arange(SOURCES).reshape(-1, 2)
    ids = [f"{clip:05d}" for clip in range(CLIPS)]
    draws = pd.DataFrame({"id": ids * REPEATS, "repeat": np.repeat(range(REPEATS), CLIPS)})
    draws = draws.assign(step="noise:babble@0", source=[f"{a}|{b}" for a, b in talkers])
    test = np.arange(CLIPS) % SPEAKERS
    enrol = np.where(rng.random(CLIPS) < 0.5, test, rng.integers(SPEAKERS, size=CLIPS))
    trials = pd.DataFrame({"enrol_speaker": enrol, "test_speaker": test, "target": enrol == test})
    return trials.assign(test_id=pd.Categorical(ids)), draws, talkers


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def resampled(trials, draws):
    return TrialResampling(trials, SPEAKERS).under(SourceWeights.of(draws), REPEATS)


def test_no_weight_is_held_for_every_clip_and_resample(babble):
    trials, draws, _ = babble
    scores = np.random.default_rng(1).normal(np.tile(trials.target, REPEATS))
    used = peak_bytes(lambda: ResampledRoc(scores, resampled(trials, draws)).eer())
    assert used < 0.75 * DENSE_BYTES


def test_the_weights_of_a_few_trials_take_little_memory(babble):
    few = resampled(*babble[:2]).subset(slice(10))
    assert peak_bytes(lambda: few.weights(np.arange(1001))) < DENSE_BYTES / 20


def test_large_tables_give_the_weights_of_the_definition(babble):
    trials, draws, talkers = babble
    some = np.array([0, 7, 1000])
    speakers = speaker_counts(SPEAKERS)[:, some].astype(float)
    by_source = source_counts(SOURCES, "noise", "source")[:, some][talkers].mean(axis=1)
    enrol, test, target = (np.tile(trials[name], REPEATS) for name in trials.columns[:3])
    expected = by_source * speakers[test] * np.where(target[:, None], 1, speakers[enrol])
    bootstrap, values = resampled(trials, draws), np.linspace(0, 1, len(target))
    np.testing.assert_allclose(bootstrap.weights(some), expected, rtol=1e-5)
    for found, kind in zip(bootstrap.totals(values), (target, ~target), strict=True):
        np.testing.assert_allclose(found[some], values[kind] @ expected[kind], rtol=1e-5)

    sources = SourceWeights.of(draws)
    clips = ClipResampling(test, SPEAKERS, sources.weights[sources.row.to_numpy()])
    weights = by_source * speakers[test]
    np.testing.assert_allclose(clips.as_trials(target).weights(some), weights, rtol=1e-5)
    np.testing.assert_allclose(clips.mean(values)[some], values @ weights / weights.sum(0), 1e-5)


def test_a_score_file_of_unknown_speakers_holds_no_weight_for_every_clip(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "_MOST_GROUPS", 200)
    size, found = 4000, {}
    target = np.arange(size) % 2 == 0
    scores = np.random.default_rng(0).normal(2.0 * target)
    words = np.where(target, "target", "nontarget")
    (file := tmp_path / "scores.txt").write_text(
        "".join(f"e{line} t{line} {scores[line]} {words[line]}\n" for line in range(size))
    )
    assert (
        peak_bytes(lambda: found.update(command.score_file(None, file, 0.01)))
        < 4 * 1001 * 1.5 * size
    )
    # Each error rate is binomial. Weighing a non-target by both its clips makes the interval wider.
    binomial = 2 * 1.96 * 100 * np.sqrt(0.159 * 0.841 / size)
    assert binomial < found["eer_high_pct"] - found["eer_low_pct"] < 2 * binomial
