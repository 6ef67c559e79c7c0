"""A run folder repeats its study."""

import shutil

import pandas as pd
import pytest
import soundfile
import toys

from robustbench_spk import UserError, evaluate, load_run


@pytest.fixture
def sent(tmp_path, monkeypatch):
    """A run folder that was made with relative paths, and then sent elsewhere."""
    home = tmp_path / "home"
    toys.write_corpus(home / "data", range(5), clips=3)
    (home / "whine.yaml").write_text("tones: {hertz: 900, level_db: 10}\n")
    monkeypatch.chdir(home)
    stress = ["noise:whine.yaml@10", "noise:pink@5,name=rumble"]
    evaluate(data="data", model={"mine": "tdnn-small"}, stress=stress, seed=3, far=[10], out="run")
    monkeypatch.chdir(tmp_path)
    (home / "whine.yaml").unlink()
    return shutil.move(home / "run", tmp_path / "sent")


def test_a_run_is_repeated_from_its_folder(sent, tmp_path, cli):
    done = cli("run", sent, "--out", "again")
    assert "have the same content" in done.err
    assert (tmp_path / "again/metrics.csv").read_bytes() == (sent / "metrics.csv").read_bytes()
    assert (tmp_path / "again/profiles/shipped/noise/pink.yaml").is_file()


def test_data_may_move_and_changed_content_is_named(sent, tmp_path, cli):
    shutil.move(tmp_path / "home", tmp_path / "elsewhere")
    assert "does not exist" in cli("run", sent, "--out", "again").err
    assert cli("run", sent, "--moved", f"{tmp_path / 'home'}=elsewhere", "--out", "again").code == 0
    assert load_run("again").info["hashes"] == load_run(sent).info["hashes"]
    soundfile.write(tmp_path / "elsewhere/data/audio/0/0.wav", toys.voice(77), toys.RATE)
    done = cli("run", sent, "--data", "elsewhere/data", "--out", "changed")
    assert "differ in content: the test clips." in " ".join(done.out.split())


def test_a_repeat_on_other_field_recordings_says_so(corpus, development, training, tmp_path):
    settings = {"model": toys.spectrum}
    first = evaluate(data=corpus, field=development, out=tmp_path / "run", **settings)
    caveats = evaluate(first.path, field=training, **settings).info["caveats"]
    assert any("differ in content: the field recordings." in caveat for caveat in caveats)


@pytest.mark.parametrize("entry", ["", "study.yaml", "run.json"])
def test_code_that_a_folder_names_is_run_only_if_named_again(corpus, tmp_path, entry):
    code = tmp_path / "m.py"
    code.write_text(
        "import pathlib, toys\npathlib.Path(__file__ + '.ran').touch()\nembed = toys.coarse\n"
    )
    first = evaluate(data=corpus, model=f"python:{code}:embed", out=tmp_path / "run")
    (tmp_path / "m.py.ran").unlink()
    with pytest.raises(UserError, match="only if you name it yourself"):
        evaluate(first.path / entry)
    assert not (tmp_path / "m.py.ran").exists()
    assert evaluate(first.path / entry, model=f"python:{code}:embed").metrics.equals(first.metrics)


def test_a_run_on_a_data_frame_is_repeated(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(corpus.parent)
    first = evaluate(data=pd.read_csv(corpus), model="tdnn-small", max_trials=100)
    monkeypatch.chdir(tmp_path)
    assert evaluate(first.path).info["hashes"] == first.info["hashes"]
