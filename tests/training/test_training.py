import json
import shutil

import pytest
import torch
import toys
from safetensors.torch import load_file

from robustbench_spk import UserError, evaluate, train
from robustbench_spk.core.devices import torch_threads
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.frontends.networks import Extractor
from robustbench_spk.training import loop, objective

TINY = {"width": 4, "bands": 24, "dimension": 16, "batch": 16, "crop_seconds": 0.5, "workers": 1}
TINY |= {"stress": ["noise:babble@10..20", "noise:pink@10"], "device": "cpu"}


def test_training_learns_and_keeps_the_best_checkpoint(
    training, development, corpus, tmp_path, cli
):
    options = ["--width", 32, "--bands", 24, "--cepstra", 20, "--crops", 1600, "--batch", 16]
    options += ["--crop-seconds", 0.5, "--speed", 1, "--stress", "clean", "--dev", development]
    assert cli("train", "tdnn", "--data", training, *options, "--out", tmp_path / "mine").code == 0
    assert sorted(path.name for path in (tmp_path / "mine").iterdir()) == [
        "model.json",
        "model.safetensors",
    ]
    log = json.loads((tmp_path / "mine/model.json").read_text())["training"]
    best = log["reports"][str(log["kept_after_crops"])]["dev_eer_pct"]
    assert best == min(report["dev_eer_pct"] for report in log["reports"].values())
    run = evaluate(data=development, model=tmp_path / "mine")
    assert (run.metrics.system[0], run.metrics.eer_pct[0]) == (
        "mine",
        pytest.approx(best, abs=0.01),
    )
    assert evaluate(data=corpus, model=tmp_path / "mine").metrics.eer_pct[0] < 20


@pytest.mark.parametrize("kind", ["tdnn", "resnet"])
@pytest.mark.parametrize("width", [2, 4, 12, 16])
def test_gradients_equal_those_in_double_precision(kind, width):
    """float32 goes through oneDNN's kernels, which depend on the processor. float64 does not."""
    layers = Extractor(Architecture(kind=kind, width=width, bands=24, stem_stride=1)).frames
    shape = (16, 24, 1, 48) if kind == "tdnn" else (16, 1, 48, 24)
    images = torch.randn(shape).to(memory_format=torch.channels_last)
    weights = torch.randn(layers(images).shape)

    def gradients(dtype):
        loss = (layers.to(dtype)(images.to(dtype)) * weights).sum()
        return torch.autograd.grad(loss, [p for p in layers.parameters() if p.ndim > 1])

    with torch_threads(2):
        for single, double in zip(gradients(torch.float32), gradients(torch.float64), strict=True):
            assert (single - double).norm() < 0.05 * double.norm()


@pytest.mark.parametrize("kind", ["tdnn", "resnet"])
def test_interrupted_training_ends_with_the_same_weights(kind, training, tmp_path, monkeypatch):
    settings = TINY | {"data": [str(training)], "crops": 128}
    train(kind, **settings, out=tmp_path / "whole")
    learn, steps = loop.Trainer._learn, []

    def interrupted(self, *batch):
        steps.append(self.step)
        if len(steps) == 6:
            raise KeyboardInterrupt
        return learn(self, *batch)

    monkeypatch.setattr(loop.Trainer, "_learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(kind, **settings, out=tmp_path / "resumed")
    with pytest.raises(UserError, match="another training"):
        train(kind, **settings, seed=1, out=tmp_path / "resumed")
    train(kind, **settings, out=tmp_path / "resumed")
    assert steps == [0, 1, 2, 3, 4, 5, 4, 5, 6, 7]
    whole, resumed = (
        load_file(tmp_path / name / "model.safetensors") for name in ("whole", "resumed")
    )
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


@pytest.mark.parametrize("in_training", [True, False])
def test_a_lack_of_memory_gets_a_remedy(in_training, training, development, tmp_path, monkeypatch):
    forward = Extractor.forward

    def hungry(self, energies):
        if self.training == in_training:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return forward(self, energies)

    monkeypatch.setattr(Extractor, "forward", hungry)
    with pytest.raises(UserError, match="lower `batch`"):
        train("tdnn", **TINY, data=[str(training)], dev=str(development), crops=32, out=tmp_path)


def test_a_trial_list_without_its_data_is_refused(training, tmp_path):
    with pytest.raises(UserError, match="no effect without"):
        train("tdnn", data=training, dev_trials="trials.txt", crops=2, width=2, out=tmp_path / "m")


def test_development_speakers_must_be_others(training, tmp_path):
    with pytest.raises(UserError, match="overlap"):
        train("tdnn", data=[str(training)], dev=str(training), out=tmp_path)


@pytest.mark.parametrize(
    "shape",
    [
        {"kind": "tdnn", "width": 512, "cepstra": 50, "dimension": 512, "remove": "band-means"},
        {"kind": "resnet", "width": 32, "bands": 60, "stem_stride": 1, "dimension": 256},
    ],
)
def test_full_size_networks_fold_exactly_and_ignore_the_level(shape):
    network = Extractor(Architecture(**shape))
    energies = torch.randn(2, 50, network.architecture.bands, generator=torch.manual_seed(0))
    with torch.no_grad():
        network(energies)
        expected = network.eval()(energies)
        assert torch.allclose(network.folded()(energies + 3), expected, atol=1e-3)
    assert expected.shape == (2, shape["dimension"])


def test_the_margin_softmax_and_the_orthogonalisation():
    loss = objective.MarginSoftmax(2, 2, scale=10)
    loss.centres.data = torch.tensor([[3.0, 0], [0, 2]])
    found = loss(torch.tensor([[0.6, 0.8]]) * 5, torch.tensor([1]), margin=0.1)
    assert found.item() == pytest.approx(torch.tensor(10 * (0.6 - 0.7)).exp().log1p().item())
    values = torch.linalg.svdvals(
        objective._orthogonalised(torch.randn(60, 20, generator=torch.manual_seed(0)))
    )
    assert 0.6 < values.min() <= values.max() < 1.25


def test_a_model_is_never_tested_on_what_it_was_trained_on(training, corpus, tmp_path):
    train("tdnn", **TINY, data=[str(training)], crops=32, out=tmp_path / "model")
    copies = shutil.copytree(training.parent / "audio", tmp_path / "a folder per speaker")
    other_clips = toys.write_corpus(tmp_path / "same people", range(4), name=lambda s: f"S10{s}")
    for settings, message in [
        ({"data": copies}, "overlap in their audio"),
        ({"data": other_clips}, "overlap in 4 speakers"),
        ({"data": corpus, "dev": training}, "and the development data overlap"),
    ]:
        with pytest.raises(UserError, match=message):
            evaluate(model=tmp_path / "model", **settings)
    assert "s100" not in (tmp_path / "model/model.json").read_text()
    caveats = evaluate(model=tmp_path / "model", data=corpus, stress="noise:white@5").info[
        "caveats"
    ]
    assert "model was trained on kinds of stress that are tested here: noise." in caveats
