"""The CUDA paths on a real card, against the CPU."""

import gc
from contextlib import contextmanager

import numpy as np
import pytest
import torch
import toys
from safetensors.torch import load_file
from speechbrain_models import speechbrain_folder

from robustbench_spk import UserError, evaluate, load_model, train
from robustbench_spk.attacks.attacked_trials import Networks
from robustbench_spk.attacks.objective import Objective
from robustbench_spk.backends.cosine import Cosine
from robustbench_spk.core.devices import resolve_device
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import TOLERANCE, Guarded, difference
from robustbench_spk.models.fitted import FittedBackend
from robustbench_spk.models.specs import build_model
from robustbench_spk.training.loop import Trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")

CARD = "cuda:0"
HISS = 0.003 * np.random.default_rng(0).standard_normal(3 * toys.RATE, np.float32)
CLIPS = np.stack([toys.voice(speaker, seconds=3) + HISS for speaker in range(12)])


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.LSTM(160, 32, batch_first=True)

    def forward(self, waveforms):
        return self.layers(waveforms.unfold(1, 160, 160))[0].mean(1)


def exported(folder):
    program = torch.export.export(toys.Spectrum(), (torch.tensor(CLIPS[:1]),))
    torch.export.save(program, folder / "model.pt2")
    return f"torch:{folder / 'model.pt2'}"


def speechbrain(folder):
    pytest.importorskip("speechbrain", reason="needs the speechbrain extra")
    return speechbrain_folder(folder)


MODELS = {
    "tdnn": lambda _: "tdnn-small",
    "resnet": lambda _: "resnet-small",
    "recurrent module": lambda _: Recurrent(),
    "exported": exported,
    "speechbrain": speechbrain,
}


@contextmanager
def spare_memory(megabytes):
    gc.collect()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + megabytes * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_the_names_of_devices():
    assert {resolve_device(name) for name in ("auto", "cuda", CARD)} == {CARD}
    with pytest.raises(UserError, match="It has: cuda:0"):
        resolve_device(f"cuda:{torch.cuda.device_count()}")


@pytest.mark.parametrize("name", MODELS)
def test_embeddings_equal_those_of_the_cpu(name, tmp_path):
    frontend = build_model(MODELS[name](tmp_path)).frontend
    on_cpu, on_card = (Guarded(frontend, Runtime(device)) for device in ("cpu", CARD))
    assert on_card.device == CARD
    assert on_card.repeat_error() == 0
    assert max(map(difference, on_cpu(Batch(CLIPS)), on_card(Batch(CLIPS)))) < 1e-4


@pytest.mark.parametrize("name", ["tdnn-small", "resnet-small"])
@pytest.mark.parametrize("precision", ["float32", "bf16"])
def test_an_embedding_does_not_depend_on_its_batch(name, precision):
    loaded = Guarded(build_model(name).frontend, Runtime(CARD, precision))
    alone = [loaded(Batch(clip[None]))[0] for clip in CLIPS]
    assert max(map(difference, alone, loaded(Batch(CLIPS)))) < TOLERANCE[precision]


@pytest.mark.parametrize("name", MODELS)
def test_gradients_repeat_and_are_close_to_those_of_the_cpu(name, tmp_path):
    model = build_model(MODELS[name](tmp_path))

    def gradient(device):
        with Networks(model, device).borrowed() as embed:
            cosine = FittedBackend("cosine", Cosine(), {})
            return Objective(embed, cosine, [CLIPS[0]]).gradient(CLIPS[1])[1]

    assert np.array_equal(gradient(CARD), gradient(CARD))
    assert difference(gradient("cpu"), gradient(CARD)) < 1e-2
    assert torch.backends.cudnn.enabled
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_module_that_works_only_on_the_cpu_is_run_and_attacked_there(corpus, capsys):
    settings = {"data": corpus, "stress": "attack:fgsm@40", "attack_trials": 20, "far": 5}
    on_cpu, on_card = (
        evaluate(**settings, model={"windowed": toys.Spectrum()}, device=device).metrics
        for device in ("cpu", CARD)
    )
    assert list(on_card.eer_pct) == list(on_cpu.eer_pct)
    assert capsys.readouterr().err.count("'windowed' fails on cuda:0") == 1


@pytest.mark.parametrize(
    ("first", "settings"),
    [
        ("cpu", {"stress": "noise:white@10"}),
        (CARD, {"stress": "noise:white@10", "precision": "bf16"}),
        (CARD, {"stress": "attack:pgd@50", "attack_trials": 20, "far": 5}),
    ],
)
def test_a_rerun_with_a_cold_cache_is_accepted(first, settings, corpus, tmp_path):
    settings = settings | {"data": corpus, "model": "resnet-small", "out": tmp_path / "run"}
    evaluate(**settings, device=first, cache=tmp_path / "first")
    evaluate(**settings, device=CARD, cache=tmp_path / "second")


@pytest.mark.parametrize("kind", ["tdnn", "resnet"])
def test_training_resumes_exactly_and_loads_on_the_cpu(kind, training, tmp_path, monkeypatch):
    settings = {"data": [str(training)], "crops": 512, "stress": "noise:pink@10", "workers": 2}
    train(kind, **settings, device=CARD, out=tmp_path / "whole")
    learn = Trainer._learn

    def interrupted(self, *batch):
        if self.step == 5:
            raise KeyboardInterrupt
        return learn(self, *batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_learn", interrupted)
        train(kind, **settings, device=CARD, out=tmp_path / "resumed")
    train(kind, **settings, device=CARD, out=tmp_path / "resumed")
    whole, resumed = (load_file(tmp_path / n / "model.safetensors") for n in ("whole", "resumed"))
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    vectors = [load_model(tmp_path / "resumed", d)(CLIPS[0], toys.RATE) for d in ("cpu", CARD)]
    assert difference(*vectors) < 1e-4


def test_a_batch_that_does_not_fit_is_halved():
    loaded = Guarded(build_model("resnet-small").frontend, Runtime(CARD))
    batch = Batch(np.tile(CLIPS, (4, 20)))
    expected, failures = loaded(batch), torch.cuda.memory_stats()["num_ooms"]
    with spare_memory(100):
        assert max(map(difference, expected, loaded(batch))) < 1e-4
    assert torch.cuda.memory_stats()["num_ooms"] > failures
    with spare_memory(0), pytest.raises(UserError, match="The machine failed, not the model"):
        loaded(Batch(np.tile(CLIPS[:1], 400)))


def test_training_that_does_not_fit_gets_a_remedy(training, tmp_path):
    settings = {"data": [str(training)], "crops": 512, "batch": 512, "stress": "clean"}
    with spare_memory(100), pytest.raises(UserError, match="lower `batch`"):
        train("resnet", **settings, workers=1, device=CARD, out=tmp_path / "model")
