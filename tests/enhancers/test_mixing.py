"""`mix=` with enhancers that change the sign or the scale of the waveform."""

import numpy as np
import pytest
import toys

from robustbench_spk import UserError, evaluate


def run_mixed(gain, corpus, tmp_path):
    (tmp_path / "e.py").write_text(f"def scaled(samples, rate):\n    return {gain} * samples\n")
    enhance = f"python:{tmp_path / 'e.py'}:scaled,mix=0.5"
    return evaluate(data=corpus, model={"m": toys.coarse}, enhance=enhance)


def test_an_inverted_output_does_not_cancel_its_input(corpus, tmp_path):
    run = run_mixed(-1, corpus, tmp_path)
    plain, mixed = (run.scores(system, "clean").score for system in run.metrics.system)
    np.testing.assert_allclose(plain, mixed, atol=1e-5)


def test_an_output_on_another_scale_is_refused(corpus, tmp_path):
    with pytest.raises(UserError, match="scales speech by"):
        run_mixed(32767, corpus, tmp_path)
