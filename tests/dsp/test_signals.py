import av
import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr
import torch
import toys
from references import db, reference_active_level_db
from toys import RATE, voice

from robustbench_spk.core.records import AudioRef
from robustbench_spk.core.store import Store
from robustbench_spk.dsp import audio
from robustbench_spk.dsp.audio import read
from robustbench_spk.dsp.decoding import MAX_SECONDS
from robustbench_spk.dsp.fbank import FilterBank
from robustbench_spk.dsp.inspection import inspect_audio
from robustbench_spk.dsp.levels import active_power, power, speech_band
from robustbench_spk.dsp.responses import direct_path, rt60


@pytest.mark.parametrize(("bands", "window"), [(80, "povey"), (80, "hamming"), (64, "povey")])
def test_filter_bank_equals_torchaudio(bands, window):
    kaldi = pytest.importorskip("torchaudio.compliance.kaldi", exc_type=ImportError)
    hiss = np.random.default_rng(0).normal(0.01, 1e-3, (2, RATE)).astype(np.float32)
    clips = torch.tensor(np.stack([voice(1), voice(2)]) + hiss)
    for clip, ours in zip(clips, FilterBank(bands, window)(clips.numpy()), strict=True):
        theirs = kaldi.fbank(clip[None] * 32768, num_mel_bins=bands, window_type=window, dither=0)
        assert np.allclose(ours, theirs, atol=5e-3)


@pytest.mark.parametrize("gain", [1, 3e-5])
def test_active_level_follows_the_recommendation(gain):
    samples = gain * np.r_[np.zeros(8000), voice(3), np.zeros(16000), 0.3 * voice(4)]
    assert db(active_power(samples)) == pytest.approx(reference_active_level_db(samples), abs=0.01)


def test_the_speech_band_is_that_of_a_butterworth_filter():
    # Silence at the start and no mean leave nothing for the filter's run-in to change.
    hiss = np.random.default_rng(0).normal(size=RATE)
    samples = np.r_[np.zeros(RATE), hiss, -hiss].astype(np.float32)
    sections = scipy.signal.butter(8, 70, "highpass", fs=RATE, output="sos")
    assert np.allclose(speech_band(samples), scipy.signal.sosfilt(sections, samples), atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_active_level_of_bursts_of_any_length_and_level(seed):
    rng = np.random.default_rng(seed)
    gains = np.repeat(10 ** rng.uniform(-4, 0, 12), rng.integers(100, 6000, 12))
    samples = (gains * rng.normal(size=len(gains))).astype(np.float32)
    assert db(active_power(samples)) == pytest.approx(reference_active_level_db(samples), abs=0.01)


def test_silence_does_not_lower_the_active_level():
    tone = np.sin(np.arange(10 * RATE) / 5)
    padded = np.r_[tone, np.zeros(10 * RATE)]
    assert db(power(padded)) == pytest.approx(-6.02, abs=0.01)
    assert db(active_power(padded)) == pytest.approx(-3.01, abs=0.15)


@pytest.mark.parametrize("seconds", [0.2, 1.0])
def test_rt60_of_an_exponential_decay(seconds):
    assert rt60(10 ** (-3 * np.arange(2 * RATE) / RATE / seconds)) == pytest.approx(seconds, 1e-3)


def test_the_direct_path_may_be_weaker_than_a_reflection():
    response = np.zeros(1000)
    response[[100, 400]] = 0.6, 1
    assert direct_path(response) == 100


def agreement(one, other):
    size = min(len(one), len(other))
    return np.corrcoef(one[:size], other[:size])[0, 1]


@pytest.mark.parametrize(
    ("kind", "subtype", "rate"),
    [
        ("WAV", "PCM_24", 44100),
        ("FLAC", "PCM_16", 48000),
        ("MP3", "MPEG_LAYER_III", 48000),
        ("OGG", "OPUS", 48000),
        ("NIST", "ULAW", 8000),
    ],
)
def test_formats_are_told_by_content(tmp_path, kind, subtype, rate):
    mono = soxr.resample(voice(1), RATE, rate)
    soundfile.write(tmp_path / "x.raw", np.c_[mono, 0.5 * mono], rate, subtype, format=kind)
    samples = audio.read(AudioRef(tmp_path / "x.raw"))
    assert len(samples) == RATE
    assert agreement(samples, voice(1)) > 0.97
    assert samples.std() == pytest.approx(0.75 * voice(1).std(), rel=0.1)


def test_m4a_under_another_extension(tmp_path):
    with av.open(str(tmp_path / "x.wav"), "w", format="ipod") as container:
        stream = container.add_stream("aac", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(voice(1)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    assert agreement(audio.read(AudioRef(tmp_path / "x.wav")), voice(1)) > 0.97
    part = audio.read(AudioRef(tmp_path / "x.wav", 0.25, 0.5))
    assert len(part) == 4000
    assert agreement(part, voice(1)[4000:]) > 0.97


def test_a_segment_of_one_channel(tmp_path):
    soundfile.write(tmp_path / "x.wav", np.c_[voice(1), voice(2)], RATE, "FLOAT")
    assert np.array_equal(
        audio.read(AudioRef(tmp_path / "x.wav", 0.5, 0.75, 1)), voice(2)[8000:12000]
    )


def test_every_kind_of_unusable_file_is_named(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "corrupt").write_bytes(b"RIFF not really" * 50)
    for name, samples in {
        "silent": np.full(999, 1e-34),
        "NaN": [0.1, np.nan],
        "fine": voice(1) / 1e5,
    }.items():
        soundfile.write(tmp_path / name, samples, RATE, "FLOAT", format="WAV")
    soundfile.write(tmp_path / "limit", np.arange(2 * MAX_SECONDS) % 2 / 2, 1, format="WAV")
    names = ["missing", "empty", "corrupt", "silent", "NaN", "limit"]
    *bad, fine = inspect_audio(
        [AudioRef(tmp_path / n) for n in [*names, "fine"]], Store(tmp_path / "c")
    )
    assert [name in found.problem for name, found in zip(names, bad, strict=True)] == [True] * 6
    assert (fine.problem, fine.seconds) == ("", 1)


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
