"""What every registered enhancer must do, and what each built-in one is for."""

import pickle
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper, save
from references import db
from scipy.signal import correlate, fftconvolve
from toys import RATE

from robustbench_spk import UserError
from robustbench_spk.core.files import bundled
from robustbench_spk.core.records import AudioRef
from robustbench_spk.dsp.audio import audio_files, read
from robustbench_spk.enhancers import ENHANCERS
from robustbench_spk.enhancers.loaded import LoadedEnhancer
from robustbench_spk.enhancers.quality import si_sdr_db
from robustbench_spk.enhancers.specs import build_enhancer

# Other clips of the synthetic demo speech than those on which delays are measured.
SPEECH, OTHER = (read(AudioRef(file)) for file in audio_files(bundled("assets") / "demo")[1:3])
HISS = np.random.default_rng(0).standard_normal(10 * RATE).astype(np.float32)
NOISY = SPEECH + 0.5 * SPEECH.std() * HISS[: len(SPEECH)]
LIBRARIES = {
    "spectral": "noisereduce",
    "rnnoise": "pyrnnoise",
    "wpe": "nara_wpe",
    "vad": "silero_vad",
}


class Late(torch.nn.Module):
    def forward(self, waveforms):
        return torch.nn.functional.pad(waveforms, (100, -100))


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """For each kind that takes a source, one that delays the audio by 100 samples."""
    folder = tmp_path_factory.mktemp("Own")
    (folder / "Late.py").write_text(
        "import numpy as np\ndef Late(samples, rate):\n    return np.pad(samples, (100, 0))\n"
    )
    torch.jit.save(torch.jit.script(Late()), folder / "late.pt")
    x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, 1, None]) for n in "xy")
    pads = helper.make_tensor("pads", TensorProto.INT64, [6], [0, 0, 100, 0, 0, 0])
    graph = helper.make_graph([helper.make_node("Pad", ["x", "pads"], ["y"])], "", [x], [y], [pads])
    graph.name, opset = "late", helper.make_opsetid("", 17)
    save(helper.make_model(graph, opset_imports=[opset], ir_version=8), folder / "late.onnx")
    return {
        "python": f"python:{folder / 'Late.py'}:Late",
        "torch": f"torch:{folder / 'late.pt'}",
        "onnx": f"onnx:{folder / 'late.onnx'}",
    }


def loaded(source):
    if (library := LIBRARIES.get(str(source).partition(",")[0])) and not find_spec(library):
        pytest.skip(f"needs {library}, of the `enhance` extra")
    return LoadedEnhancer(build_enhancer(source), "tested")


@pytest.mark.parametrize("kind", ENHANCERS.built_in)
def test_contract(kind, sources):
    enhancer, given = loaded(sources.get(kind, kind)), NOISY.copy()
    first = enhancer(given)
    enhancer(OTHER)
    assert np.array_equal(given, NOISY)
    assert np.array_equal(enhancer(given), first)
    assert first.dtype == np.float32
    assert np.isfinite(first).all()
    if not enhancer.enhancer.trims:
        assert len(first) == len(NOISY)
        assert np.argmax(correlate(first, SPEECH)) == len(SPEECH) - 1
    for awkward in (NOISY[:10], np.zeros(RATE, np.float32), 100 * NOISY[:RATE]):
        outcome = enhancer(awkward)
        assert isinstance(outcome, str) or np.isfinite(outcome).all()
    if kind != "python":  # Dask sends code with a pickler of its own.
        assert np.array_equal(pickle.loads(pickle.dumps(enhancer))(NOISY), first)


@pytest.mark.parametrize("kind", ["python", "torch", "onnx"])
def test_a_delay_is_removed_without_losing_the_end(kind, sources):
    enhancer = loaded(sources[kind])
    assert enhancer.delay == 100
    assert np.array_equal(enhancer(NOISY), NOISY)


def test_an_output_that_leads_is_aligned_too():
    enhancer = loaded(lambda samples, rate: samples[50:])
    assert np.array_equal(enhancer(NOISY), NOISY)


def test_an_enhancer_works_at_its_own_rate(sources):
    enhancer = loaded(sources["python"] + ",rate=32000")
    assert enhancer.delay == 50
    assert db(SPEECH.var() / (enhancer(SPEECH) - SPEECH).var()) > 25


def test_mix_is_the_share_of_the_aligned_output(tmp_path):
    (tmp_path / "e.py").write_text(
        "import numpy as np\ntriple = lambda samples, rate: 3 * np.pad(samples, (7, 0))\n"
    )
    mixed = loaded(f"python:{tmp_path / 'e.py'}:triple,mix=0.25")(NOISY)
    assert mixed == pytest.approx(1.5 * NOISY, abs=1e-6)


@pytest.mark.parametrize("kind", ["spectral", "spectral,stationary=true", "rnnoise"])
def test_a_suppressor_quietens_a_pause(kind):
    paused = np.r_[SPEECH, np.zeros(RATE, np.float32)]
    noisy = paused + 0.3 * SPEECH.std() * HISS[: len(paused)]
    before, after = (
        db(x[: len(SPEECH)].var() / x[-RATE // 2 :].var()) for x in (noisy, loaded(kind)(noisy))
    )
    assert after > before + 5


def test_wpe_removes_a_late_echo():
    response = np.r_[1, np.zeros(RATE // 10), 0.5]
    # Bursts of noise are as unpredictable as WPE takes speech to be. Synthetic vowels are not.
    speech = HISS[: 4 * RATE] * np.sin(np.arange(4 * RATE) * 10 / RATE) ** 2
    wet = fftconvolve(speech, response)[: len(speech)].astype(np.float32)
    assert si_sdr_db(loaded("wpe")(wet), speech) > si_sdr_db(wet, speech) + 3


def test_vad_cuts_pauses_and_fails_without_speech():
    torch.set_num_threads(2)
    try:
        vad = loaded("vad")
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    quiet = 1e-3 * HISS[: 2 * RATE]
    assert 0.6 * len(SPEECH) < len(vad(np.r_[quiet, SPEECH, quiet])) < len(SPEECH) + RATE / 4
    assert "no speech" in vad(quiet)
    with pytest.raises(UserError, match="cannot be mixed"):
        loaded("vad,mix=0.5")


def test_a_trimming_function_is_not_taken_for_a_delay():
    def trim(samples, rate):
        return samples[np.argmax(np.abs(samples) > 0.05) :]

    enhancer = loaded(trim)
    assert enhancer.delay is None
    assert np.array_equal(enhancer(SPEECH), trim(SPEECH, RATE))


def test_si_sdr_ignores_scale_and_counts_what_is_orthogonal():
    noise = HISS[: len(SPEECH)] * SPEECH.std() / 10
    assert si_sdr_db(-7 * (SPEECH + noise), SPEECH) == pytest.approx(20, abs=0.1)
    assert si_sdr_db(SPEECH, SPEECH) == pytest.approx(100)
    assert si_sdr_db(np.zeros_like(SPEECH), SPEECH) == -100


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("spectrl", "Did you mean 'spectral'"),
        ("wpe,tap=3", "Did you mean 'taps'"),
        ("wpe,mix=50", "mix"),
        ("wpe,sides=enrol", "sides"),
        ("wpe:test", "takes no source"),
        ("clean.onnx", "needs its kind"),
        ("onnx", "write onnx:FILE"),
        ("onnx:absent.onnx", "does not exist"),
        ("python:absent.py:clean", "does not exist"),
    ],
)
def test_mistakes_get_a_remedy(spec, message):
    with pytest.raises(UserError, match=message):
        LoadedEnhancer(build_enhancer(spec), spec)


@pytest.mark.parametrize("kind", LIBRARIES)
def test_a_missing_library_gets_its_install_command(kind, monkeypatch):
    for module in ("core.libraries", "enhancers.rnnoise"):
        monkeypatch.setattr(f"robustbench_spk.{module}.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r'pip install "\.\[enhance\]"'):
        LoadedEnhancer(build_enhancer(kind), kind)
