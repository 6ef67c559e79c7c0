"""What a release stored must open in every later one. `stored/N` was written in format N.

The samples come from the synthetic voices of `toys`. Never write them again: add a folder.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import toys

from robustbench_spk import card, compare, load_fitted, load_run, write_report
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.models.specs import build_model

STORED = Path(__file__).parents[1] / "stored" / "1"


def test_a_run_opens_whole(tmp_path):
    run = load_run(STORED / "run")
    assert list(run.metrics.eer_pct) == pytest.approx(
        list(pd.read_csv(run.path / "metrics.csv").eer_pct)
    )
    assert all(len(run.table(name)) for name in run.info["tables"])
    assert not compare(run.path, run.path, tolerance=0).regression.any()
    write_report([run.path], tmp_path / "page.html")
    assert "model+plda+imap:matched" in (tmp_path / "page.html").read_text("utf-8")


def test_a_model_and_its_fitted_objects_give_the_stored_scores():
    run, extract = (
        load_run(STORED / "run"),
        build_model(str(STORED / "model")).frontend.load(Runtime()),
    )
    backend, denoiser, _ = (
        load_fitted(run.path / file) for file in run.table("fitted").file.unique()
    )
    trial = run.scores("model+plda", "clean").iloc[0]
    clips = np.stack([toys.voice(*map(int, name.split("-"))) for name in (trial.enrol, trial.test)])
    enrol, test = extract(Batch(clips))
    assert backend.score([enrol], [test])[0, 0] == pytest.approx(trial.score, abs=0.02)
    assert denoiser.apply(test).shape == (4,)
    assert "TDNN" in card(str(STORED / "model")).architecture


def test_results_beside_perturbed_audio_are_still_found():
    index = build_model(f"embeddings:{STORED / 'perturbed' / 'x.npz'}").frontend
    assert len(index._rows) == 2 * 24
