"""Each adapter against its own library, on a checkpoint built in the published layout."""

import sys
import zipfile

import numpy as np
import onnxruntime
import pytest
import torch
import toys
from onnx import TensorProto, helper, save
from scipy.signal import butter, sosfilt
from speechbrain_models import HYPERPARAMS, NETWORKS, speechbrain_folder

from robustbench_spk import UserError, evaluate
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import Guarded, difference
from robustbench_spk.models.specs import build_model

CLIP = toys.voice(1) + np.random.default_rng(0).normal(0, 1e-3, toys.RATE).astype(np.float32)
# A wrong scale or floor hardly shows on clean speech, and plainly on these.
CLIPS = {
    "clean": CLIP,
    "filtered": sosfilt(butter(12, 3000, fs=toys.RATE, output="sos"), CLIP).astype(np.float32),
    "gapped": np.r_[CLIP[:5000], np.zeros(4000, np.float32), CLIP[9000:]],
    "very quiet": 1e-4 * CLIP,
}


def assert_gives(spec, library, tolerance=1e-4):
    """`library` takes a tensor of one clip's samples, and gives its embedding."""
    loaded = Guarded(build_model(spec).frontend, Runtime())
    found = loaded(Batch(np.stack(list(CLIPS.values()))))
    for (name, clip), vector in zip(CLIPS.items(), found, strict=True):
        assert not isinstance(vector, str), vector
        with torch.no_grad():
            expected = np.asarray(library(torch.tensor(clip))).reshape(1, -1)
        assert difference(expected, vector) < tolerance, name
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
    ("kind", "window", "scale"),
    [("wespeaker:", "hamming", 32768), ("3dspeaker:", "povey", 1), ("", "hamming", 32768)],
)
def test_filter_bank_onnx(over_filter_banks, kind, window, scale, monkeypatch):
    kaldi = pytest.importorskip("torchaudio.compliance.kaldi", exc_type=ImportError)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda _, n, **__: over_filter_banks.with_name(n)
    )

    def library(clip):
        energies = kaldi.fbank(clip[None] * scale, num_mel_bins=80, window_type=window, dither=0)
        return (energies - energies.mean(0)).norm(dim=0)

    # Far under the peak of a filtered clip, float32 leaves only rounding noise in either.
    assert_gives(f"{kind}{over_filter_banks}" if kind else "wespeaker-resnet34", library, 5e-3)


def test_waveform_onnx_and_the_wrong_kind(tmp_path, over_filter_banks):
    path = onnx_file(tmp_path / "w.onnx", helper.make_node("Abs", ["feats"], ["embs"]), ["B", "T"])
    assert_gives(f"onnx:{path}", torch.abs)
    for spec, message in [
        (f"wespeaker:{path}", "onnx:FILE"),
        (f"onnx:{over_filter_banks}", "wespeaker:FILE"),
        (f"onnx:{__file__}", "not a usable"),
    ]:
        with pytest.raises(UserError, match=message):
            assert_gives(spec, torch.abs)


def test_our_models_and_onnx_need_no_torchaudio(over_filter_banks, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("torchaudio")] + ["torchaudio"]:
        monkeypatch.setitem(sys.modules, name, None)
    for spec, size in (("resnet-small", 192), (f"3dspeaker:{over_filter_banks}", 80)):
        assert Guarded(build_model(spec).frontend, Runtime())(Batch(CLIP[None]))[0].shape == (
            1,
            size,
        )


def test_a_library_that_fails_to_import_gets_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "speechbrain.py").write_text("raise OSError('libc10_cuda.so: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "speechbrain", raising=False)
    with pytest.raises(UserError, match=r"libc10_cuda.*force-reinstall torch torchaudio"):
        build_model(f"speechbrain:{tmp_path}")


def test_exported_torch_programs(tmp_path, monkeypatch):
    module = torch.nn.AdaptiveAvgPool1d(10)
    torch.export.save(torch.export.export(module, (torch.tensor(CLIP[None]),)), tmp_path / "m.pt2")
    monkeypatch.delattr(torch.jit, "load", raising=False)
    assert_gives(f"torch:{tmp_path / 'm.pt2'}", lambda clip: module(clip[None]))
    loaded = Guarded(build_model(f"torch:{tmp_path / 'm.pt2'}").frontend, Runtime())
    assert "takes exactly 16000 samples, and the clip has 900" in loaded(Batch(CLIP[None, :900]))[0]
    torch.save(module, tmp_path / "pickled.pt")
    with pytest.raises(UserError, match="never loaded"):
        assert_gives(f"torch:{tmp_path / 'pickled.pt'}", torch.abs)


@pytest.mark.skipif(not hasattr(torch.jit, "save"), reason="this torch has no TorchScript files")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_torchscript(tmp_path):
    module = torch.nn.AdaptiveAvgPool1d(10)
    torch.jit.save(torch.jit.trace(module, torch.tensor(np.stack([CLIP, CLIP]))), tmp_path / "m.pt")
    assert_gives(f"torch:{tmp_path / 'm.pt'}", lambda clip: module(clip[None]))


def test_torchscript_under_a_torch_that_has_dropped_it(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "m.pt", "w") as archive:
        archive.writestr("m/data.pkl", "")
        archive.writestr("m/constants.pkl", "")
    monkeypatch.delattr(torch.jit, "load", raising=False)
    with pytest.raises(UserError, match=r"is TorchScript, which torch \S+ no longer loads"):
        assert_gives(f"torch:{tmp_path / 'm.pt'}", torch.abs)


def test_an_onnx_model_of_fixed_length_says_so(tmp_path, corpus):
    node = helper.make_node("ReduceL2", ["feats"], ["embs"], axes=[1], keepdims=0)
    path = onnx_file(tmp_path / "m.onnx", node, [1, 200, 80])
    for spec in (f"wespeaker:{path}", f"onnx:{path},features=fbank,num_mel_bins=80"):
        with pytest.raises(UserError, match="takes exactly 200 frames, and the clip has 98"):
            evaluate(data=corpus, model=spec, max_trials=10)


def test_onnx_over_named_features(over_filter_banks):
    from torchaudio.compliance.kaldi import mfcc

    def library(clip):
        return mfcc(clip[None], num_mel_bins=80, num_ceps=80).norm(dim=0)

    assert_gives(f"onnx:{over_filter_banks},features=mfcc,num_mel_bins=80,num_ceps=80", library)


@pytest.mark.parametrize("has_cuda", [True, False])
def test_onnx_runs_on_the_named_card_or_says_that_it_cannot(
    over_filter_banks, monkeypatch, capsys, has_cuda
):
    asked = []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers):
            asked.extend(providers)
            super().__init__(path, options, providers=["CPUExecutionProvider"])

        def get_providers(self):
            return ["CUDAExecutionProvider"] * has_cuda + ["CPUExecutionProvider"]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    available = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: available)
    build_model(f"wespeaker:{over_filter_banks}").frontend.load(Runtime("cuda:3"))
    assert (asked[0][0], asked[0][1]["device_id"]) == ("CUDAExecutionProvider", 3)
    assert ("runs on the CPU" in capsys.readouterr().err) != has_cuda


@pytest.fixture(scope="module")
def speechbrain():
    return pytest.importorskip("speechbrain", reason="needs the speechbrain extra")


@pytest.mark.parametrize("name", NETWORKS)
def test_speechbrain(name, tmp_path, monkeypatch, speechbrain):
    from hyperpyyaml import load_hyperpyyaml
    from speechbrain.inference.classifiers import EncoderClassifier

    (tmp_path / "hyperparams.yaml").write_text(text := HYPERPARAMS.format(network=NETWORKS[name]))
    parts = load_hyperpyyaml(text)
    torch.save(parts["embedding_model"].state_dict(), tmp_path / "embedding_model.ckpt")
    expected = EncoderClassifier(parts["modules"], parts).encode_batch
    assert_gives(f"speechbrain:{tmp_path}", expected, 1e-3)  # Its x-vector adds noise.
    asked = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda repo, **_: asked.append(repo) or tmp_path
    )
    assert_gives(f"speechbrain-{name}", expected, 1e-3)
    assert asked == [f"speechbrain/spkrec-{name.replace('xvector', 'xvect')}-voxceleb"]


@pytest.mark.parametrize("renamed", [lambda k: f"module.{k}", lambda k: k.replace("fc.", "head.")])
def test_a_speechbrain_checkpoint_with_other_keys_is_refused(
    tmp_path, corpus, speechbrain, renamed
):
    with pytest.raises(UserError, match="would leave those random"):
        evaluate(data=corpus, model=speechbrain_folder(tmp_path, renamed))


def test_speechbrain_stays_in_float32(tmp_path, corpus, speechbrain):
    settings = {"data": corpus, "model": {"m": speechbrain_folder(tmp_path)}, "max_trials": 40}
    asked, exact = (
        evaluate(**settings, precision=name, cache=tmp_path / name).scores("m", "clean").score
        for name in ("bf16", "float32")
    )
    assert list(asked) == list(exact)
    assert not torch.backends.cuda.matmul.allow_tf32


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

    def library(clip):
        output = model(**prepare(clip.numpy(), sampling_rate=toys.RATE, return_tensors="pt"))
        if head:
            return output.embeddings
        return torch.cat([output.last_hidden_state[0].mean(0), output.last_hidden_state[0].std(0)])

    assert_gives(f"transformers:{tmp_path}", library)
