"""`--channel` and copies of a recording, through a whole run."""

import numpy as np
import pytest
import soundfile
import toys

from robustbench_spk import UserError, evaluate


def test_a_run_reads_the_named_channel_and_never_tests_a_copy(tmp_path):
    for speaker in range(3):
        (folder := tmp_path / f"s{speaker}").mkdir()
        for name, take in {"0.wav": 0, "0.flac": 0, "1.wav": 1}.items():
            call = np.c_[toys.voice(50, 3 * speaker + take), toys.voice(speaker, take)]
            soundfile.write(folder / name, call, toys.RATE)
    with pytest.raises(UserError, match="pick one with channel=N"):
        evaluate(data=tmp_path, model=toys.spectrum)
    scores = evaluate(data=tmp_path, model={"m": toys.spectrum}, channel=2).scores("m", "clean")
    assert scores.target.sum() == 3 * 2
    trial = scores.iloc[0]
    one, other = (
        toys.spectrum(soundfile.read(tmp_path / name)[0][:, 1])
        for name in (trial.enrol, trial.test)
    )
    cosine = one @ other / np.linalg.norm(one) / np.linalg.norm(other)
    assert trial.score == pytest.approx(cosine, abs=1e-4)
