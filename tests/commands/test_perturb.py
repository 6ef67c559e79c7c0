import shutil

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
