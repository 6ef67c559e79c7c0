"""Study files, and settings as people write them."""

import pytest
from toys import SAVED, saved

from robustbench_spk import UserError
from robustbench_spk.study.files import make_study


def test_a_study_with_a_title_and_levels_in_a_flow_list(tmp_path):
    (tmp_path / "s.yaml").write_text("My study\n\ndata: x\nstress: [noise:white@20,10,-5, quick]\n")
    assert make_study(tmp_path / "s.yaml", {}).stress == ("noise:white@20,10,-5", "quick")


@pytest.mark.parametrize("how", SAVED)
def test_study_files(tmp_path, how):
    (tmp_path / "rain").mkdir()
    text = (
        "Data: é.csv\nmodels:\n  - {name: gmm-ubm, mixtures: [8, 16]}\n  - onnx:m.onnx,rate=8000\n"
        "stress: noise:rain@5,0\nSide: Both\ntraining-languages: [no]\nseed: 010\ntrials:\n"
    )
    study = make_study(saved(tmp_path, text, how), {"draws": 2})
    assert study.data == str(tmp_path / "é.csv")
    assert study.model == (
        "gmm-ubm,mixtures=8",
        "gmm-ubm,mixtures=16",
        f"onnx:{tmp_path}/m.onnx,rate=8000",
    )
    assert study.stress == (f"noise:{tmp_path}/rain@5,0",)
    assert (study.side, study.training_languages, study.seed, study.draws) == (
        "both",
        ("no",),
        10,
        2,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: x\nstres: quick\n", "Did you mean 'stress'"),
        ("data: x\nmodel: a\nmodel: b\n", "given twice"),
        ("data: x\nseed: many\n", "'seed'"),
        ("data: [x\n", "not valid YAML"),
        ("data: !!python/object/apply:os.getcwd []\n", "No test data"),
    ],
)
def test_faulty_study_files(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        make_study(saved(tmp_path, text), {})
