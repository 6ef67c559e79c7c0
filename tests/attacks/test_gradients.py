"""The differentiable path against the ordinary one, and its gradient against finite differences."""

from functools import partial

import numpy as np
import pytest
import soxr
import torch
import toys
from speechbrain_models import speechbrain_folder

from robustbench_spk import load_model
from robustbench_spk.attacks.objective import Objective
from robustbench_spk.backends import BACKENDS
from robustbench_spk.backends.cosine import Cosine
from robustbench_spk.core.parts import Items, build_part
from robustbench_spk.models.fitted import FittedBackend
from robustbench_spk.models.specs import build_model

COSINE = FittedBackend("cosine", Cosine(), {})
ENROLMENT = [toys.voice(1), toys.voice(1, take=1)]
# With hiss, no band is so faint that the logarithm bends within a small step.
TEST = toys.voice(2) + 0.003 * np.random.default_rng(0).standard_normal(toys.RATE, np.float32)


class NarrowBand(toys.Spectrum):
    sample_rate = 8000


class OnFeatures(torch.nn.Module):
    features = "fbank,num_mel_bins=24"

    def forward(self, energies):
        return energies.std(1), energies.mean(1) - energies.mean((1, 2))[:, None]

    output = 1


def exported(folder):
    dynamic = {"waveforms": {1: torch.export.Dim.AUTO}}
    program = torch.export.export(
        toys.Spectrum(), (torch.randn(1, 16_000),), None, dynamic_shapes=dynamic
    )
    torch.export.save(program, folder / "model.pt2")
    return f"torch:{folder / 'model.pt2'}"


MODELS = {
    "tdnn": lambda _: "tdnn-small",
    "resnet": lambda _: "resnet-small",
    "module at 8 kHz": lambda _: NarrowBand(),
    "module on features": lambda _: OnFeatures(),
    "exported": exported,
}


def assert_gradient_is_the_slope(objective, samples):
    score, gradient = objective.gradient(samples)
    assert score == pytest.approx(objective.score(samples), abs=1e-5)
    step = gradient * 5e-5 * np.linalg.norm(samples) / np.linalg.norm(gradient)
    rise = objective.score(samples + step) - objective.score(samples - step)
    assert rise == pytest.approx(2 * gradient @ step, rel=0.1)


def assert_equals_the_ordinary_path(spec, tolerance=1e-4):
    embed = load_model(spec)
    vectors = np.array([embed(clip, toys.RATE) for clip in (*ENROLMENT, TEST)])
    *enrolled, tested = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    mean = np.mean(enrolled, axis=0)
    objective = Objective(build_model(spec).frontend.differentiable("cpu"), COSINE, ENROLMENT)
    assert objective.score(TEST) == pytest.approx(
        mean @ tested / np.linalg.norm(mean), abs=tolerance
    )
    assert_gradient_is_the_slope(objective, TEST)


@pytest.mark.parametrize("name", MODELS)
def test_front_ends(name, tmp_path):
    assert_equals_the_ordinary_path(MODELS[name](tmp_path))


def test_speechbrain(tmp_path):
    pytest.importorskip("speechbrain", reason="needs the speechbrain extra")
    assert_equals_the_ordinary_path(speechbrain_folder(tmp_path))


@pytest.mark.parametrize("name", BACKENDS.built_in)
def test_back_ends(name):
    clips = [(speaker, toys.voice(speaker, take)) for speaker in range(10, 40) for take in range(3)]
    backend = build_part(BACKENDS, name)
    state = backend.fit(Items.of([toys.spectrum(c) for _, c in clips], [str(s) for s, _ in clips]))
    objective = Objective(toys.Spectrum(), FittedBackend(name, backend, state), ENROLMENT)
    assert_gradient_is_the_slope(objective, TEST)


def test_a_narrow_band_clip_is_attacked_through_the_resampler():
    objective = partial(Objective, build_model("tdnn-small").frontend.differentiable("cpu"), COSINE)
    narrow = soxr.resample(TEST, 16_000, 8000)
    score, gradient = objective(ENROLMENT, 8000).gradient(narrow)
    heard = soxr.resample(narrow, 8000, 16_000)
    assert score == pytest.approx(objective(ENROLMENT).score(heard), abs=1e-5)
    assert objective(ENROLMENT, 8000).score(narrow + 1e-4 * np.sign(gradient)) > score
