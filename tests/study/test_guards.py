"""Plausible input that would give a wrong figure, or a traceback, if nothing guarded against it."""

import shutil

import numpy as np
import pytest
import torch
import toys

from robustbench_spk import UserError, compare, evaluate
from robustbench_spk.study.files import make_study
from robustbench_spk.study.resolve import make_plan


def planned(**settings):
    return make_plan(make_study(None, {"model": toys.spectrum, **settings}))


def test_models_that_look_alike_keep_their_own_results(corpus):
    def sized(kept):
        return lambda samples: toys.spectrum(samples)[kept]

    run = evaluate(data=corpus, model={"all": sized(slice(None)), "few": sized(slice(3))})
    assert run.metrics.eer_pct[0] < run.metrics.eer_pct[1]


def test_overlapping_folders_leak_no_test_recording_into_fitting(corpus, training, tmp_path):
    for speaker in range(100, 110):
        shutil.copytree(training.parent / f"audio/{speaker}", tmp_path / str(speaker))
    stress = [f"noise:{folder}@5" for folder in (training.parent, tmp_path)]
    plan = planned(data=corpus, train=training, stress=stress, denoise="imap:multi")
    tested = frozenset().union(*(condition.test.ingredients for condition in plan.conditions))
    assert len(plan.stress.fitted) == 2
    assert not any(chain.recordings & tested for chain in plan.stress.fitted)


def test_unseen_noise_is_told_by_content(corpus, training):
    stress = ["noise:white@5", "noise:WHITE@9", "distance:white@1", "noise:pink@5"]
    plan = planned(data=corpus, train=training, stress=stress, denoise="imap:unseen")
    (chain,) = plan.stress.training_chains("unseen pairs", plan.conditions[1].test)
    assert chain.name == "noise:pink@5"


def test_runs_with_other_training_languages_are_not_compared(corpus):
    settings = {"data": corpus, "model": toys.coarse, "stress": "language:seen"}
    old, new = (evaluate(**settings, training_languages=code).path for code in ("en", "fr"))
    with pytest.raises(UserError, match="different training languages"):
        compare(old, new)


def test_h_norm_centres_denoised_impostors_too(corpus, training):
    run = evaluate(
        data=corpus,
        train=training,
        model=toys.spectrum,
        stress="noise:white@10",
        norm="h",
        denoise="shift",
        draws=1,
    )
    trials = run.scores("spectrum+centered-cosine+h-norm+shift:matched", "noise:white@10")
    assert trials.score[~trials.target].std() == pytest.approx(1, abs=0.25)


def test_no_denoiser_is_fitted_for_a_constant_model(corpus, training):
    settings = {"data": corpus, "train": training, "stress": "noise:white@5", "draws": 1}
    with pytest.raises(UserError, match="no two different training pairs"):
        evaluate(**settings, model=lambda samples: np.ones(4), denoise="imap")


def test_studies_that_are_refused(corpus, development, tmp_path):
    (tmp_path / "trials").write_text("1 0-0 0-1\n0 0-0 1-1\n")
    copied = toys.write_corpus(tmp_path, range(2))
    shutil.copy(tmp_path / "audio/0/0.wav", tmp_path / "audio/1/0.wav")
    enrolled = {"trials": tmp_path / "trials", "enrol": tmp_path / "trials", "dev": development}
    for settings, message in [
        ({"stress": f"noise:{corpus.parent / 'audio'}@0"}, "would play the test clips"),
        ({"data": copied}, "same audio for the speakers"),
        (enrolled, "`dev_enrol`"),
        ({"model": {"g": {"name": "cnn-1d", "epochs": [1, 2]}}}, "One name stands for one model"),
        ({"out": tmp_path / "run", "cache": tmp_path / "run" / "cache"}, "cannot lie inside"),
    ]:
        with pytest.raises(UserError, match=message):
            planned(**{"data": corpus} | settings)


def test_modules_as_people_write_them(corpus):
    class Normed(toys.Spectrum):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.utils.weight_norm(torch.nn.Linear(24, 24))

        def forward(self, waveforms):
            return self.layer(super().forward(waveforms))

    class Pair(toys.Spectrum):
        def forward(self, waveforms):
            return waveforms, super().forward(waveforms)

    with pytest.warns(FutureWarning):
        module = Normed()
    assert evaluate(data=corpus, model=module).metrics.n_failed[0] == 0
    assert module.training
    with pytest.raises(UserError, match="returns a tuple"):
        evaluate(data=corpus, model=Pair())
