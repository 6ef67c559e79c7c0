"""Plausible input that would give a wrong figure, or a traceback, if nothing guarded against it."""

import json
import shutil

import av
import numpy as np
import pytest
import soundfile
import torch
import toys

from robustbench_spk import UserError, compare, evaluate, score, write_perturbed
from robustbench_spk.core.records import AudioRef
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.data.kaldi import decode_only
from robustbench_spk.dsp.audio import read
from robustbench_spk.report.payload import _without_paths
from robustbench_spk.runner.planning import make_plan
from robustbench_spk.runner.study import make_study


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
    assert not any(chain.steps[0].stress.sources & tested for chain in plan.fitting.chains.values())


def test_unseen_noise_is_told_by_content(corpus, training):
    stress = ["noise:white@5", "noise:WHITE@9", "distance:white@1", "noise:pink@5"]
    plan = planned(data=corpus, train=training, stress=stress, denoise="imap:unseen")
    assert plan.pair_chains("unseen", plan.conditions[1]) == ["noise:pink@5"]


def test_each_side_of_a_two_sided_axis_is_its_own_curve(corpus):
    conditions = planned(data=corpus, stress="voice:tempo@90,70,120").conditions[1:]
    assert [(c.columns()["curve"], c.columns()["harder"]) for c in conditions] == [
        *[("voice:tempo (down)", "down")] * 2,
        ("voice:tempo", "up"),
    ]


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
        (enrolled, "--dev-enrol"),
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


def test_a_streamed_mp3_is_read_whole(tmp_path):
    samples = np.r_[
        np.random.default_rng(0).normal(0, 0.2, toys.RATE), toys.voice(1, seconds=5) / 50
    ]
    soundfile.write(
        tmp_path / "x.mp3", samples, toys.RATE, bitrate_mode="VARIABLE", compression_level=0.3
    )
    with av.open(str(tmp_path / "x.mp3")) as container:  # Its packets, without the Xing header.
        (tmp_path / "y.mp3").write_bytes(b"".join(bytes(p) for p in container.demux() if p.size))
    assert len(read(AudioRef(tmp_path / "y.mp3"))) / toys.RATE == pytest.approx(6, abs=0.15)


@pytest.mark.parametrize(
    "header", ["Start (seconds),End (seconds)", "begin,end", "onset,offset", "start,dur"]
)
def test_segment_times_under_other_names(tmp_path, header):
    (tmp_path / "m.csv").write_text(
        f"file,subject,label,{header}\na.wav,x,happy,1,{2 if 'dur' in header else 3}\n"
    )
    (clip,) = load_corpus(tmp_path / "m.csv", tmp_path).clips
    assert (clip.speaker, clip.audio.start, clip.audio.end) == ("x", 1, 3)


def test_a_json_object_keyed_by_id_with_a_date(tmp_path):
    content = {"u1": {"wav": "a.wav", "spk_id": "007", "start_time": "2024-05-01 10:00"}}
    (tmp_path / "m.json").write_text(json.dumps(content, indent=2))
    (clip,) = load_corpus(tmp_path / "m.json", tmp_path).clips
    assert (clip.id, clip.speaker, clip.audio.start) == ("u1", "007", 0)


@pytest.mark.parametrize("line", ["{e} {t} {s} {word}", "{e} {t} {flag} {s}", "{e} {t} {s} {flag}"])
def test_score_files_that_repeat_the_label(tmp_path, line):
    rows = [("a", "b", 0.9, "target", 1), ("a", "c", 0.1, "nontarget", 0)]
    (tmp_path / "t").write_text("1 a b\n0 a c\n")
    (tmp_path / "s").write_text(
        "\n".join(line.format(e=e, t=t, s=1 - s, word=w, flag=f) for e, t, s, w, f in rows)
    )
    assert score(tmp_path / "t", tmp_path / "s")["eer_pct"] == 100
    with pytest.raises(UserError, match="trial list itself"):
        score(tmp_path / "t", tmp_path / "t")


def test_pipes_of_several_harmless_stages(tmp_path):
    first = "sph2pipe -f wav -p -c 2 a.sph 2>/dev/null | "
    assert decode_only(first + "sox -t wav - -t wav - rate -v 16k |", tmp_path).channel == 1
    with pytest.raises(UserError, match="does more"):
        decode_only(first + "sox -t wav - -t wav - reverb |", tmp_path)


def test_perturb_keeps_enrolment_maps_and_takes_flat_folders(corpus, tmp_path):
    (tmp_path / "trials").write_text("A 0-1 target\nA 1-1 nontarget\n")
    (tmp_path / "map").write_text("A audio/0/0.wav\n")
    write_perturbed(
        corpus,
        tmp_path / "out",
        stress="noise:white@5",
        trials=tmp_path / "trials",
        enrol=tmp_path / "map",
    )
    assert (tmp_path / "out/trials.txt").read_text() == (tmp_path / "trials").read_text()
    assert (tmp_path / "out/enrol.txt").read_text() == "A 0-0\n"
    flat = shutil.copytree(corpus.parent / "audio/0", tmp_path / "flat")
    (flat / "notes.txt").touch()
    assert len(write_perturbed(flat, tmp_path / "more", stress="noise:white@5")) == 6


def test_a_study_with_a_title_and_levels_in_a_flow_list(tmp_path):
    (tmp_path / "s.yaml").write_text("My study\n\ndata: x\nstress: [noise:white@20,10,-5, quick]\n")
    assert make_study(tmp_path / "s.yaml", {}).stress == ("noise:white@20,10,-5", "quick")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/j@corp.com/o'neil/my data/m.csv", "…/m.csv"),
        ("reverb:/a/rirs+noise:/b/c+d/rain@5", "reverb:…/rirs+noise:…/rain@5"),
        ("onnx:C:\\Users\\j\\m.onnx", "onnx:…/m.onnx"),
        ("../data/m.csv and https://x.org/a/b", "../data/m.csv and https://x.org/a/b"),
    ],
)
def test_absolute_paths_leave_the_page(text, shown):
    assert _without_paths(text) == shown
