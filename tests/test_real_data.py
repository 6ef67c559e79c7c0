"""Reference values that were computed by separate scripts."""

import json
from collections import Counter

import numpy as np
import pytest
import soundfile
import soxr

from robustbench_spk import check, evaluate
from robustbench_spk.core.records import AudioRef
from robustbench_spk.data.corpora import load_corpus
from robustbench_spk.data.trees import read_voxceleb_speakers
from robustbench_spk.dsp.audio import read
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import Guarded
from robustbench_spk.models.specs import build_model


@pytest.fixture(scope="module")
def campplus(real_data):
    return f"3dspeaker:{real_data / 'models' / 'campplus.onnx'}"


@pytest.fixture(scope="module")
def embed(campplus):
    loaded = Guarded(build_model(campplus).frontend, Runtime())

    def unit_vector(ref, gap=slice(0)):
        samples = read(ref)
        samples[gap] = 0
        vector = loaded(Batch(samples[None]))[0][0]
        return vector / np.linalg.norm(vector)

    return unit_vector


@pytest.mark.parametrize(("prior", "cost"), [(0.01, 0.16596), (0.05, 0.10429)])
def test_voxceleb1_scores(real_data, cli, prior, cost):
    folder = real_data / "formats" / "voxceleb1"
    files = ["--trials", folder / "veri_test.txt", "--scores", folder / "system.score"]
    found = json.loads(cli("score", *files, "--p-target", prior, "--json").out)
    assert found["eer_pct"] == pytest.approx(1.5642, abs=5e-5)
    assert (found["min_dcf"], found["min_cllr"]) == pytest.approx((cost, 0.06127), abs=5e-6)
    assert (found["n_target"], found["n_nontarget"], found["n_speakers"]) == (18_860, 18_860, 40)


@pytest.mark.parametrize(
    ("file", "gap"), [("reference", slice(0)), ("reference-gap", slice(8000, 16000))]
)
def test_campplus_embeddings(real_data, embed, file, gap):
    clips = {clip.id: clip for clip in load_corpus(real_data / "english", real_data).clips}
    lines = (real_data / "models" / f"campplus-{file}.txt").read_text().splitlines()
    assert len(lines) == 8
    for name, _, *values, _ in map(str.split, lines):
        assert embed(clips[name].audio, gap) @ np.array(values, dtype=float) > 0.999


def test_clean_eers(real_data, campplus):
    folder = real_data / "english"
    run = evaluate(
        data=folder, trials=folder / "trials.txt", model=[campplus, "tdnn-small", "resnet-small"]
    )
    assert run.metrics.eer_pct[0] == pytest.approx(2.17, abs=0.01)
    assert (run.metrics.eer_pct[1:] <= 9).all()
    assert "3,197 of 4,050 target trials" in run.info["caveats"][0]


def test_the_container_does_not_matter(real_data, embed, tmp_path):
    clip = load_corpus(real_data / "english", real_data).clips[0]
    samples = read(clip.audio)
    wide = soxr.resample(samples, 16_000, 48_000)
    soundfile.write(tmp_path / "a.wav", samples, 16_000, "PCM_16")
    soundfile.write(tmp_path / "b.flac", np.c_[wide, wide], 48_000)
    soundfile.write(tmp_path / "c.wav", samples, 16_000, "PCM_24")
    vectors = np.array([embed(AudioRef(path)) for path in tmp_path.iterdir()])
    assert (vectors @ vectors.T).min() > 0.99


@pytest.mark.parametrize("name", ["librispeech", "librispeech/LibriSpeech/train-clean-5", "kaldi"])
def test_librispeech_and_kaldi(real_data, name):
    clips = load_corpus(real_data / "formats" / name, real_data).clips
    assert Counter((c.speaker, c.label("gender")) for c in clips) == {
        ("1088", "f"): 3,
        ("118", "m"): 3,
        ("163", "m"): 3,
    }
    assert {finding.status for finding in check(data=real_data / "formats" / name)} == {"ok"}


@pytest.mark.parametrize(
    "name", ["common-voice", "common-voice/pt", "common-voice/pt/validated.tsv"]
)
def test_common_voice(real_data, name):
    lines = (real_data / "formats/common-voice/pt/validated.tsv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines[1:]]
    clips = load_corpus(real_data / "formats" / name, real_data).clips
    assert {(c.speaker, c.audio.path.name, c.label("gender")) for c in clips} == {
        (r[0], r[1], r[6][:1]) for r in rows
    }
    assert {f.subject: f.detail for f in check(data=real_data / "formats" / name)}[
        "sample rates"
    ] == "48000 Hz: 15"


def test_voxceleb1_metadata(real_data):
    speakers = read_voxceleb_speakers(real_data / "formats" / "voxceleb1" / "vox1_meta.csv")
    assert Counter(row["gender"] for row in speakers.values() if row["set"] == "test") == {
        "m": 25,
        "f": 15,
    }
