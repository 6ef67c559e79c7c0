"""The contract of every registered model, and the ways to bring one's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import toys

import robustbench_spk
from robustbench_spk import UserError, card, check, evaluate, write_perturbed
from robustbench_spk.core.files import bundled
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import Guarded, difference
from robustbench_spk.models import MODELS
from robustbench_spk.models.specs import load_model

ON_HUB = [name for name, entry in MODELS.built_in.items() if "(download)" in entry.summary]
QUICK = {"gmm": ",mixtures=8", "cnn": ",epochs=150", "tex": ",c=10,gamma=auto,patches=2"}
LOCAL = [name + QUICK.get(name[:3], "") for name in MODELS.built_in if name not in ON_HUB]
METHODS = [
    f"gmm-ubm,mixtures=8,method={m}"
    for m in ("mapping", "synthesis", "union", "union-speakers", "fuzzy")
]
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("spec", [*LOCAL, *METHODS, "gmm-svm,mixtures=8,method=nap,rank=2"])
def test_contract(spec, corpus, training):
    loaded = Guarded(load_model(spec, spec).frontend, Runtime())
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
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    with pytest.raises(UserError, match=r"hf download|pip install"):
        load_model(name, name)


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


class Leaky(toys.Spectrum):
    def forward(self, waveforms):
        return super().forward(waveforms) + waveforms.std()


class SmallMemory(toys.Spectrum):
    def forward(self, waveforms):
        if len(waveforms) > 3:
            raise torch.OutOfMemoryError
        return super().forward(waveforms)


def test_batching_never_changes_a_result():
    clips = np.stack([toys.voice(speaker) * (speaker + 1) for speaker in range(7)])
    for module, batches in ((Leaky(), False), (SmallMemory(), True)):
        loaded = Guarded(load_model(module, "m").frontend, Runtime())
        assert loaded.batches == batches
        alone = torch.cat([module(clip[None]) for clip in torch.tensor(clips)])
        assert np.concatenate(loaded(Batch(clips))) == pytest.approx(alone.numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("model", "subject", "status"),
    [
        (toys.Spectrum(), "clean EER", "ok"),
        (Leaky(), "batching", "warning"),
        (lambda x: toys.spectrum(x) + np.random.normal(size=24), "repeated calls", "failed"),
        (lambda x: toys.spectrum(x) * (1 if x.any() else np.nan), "a silent clip", "warning"),
        (lambda x: toys.spectrum(x[2000:]), "a clip of 0.05 s", "warning"),
        (lambda x: np.sin(1e6 * x[500:540]), "clean EER", "failed"),
    ],
)
def test_check_finds_faulty_models(model, subject, status, corpus):
    assert {f.subject: f.status for f in check(model, corpus)}[subject] == status


def test_check_lists_every_fault_in_the_data(tmp_path, cli):
    manifest = toys.write_corpus(tmp_path, range(2))
    (tmp_path / "audio/0/0.wav").unlink()
    (tmp_path / "audio/0/1.wav").write_bytes(b"")
    (tmp_path / "audio/0/2.wav").write_bytes((tmp_path / "audio/1/2.wav").read_bytes())
    done = cli("check", "--data", manifest)
    assert done.code == 1
    assert all(
        text in done.out for text in ("missing", "empty", "different speakers", "16000 Hz: 10")
    )


def test_a_models_own_rate(corpus):
    heard = set()

    def narrow(samples, rate):
        heard.add((len(samples), rate))
        return toys.spectrum(samples)

    narrow.sample_rate = 8000
    evaluate(data=corpus, model=narrow)
    assert heard == {(8000, 8000)}


def python(*words, **options):
    return subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, **options
    )


def test_the_example_with_a_torch_module(tmp_path):
    done = python(ROOT / "examples" / "own_model.py", cwd=tmp_path)
    assert "noise:pink@0" in done.stdout, done.stderr


def test_an_installed_plug_in_is_listed_and_runs(tmp_path, corpus, training):
    source = shutil.copytree(ROOT / "examples" / "plugin", tmp_path / "source")
    install = python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        tmp_path / "site",
        source,
    )
    assert install.returncode == 0, install.stderr
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}, "cwd": tmp_path}
    listed = python("-m", "robustbench_spk", "list", **options).stdout
    assert all(name in listed for name in ("long-term-spectrum", "echo", "euclidean", "halfway"))
    parts = [
        "--model",
        "long-term-spectrum",
        "--stress",
        "echo:single@50",
        "--backend",
        "euclidean",
        "--denoise",
        "halfway",
    ]
    done = python(
        "-m",
        "robustbench_spk",
        "run",
        "--data",
        corpus,
        "--train",
        training,
        *parts,
        "--out",
        "run",
        **options,
    )
    assert done.returncode == 0, done.stderr
    assert (
        robustbench_spk.load_run(tmp_path / "run").metrics.system.iloc[-1]
        == "long-term-spectrum+euclidean+halfway:matched"
    )


def test_help_and_list_load_no_heavy_library():
    code = "import sys, robustbench_spk.cli.app; robustbench_spk.catalogue(); print(*sys.modules)"
    assert not {"numpy", "torch", "pandas", "scipy"} & set(python("-c", code).stdout.split())


@pytest.mark.parametrize("side", ["test", "both"])
def test_results_from_elsewhere_equal_our_own(corpus, tmp_path, side):
    kaldiio = pytest.importorskip("kaldiio")
    settings = {"stress": "noise:white@20,10", "side": side}
    own = evaluate(data=corpus, model={"m": toys.spectrum}, **settings)
    write_perturbed(corpus, tmp_path, **settings)
    for scp in tmp_path.glob("*/wav.scp"):
        files = dict(line.split(maxsplit=1) for line in scp.read_text().splitlines())
        vectors = {
            name: toys.spectrum(soundfile.read(path, dtype="float32")[0])
            for name, path in files.items()
        }
        np.savez(scp.with_name("x.npz"), **vectors)
        kaldiio.save_ark(str(scp.with_name("x.ark")), vectors, scp=str(scp.with_name("x.scp")))
        kaldiio.save_ark(str(scp.with_name("x.txt")), vectors, text=True)
    for condition in own.metrics.condition:
        folder = tmp_path / condition.replace(":", "_").replace("@", "_")
        own.scores("m", condition).drop(columns="target")[::-1].to_csv(
            folder / "s.csv", index=False
        )
    models = [
        *(f"embeddings:{tmp_path}/x.{ending}" for ending in ("npz", "ark", "scp", "txt")),
        f"scores:{tmp_path}/s.csv",
    ]
    imported = evaluate(data=corpus, model=models, **settings)
    assert list(imported.metrics.eer_pct) == pytest.approx(list(own.metrics.eer_pct) * 5)
    for model in (models[0], models[-1]):
        with pytest.raises(UserError, match="has no result"):
            evaluate(data=corpus, model=model, seed=1, **settings)
