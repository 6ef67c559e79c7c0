import shutil
import wave

import numpy as np
import pytest
import soundfile
import toys

from robustbench_spk import UserError, write_perturbed


def test_perturb_keeps_enrolment_maps_and_takes_flat_folders(corpus, tmp_path):
    (tmp_path / "trials").write_text("A 0-1 target\nA 1-1 nontarget\n")
    (tmp_path / "map").write_text("A audio/0/0.wav\n")
    write_perturbed(
        corpus,
        tmp_path / "out",
        stress="noise:white@5",
        trials=tmp_path / "trials",
        enrol=tmp_path / "map",
    )
    assert (tmp_path / "out/trials.txt").read_text() == (tmp_path / "trials").read_text()
    assert (tmp_path / "out/enrol.txt").read_text() == "A 0-0\n"
    flat = shutil.copytree(corpus.parent / "audio/0", tmp_path / "flat")
    (flat / "notes.txt").touch()
    assert len(write_perturbed(flat, tmp_path / "more", stress="noise:white@5")) == 6


def test_perturb_never_plays_the_clips_as_their_own_noise(corpus, tmp_path):
    with pytest.raises(UserError, match="would play the test clips"):
        write_perturbed(corpus, tmp_path, stress=f"noise:{corpus.parent / 'audio'}@0")


def test_perturb_can_write_clean_audio_alone(corpus, tmp_path, cli):
    assert cli("perturb", corpus, "--stress", "clean", "--out", tmp_path / "corpus").code == 0
    assert len(toys.read_rows(tmp_path / "corpus/clean/manifest.csv")) == 1 + 72
    one = corpus.parent / "audio/0/0.wav"
    assert cli("perturb", one, "--stress", "clean", "--out", tmp_path / "one").code == 0
    assert np.array_equal(soundfile.read(tmp_path / "one/clean/0.wav")[0], toys.voice(0, 0))


def test_kaldi_gets_16_bit_copies_that_never_clip(tmp_path):
    manifest = toys.write_corpus(tmp_path / "data", range(2), clips=2)
    write_perturbed(manifest, tmp_path / "out", stress="noise:white@-20")
    for name, loud in [("clean", False), ("noise_white_-20", True)]:
        folder = tmp_path / "out" / name
        paths, gains = (
            dict(line.split(maxsplit=1) for line in (folder / table).read_text().splitlines())
            for table in ("wav.scp", "utt2gain")
        )
        for clip, path in paths.items():
            with wave.open(path) as file:  # It reads integers only, as Kaldi does.
                assert file.getsampwidth() == 2
                copy = np.frombuffer(file.readframes(-1), "<i2") / 32768
            heard = soundfile.read(folder / f"{clip}.wav")[0]
            assert (np.abs(heard).max() > 1, float(gains[clip]) < 1) == (loud, loud)
            assert np.allclose(copy, float(gains[clip]) * heard, atol=2e-5, rtol=0)


def test_perturb_and_check_take_a_channel(tmp_path, cli):
    soundfile.write(tmp_path / "call.wav", np.c_[toys.voice(0), toys.voice(1)], toys.RATE, "FLOAT")
    words = ["perturb", tmp_path / "call.wav", "--stress", "clean", "--out", tmp_path / "out"]
    assert "pick one with --channel" in cli(*words).err
    assert cli(*words, "--channel", "2").code == 0
    assert np.array_equal(soundfile.read(tmp_path / "out/clean/call.wav")[0], toys.voice(1))
    manifest = toys.saved(tmp_path, "path,speaker\ncall.wav,x\n")
    assert [cli("check", "--data", manifest, *more).code for more in ([], ["--channel", "1"])] == [
        1,
        0,
    ]
