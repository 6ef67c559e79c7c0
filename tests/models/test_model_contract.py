"""The contract of every registered model, and the ways to bring one's own."""

import numpy as np
import pytest
import torch
import toys

from robustbench_spk import UserError, card, evaluate
from robustbench_spk.core.files import bundled
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import Guarded, difference
from robustbench_spk.models import MODELS
from robustbench_spk.models.specs import build_model

ON_HUB = [name for name, entry in MODELS.built_in.items() if "(download)" in entry.summary]
QUICK = {"gmm": ",mixtures=8", "cnn": ",epochs=150", "tex": ",c=10,gamma=auto,patches=2"}
LOCAL = [name + QUICK.get(name[:3], "") for name in MODELS.built_in if name not in ON_HUB]
METHODS = [
    f"gmm-ubm,mixtures=8,method={m}"
    for m in ("mapping", "synthesis", "union", "union-speakers", "fuzzy")
]


@pytest.mark.parametrize("spec", [*LOCAL, *METHODS, "gmm-svm,mixtures=8,method=nap,rank=2"])
def test_contract(spec, corpus, training):
    loaded = Guarded(build_model(spec, spec).frontend, Runtime())
    clips = np.stack([toys.voice(1), 0.01 * toys.voice(2)])
    assert loaded.repeat_error() == 0
    assert loaded.batches
    assert difference(loaded(Batch(clips))[1], loaded(Batch(clips[1:]))[0]) < 1e-4
    assert isinstance(loaded(Batch(clips[:1, :100]))[0], str)
    run = evaluate(
        data=corpus,
        train=training,
        model=spec,
        stress="noise:white@-10",
        identify="0.7",
        impostors=0,
        norm="z",
    )
    plain = run.metrics.query("norm == 'none'")
    assert plain.eer_pct.iloc[0] < min(30, plain.eer_pct.iloc[1])
    assert run.table("identification").top1_pct[0] > 40
    assert not run.metrics.n_failed.any()


@pytest.mark.parametrize("name", MODELS.built_in)
def test_cards_need_no_download(name, cli):
    stated = card(name)
    assert "not stated" not in (
        stated.architecture,
        stated.training_data,
        stated.licence,
        stated.source,
    )
    assert stated.licence in cli("list", name).out


def test_bundled_files_are_small():
    def megabytes(folder):
        return sum(file.stat().st_size for file in (bundled("assets") / folder).rglob("*")) / 1e6

    assert max(map(megabytes, ["demo", "models/tdnn-small", "models/resnet-small"])) < 8


@pytest.mark.parametrize("name", [*ON_HUB, "texture,descriptors=vgg16"])
def test_a_failed_download_or_a_missing_extra_gets_a_remedy(name, monkeypatch):
    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    with pytest.raises(UserError, match=r"hf download|pip install"):
        build_model(name, name)


def test_combinations_that_cannot_work(corpus, training, tmp_path):
    (tmp_path / "trials").write_text("1 0-0 0-1\n0 0-0 1-1\n")
    for settings, message in [
        ({"model": "cnn-1d", "trials": tmp_path / "trials"}, "needs a split"),
        ({"model": "cnn-1d", "norm": "t"}, "no cohort"),
        ({"model": "gmm-ubm", "denoise": "imap"}, "work on embeddings"),
        ({"model": "gmm-ubm,mixture=4"}, "Did you mean 'mixtures'"),
        (
            {"model": "tdnn-small", "denoise": "imap:unseen", "stress": "noise:white@5,0"},
            "other kinds",
        ),
    ]:
        with pytest.raises(UserError, match=message):
            evaluate(data=corpus, train=training, **settings)


def test_a_grid_is_ranked_with_ties(corpus):
    grid = {
        "name": "texture",
        "descriptors": ["lbp", "lpq"],
        "patches": 2,
        "c": "10",
        "gamma": ["auto", 5000],
    }
    run = evaluate(data=corpus, model=[grid], identify="3-fold", impostors=0)
    board, folds = run.table("leaderboard"), run.table("identification").set_index("system")
    assert list(board["rank"]) == [1, 2, 3, 4]
    assert list(board.tied_with_best.iloc[[0, -1]]) == [True, False]
    assert "5000" in board.system.iloc[-1]
    assert list(folds.tied_with_best[board.system.iloc[[0, -1]]]) == [True, False]


class SmallMemory(toys.Spectrum):
    def forward(self, waveforms):
        if len(waveforms) > 3:
            raise torch.OutOfMemoryError
        return super().forward(waveforms)


def test_batching_never_changes_a_result():
    clips = np.stack([toys.voice(speaker) * (speaker + 1) for speaker in range(7)])
    for module, batches in ((toys.Leaky(), False), (SmallMemory(), True)):
        loaded = Guarded(build_model(module, "m").frontend, Runtime())
        assert loaded.batches == batches
        alone = torch.cat([module(clip[None]) for clip in torch.tensor(clips)])
        assert np.concatenate(loaded(Batch(clips))) == pytest.approx(alone.numpy(), abs=1e-5)


def test_a_models_own_rate(corpus):
    heard = set()

    def narrow(samples, rate):
        heard.add((len(samples), rate))
        return toys.spectrum(samples)

    narrow.sample_rate = 8000
    evaluate(data=corpus, model=narrow)
    assert heard == {(8000, 8000)}
