"""Each adapter against its own library, on a checkpoint built in the published layout."""

import sys

import numpy as np
import pytest
import torch
import toys
from onnx import TensorProto, helper, save

from robustbench_spk import UserError
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import Guarded, difference
from robustbench_spk.models.specs import load_model

CLIP = toys.voice(1) + np.random.default_rng(0).normal(0, 1e-3, toys.RATE).astype(np.float32)


def assert_gives(spec, expected, tolerance=1e-4):
    loaded = Guarded(load_model(spec, "").frontend, Runtime())
    found = loaded(Batch(np.stack([toys.voice(2), CLIP])))[1]
    assert not isinstance(found, str), found
    assert difference(np.asarray(expected).reshape(1, -1), found) < tolerance
    assert loaded.repeat_error() == 0


def onnx_file(path, node, shape):
    inputs, outputs = (
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s)]
        for n, s in (("feats", shape), ("embs", None))
    )
    save(
        helper.make_model(
            helper.make_graph([node], "toy", inputs, outputs),
            opset_imports=[helper.make_opsetid("", 13)],
            ir_version=8,
        ),
        path,
    )
    return path


@pytest.fixture
def over_filter_banks(tmp_path):
    node = helper.make_node("ReduceL2", ["feats"], ["embs"], axes=[1], keepdims=0)
    return onnx_file(tmp_path / "voxceleb_resnet34_LM.onnx", node, ["B", "T", 80])


@pytest.mark.parametrize(
    ("kind", "window"), [("wespeaker:", "hamming"), ("3dspeaker:", "povey"), ("", "hamming")]
)
def test_filter_bank_onnx(over_filter_banks, kind, window, monkeypatch):
    kaldi = pytest.importorskip("torchaudio.compliance.kaldi", exc_type=ImportError)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda _, n: over_filter_banks.with_name(n)
    )
    energies = kaldi.fbank(
        torch.tensor(CLIP)[None] * 32768, num_mel_bins=80, window_type=window, dither=0
    )
    assert_gives(
        f"{kind}{over_filter_banks}" if kind else "wespeaker-resnet34",
        (energies - energies.mean(0)).norm(dim=0),
    )


def test_waveform_onnx_and_the_wrong_kind(tmp_path, over_filter_banks):
    path = onnx_file(tmp_path / "w.onnx", helper.make_node("Abs", ["feats"], ["embs"]), ["B", "T"])
    assert_gives(f"onnx:{path}", np.abs(CLIP))
    for spec, message in [
        (f"wespeaker:{path}", "onnx:FILE"),
        (f"onnx:{over_filter_banks}", "wespeaker:FILE"),
        (f"onnx:{__file__}", "not a usable"),
    ]:
        with pytest.raises(UserError, match=message):
            assert_gives(spec, CLIP)


def test_our_models_and_onnx_need_no_torchaudio(over_filter_banks, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("torchaudio")] + ["torchaudio"]:
        monkeypatch.setitem(sys.modules, name, None)
    for spec, size in (("resnet-small", 192), (f"3dspeaker:{over_filter_banks}", 80)):
        assert Guarded(load_model(spec, "").frontend, Runtime())(Batch(CLIP[None]))[0].shape == (
            1,
            size,
        )


def test_a_library_that_fails_to_import_gets_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "speechbrain.py").write_text("raise OSError('libc10_cuda.so: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "speechbrain", raising=False)
    with pytest.raises(UserError, match=r"libc10_cuda.*force-reinstall torch torchaudio"):
        load_model(f"speechbrain:{tmp_path}", "")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_exported_torch_models(tmp_path):
    module, example = torch.nn.AdaptiveAvgPool1d(10), torch.tensor(np.stack([CLIP, CLIP]))
    torch.jit.save(torch.jit.trace(module, example), tmp_path / "m.pt")
    torch.export.save(torch.export.export(module, (example[:1],)), tmp_path / "m.pt2")
    for name in ("m.pt", "m.pt2"):
        assert_gives(f"torch:{tmp_path / name}", module(example)[0])
    torch.save(module, tmp_path / "pickled.pt")
    with pytest.raises(UserError, match="never loaded"):
        assert_gives(f"torch:{tmp_path / 'pickled.pt'}", CLIP)


HYPERPARAMS = """
pretrained_path: speechbrain/a-hub-id-that-must-not-be-fetched
compute_features: !new:speechbrain.lobes.features.Fbank
    n_mels: 24
mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    norm_type: sentence
    std_norm: False
embedding_model: !new:speechbrain.lobes.models.{network}
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        embedding_model: !ref <embedding_model>
    paths:
        embedding_model: !ref <pretrained_path>/embedding_model.ckpt
"""
NETWORKS = {
    "xvector": "Xvector.Xvector {in_channels: 24, tdnn_channels: [16, 16, 16, 16, 32]}",
    "ecapa": "ECAPA_TDNN.ECAPA_TDNN {input_size: 24, channels: [16, 16, 16, 16, 48]}",
    "resnet": "ResNet.ResNet {input_size: 24, channels: [4, 4, 8, 8], lin_neurons: 8}",
}


@pytest.fixture(scope="module")
def speechbrain():
    yield pytest.importorskip("speechbrain", reason="needs the speechbrain extra")
    # Its lazy modules raise when Hypothesis later looks through everything that is imported.
    for name, module in list(sys.modules.items()):
        if type(module).__module__.startswith("speechbrain"):
            del sys.modules[name]


@pytest.mark.parametrize("name", NETWORKS)
def test_speechbrain(name, tmp_path, monkeypatch, speechbrain):
    from hyperpyyaml import load_hyperpyyaml
    from speechbrain.inference.classifiers import EncoderClassifier

    (tmp_path / "hyperparams.yaml").write_text(text := HYPERPARAMS.format(network=NETWORKS[name]))
    parts = load_hyperpyyaml(text)
    torch.save(parts["embedding_model"].state_dict(), tmp_path / "embedding_model.ckpt")
    expected = EncoderClassifier(parts["modules"], parts).encode_batch(torch.tensor(CLIP)[None])
    assert_gives(f"speechbrain:{tmp_path}", expected, 1e-3)  # Its x-vector adds noise.
    asked = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda repo, **_: asked.append(repo) or tmp_path
    )
    assert_gives(f"speechbrain-{name}", expected, 1e-3)
    assert asked == [f"speechbrain/spkrec-{name.replace('xvector', 'xvect')}-voxceleb"]


@pytest.mark.parametrize("head", [True, False])
def test_transformers(head, tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
    config = transformers.WavLMConfig(
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[16] * 7,
        tdnn_dim=[16] * 5,
        xvector_output_dim=8,
        num_conv_pos_embeddings=16,
    )
    model = (transformers.WavLMForXVector if head else transformers.WavLMModel)(config).eval()
    prepare = transformers.Wav2Vec2FeatureExtractor()
    model.save_pretrained(tmp_path)
    prepare.save_pretrained(tmp_path)
    with torch.no_grad():
        output = model(**prepare(CLIP, sampling_rate=toys.RATE, return_tensors="pt"))
    frames = None if head else output.last_hidden_state[0]
    assert_gives(
        f"transformers:{tmp_path}",
        output.embeddings if head else torch.cat([frames.mean(0), frames.std(0)]),
    )
