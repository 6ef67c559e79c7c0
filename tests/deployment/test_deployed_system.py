"""A system outside its run: its decisions, its enrolments, its folder, and what it refuses."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
import toys

from robustbench_spk import UserError, evaluate, load_system, ship

STORED = Path(__file__).parents[1] / "stored"
PLAIN = "tdnn-small+centered-cosine"
VOICE = toys.voice(1)
HISS = np.random.default_rng(0).integers(-1, 2, toys.RATE).astype(np.int16)


def clip(speaker, take=0):
    return toys.voice(speaker, take), toys.RATE


def edited(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


@pytest.fixture
def saved(system, tmp_path):
    system.save(tmp_path / "system")
    return tmp_path / "system"


def test_decisions_give_the_errors_of_the_first_operating_point(deployed_run, system, file_of):
    trials = deployed_run.scores(system.name, "clean")
    enrolled = {name: system.enrol(file_of(name)) for name in set(trials.enrol)}
    found = [system.verify(enrolled[t.enrol], file_of(t.test)) for t in trials.itertuples()]
    np.testing.assert_allclose([d.score for d in found], trials.score, atol=1e-4)
    point = deployed_run.table("operating_points").query(
        "system == @system.name and condition == 'clean' and far_pct == 20"
    )
    accepted = np.array([bool(decision) for decision in found])
    assert {decision.threshold for decision in found} == {point.threshold.item()}
    assert 100 * accepted[~trials.target].mean() == pytest.approx(point.false_accept_pct.item())
    assert 100 * (~accepted[trials.target]).mean() == pytest.approx(point.miss_pct.item())
    assert "20 % false accepts, on clean audio of the development speakers (6" in repr(system)


def test_an_enrolment_of_several_clips_scores_as_in_a_run(small_study, file_of, tmp_path):
    (tmp_path / "enrol.txt").write_text("".join(f"m{s} {s}-0 {s}-1\n" for s in range(5)))
    lines = [f"m{s} {t}-2 {'non' * (s != t)}target\n" for s in range(5) for t in range(5)]
    (tmp_path / "trials.txt").write_text("".join(lines))
    lists = {"trials": tmp_path / "trials.txt", "enrol": tmp_path / "enrol.txt", "far": 40}
    run = evaluate(**small_study | lists, model="tdnn-small", backend="plda")
    system = load_system(run)
    system.enrol([file_of("3-0"), file_of("3-1")]).save(tmp_path / "kept.safetensors")
    score = system.score(system.load_enrolment(tmp_path / "kept.safetensors"), file_of("1-2"))
    trial = run.scores(system.name, "clean").query("enrol == 'm3' and test == '1-2'")
    assert score == pytest.approx(trial.score.item(), abs=1e-4)
    assert not system.notes
    assert system.threshold_note.endswith("No other speakers have tested it.")
    system.enrol(file_of("3-0"))
    assert "set on enrolments of 2 clips, and this one has 1" in system.notes[0]


def test_an_enrolment_serves_its_own_system_only(deployed_run, system, saved, tmp_path):
    enrolment, file = system.enrol(clip(1)), tmp_path / "one.safetensors"
    enrolment.save(file)
    reopened, other = load_system(saved), load_system(deployed_run, PLAIN)
    assert reopened.verify(reopened.load_enrolment(file), clip(2)) == system.verify(
        enrolment, clip(2)
    )
    with pytest.raises(UserError, match="made by another system"):
        other.load_enrolment(file)
    with pytest.raises(UserError, match="made by another system"):
        other.score(enrolment, clip(2))
    with pytest.raises(UserError, match="not a saved enrolment"):
        system.load_enrolment(saved / "norm.safetensors")


def test_channels_and_rates_are_read_as_in_the_run(small_study, tmp_path):
    data = toys.write_corpus(tmp_path, range(5), clips=3)
    for file in tmp_path.rglob("*.wav"):
        sides = np.stack([toys.voice(77), soundfile.read(file)[0]], axis=1)
        soundfile.write(file, soxr.resample(sides, toys.RATE, 22_050), 22_050)
    run = evaluate(data=data, model="tdnn-small", channel=2, far=20, stress=small_study["stress"])
    trial, system = run.scores("tdnn-small", "clean").iloc[-1], load_system(run)
    enrol, test = (tmp_path / f"audio/{n.replace('-', '/')}.wav" for n in (trial.enrol, trial.test))
    pcm, rate = soundfile.read(test, dtype="int16")
    for same in (test, str(test), (pcm, rate), (pcm.T, rate), (pcm[:, 1] / 32768, rate)):
        assert system.verify(enrol, same).score == pytest.approx(trial.score, abs=1e-4)
    with pytest.raises(UserError, match="type int64"):
        system.verify(enrol, (pcm.tolist(), rate))
    assert load_system(run, channel="left").verify(enrol, test).score == pytest.approx(1)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (0 * VOICE, "silent"),
        (0 * VOICE + 0.3, "silent"),
        (HISS, "silent"),
        (VOICE[:4000], "too short"),
        (np.pad(VOICE[:2000], toys.RATE), "too short"),
        (VOICE[:0], "empty"),
        (np.r_[VOICE, np.nan], "NaN"),
        (32768 * VOICE, "integer scale"),
        (np.stack([VOICE, -VOICE], axis=1), "channels cancel"),
    ],
)
@pytest.mark.parametrize("rate", [toys.RATE, 12_000])
def test_an_unusable_clip_is_refused_on_either_side(system, tmp_path, samples, cause, rate):
    subtype = "PCM_16" if samples.dtype == np.int16 else "FLOAT"
    soundfile.write(tmp_path / "bad.wav", samples, rate, subtype=subtype)
    for bad in ((samples, rate), tmp_path / "bad.wav"):
        for sides in ((clip(1), bad), ([clip(1), bad], clip(1))):
            with pytest.raises(UserError, match=cause):
                system.verify(*sides)


def test_what_is_no_clip_is_refused(system):
    for sides in ((VOICE, clip(1)), (clip(1), VOICE)):
        with pytest.raises(UserError, match="samples, rate in Hz"):
            system.verify(*sides)
    with pytest.raises(UserError, match="at least one clip"):
        system.enrol([])
    with pytest.raises(UserError, match="cannot be 16"):
        system.enrol((VOICE, 16))


def test_the_command_s_exit_code_is_the_decision(cli, deployed_run, system, file_of, tmp_path):
    trials = deployed_run.scores(system.name, "clean").sort_values("score")
    words = ["verify", deployed_run.path, "--system", system.name]
    for row, code, word in ((-1, 0, "Accept"), (0, 1, "Reject")):
        done = cli(*words, file_of(trials.enrol.iloc[row]), file_of(trials.test.iloc[row]))
        assert (done.code, done.out.partition(":")[0]) == (code, word)
        assert "development speakers" in done.out
    system.enrol(file_of("0-0")).save(tmp_path / "kept.safetensors")
    assert cli(*words, tmp_path / "kept.safetensors", file_of("0-0")).code == 0
    assert "this one has 2" in cli(*words, *map(file_of, ["0-0", "0-1", "0-2"])).err
    (tmp_path / "text.wav").write_text("no audio")
    (tmp_path / "cut.wav").write_bytes(file_of("0-0").read_bytes()[:40_000])
    for bad in (["text.wav"], ["cut.wav"], ["absent.wav"], ["."], []):
        done = cli(*words, file_of("0-0"), *(tmp_path / name for name in bad))
        assert (done.code, done.out) == (2, ""), bad


def test_without_a_name_it_is_the_system_that_ship_chose(deployed_run, tmp_path):
    folder = shutil.copytree(deployed_run.path, tmp_path / "run")
    with pytest.raises(UserError, match=r"has 3 systems.*s-norm.*h-norm"):
        load_system(folder)
    edited(folder / "run.json", lambda info: info.update(ship={"system": f"{PLAIN}+s-norm"}))
    assert load_system(folder).name == f"{PLAIN}+s-norm"
    assert load_system(folder, PLAIN).name == PLAIN


def test_the_threshold_and_the_verdict_of_ship_go_with_its_system(small_study, tmp_path):
    dev = toys.write_corpus(tmp_path, range(200, 210), clips=4)
    study = small_study | {"dev": dev, "model": toys.spectrum, "far": 20, "backend": "plda"}
    run = ship(**study, max_miss=1)
    load_system(run, model=toys.spectrum).save(tmp_path / "system")
    system, chosen = load_system(tmp_path / "system", model=toys.spectrum), run.info["ship"]
    assert (system.name, system.threshold) == (chosen["system"], chosen["threshold"])
    assert "worst condition of the development speakers (10" in system.threshold_note
    assert chosen["verdict"] != "ships" and chosen["verdict"] in system.notes[0]


def test_a_threshold_that_the_user_gave_claims_no_rate(small_study):
    system = load_system(evaluate(**small_study, model="tdnn-small", threshold="0.25"))
    assert system.threshold == 0.25
    assert "given by the user" in system.threshold_note and "%" not in system.threshold_note


def test_what_cannot_be_deployed_is_refused_with_the_cause(deployed_run, small_study, monkeypatch):
    with pytest.raises(UserError, match="best case"):
        load_system(deployed_run, f"{PLAIN}+h-norm")
    with pytest.raises(UserError, match=r"no threshold .* 0\.1 % .* need 5,000"):
        load_system(evaluate(**small_study | {"far": [0.1, 20]}, model="tdnn-small"))
    with pytest.raises(UserError, match="closed-set classifier"):
        load_system(evaluate(**small_study | {"far": 40}, model="texture,descriptors=lbp"))
    with pytest.raises(UserError, match="earlier release"):
        load_system(STORED / "2/run", "model+plda")
    monkeypatch.chdir(STORED / "2/imported")
    with pytest.raises(UserError, match="computed elsewhere"):
        load_system(
            evaluate(data="test", model="embeddings:perturbed/x.npz", stress="noise:white@5")
        )


def test_weights_may_move_but_not_change(small_study, tmp_path):
    model = shutil.copytree(STORED / "2/model", tmp_path / "model")
    system = load_system(evaluate(**small_study, model=model))
    system.save(tmp_path / "system")
    moved = model.rename(tmp_path / "moved")
    with pytest.raises(UserError, match=r"does not exist.*`model`"):
        load_system(tmp_path / "system")
    load_system(tmp_path / "system", model=moved).save(tmp_path / "again")
    again = load_system(tmp_path / "again")
    assert again.verify(clip(1), clip(2)) == system.verify(clip(1), clip(2))
    weights = bytearray((moved / "model.safetensors").read_bytes())
    weights[-2] ^= 1
    (moved / "model.safetensors").write_bytes(weights)
    with pytest.raises(UserError, match="weights have another hash"):
        load_system(tmp_path / "again")


def test_code_runs_only_if_it_is_named_again(small_study, file_of, tmp_path):
    code, ran = tmp_path / "own.py", tmp_path / "ran"
    code.write_text(
        f"import numpy, toys\nopen({str(ran)!r}, 'w').close()\n"
        "def embed(samples): return toys.spectrum(samples)\n"
        "def delay(samples): return numpy.pad(samples, (160, 0))[:-160] * 0.9\n"
    )
    again = {"model": f"python:{code}:embed", "enhance": f"python:{code}:delay,mix=0.5"}
    run = evaluate(**small_study, **again)
    name = run.table("systems").system.iloc[-1]
    load_system(run, name, **again).save(tmp_path / "system")
    ran.unlink()
    for folder in (run, tmp_path / "system"):
        with pytest.raises(UserError, match="only if you name it yourself"):
            load_system(folder, name)
    assert not ran.exists()
    with pytest.raises(UserError, match="enhancer of this system is code"):
        load_system(tmp_path / "system", model=again["model"])
    with pytest.raises(UserError, match="other settings"):
        load_system(tmp_path / "system", **again | {"enhance": f"python:{code}:delay"})
    trial = run.scores(name, "clean").iloc[0]
    found = load_system(tmp_path / "system", **again).verify(*map(file_of, trial.iloc[:2]))
    assert found.score == pytest.approx(trial.score, abs=1e-4)
    code.write_text(code.read_text().replace("toys.spectrum", "toys.coarse"))
    with pytest.raises(UserError, match=r"not the .* that was evaluated"):
        load_system(tmp_path / "system", **again)


def test_a_function_that_scores_pairs_is_deployed_too(small_study, file_of, tmp_path):
    def closeness(enrolment, test):
        return -float(np.abs(toys.spectrum(enrolment) - toys.spectrum(test)).mean())

    run = evaluate(**small_study, model=closeness, enhance=np.tanh)
    trial = run.scores("closeness+tanh", "clean").iloc[0]
    again = {"model": closeness, "enhance": np.tanh}
    load_system(run, "closeness+tanh", **again).save(tmp_path)
    found = load_system(tmp_path, **again).verify(file_of(trial.enrol), file_of(trial.test))
    assert found.score == pytest.approx(trial.score, abs=1e-4)


def test_other_versions_and_another_fingerprint_are_said(saved, capsys):
    assert load_system(saved).notes == []

    def age(content):
        content["system"]["versions"] |= {"soxr": "0.1", "pyroomacoustics": "0.1"}
        content["system"]["model"]["fingerprint"] = "0" * 32

    edited(saved / "system.json", age)
    versions, fingerprint = load_system(saved).notes
    assert "soxr" in versions and "(then 0.1)" in versions and "pyroom" not in versions
    assert "fingerprint of 'tdnn-small' differs" in fingerprint
    assert versions in capsys.readouterr().err


def test_a_saved_folder_is_checked_and_never_overwritten(deployed_run, system, saved):
    system.save(saved)
    for taken in (saved, deployed_run.path):
        with pytest.raises(UserError, match="never overwritten"):
            load_system(deployed_run, PLAIN).save(taken)
    assert [path.name for path in saved.parent.iterdir()] == ["system"]
    with pytest.raises(UserError, match="holds the system"):
        load_system(saved, PLAIN)
    shutil.copy(saved / "backend.safetensors", saved / "norm.safetensors")
    with pytest.raises(UserError, match="not the file that was saved"):
        load_system(saved)
    edited(saved / "system.json", lambda content: content.update(format=99))
    with pytest.raises(UserError, match="Upgrade"):
        load_system(saved)


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/system")), ids=lambda p: p.parent.name)
def test_a_stored_system_and_its_enrolment_give_the_stored_scores(folder):
    """The scores are those of the run that it was saved from, on the voices of `toys`."""
    system = load_system(folder)
    kept = system.load_enrolment(folder / "enrolment.safetensors")
    trials = toys.read_rows(folder / "scores.csv")[1:]
    assert len(trials) > 3
    for enrol, test, score in trials:
        enrol, test = (clip(*map(int, name.split("-"))) for name in (enrol, test))
        for enrolment in (kept, enrol):
            assert system.verify(enrolment, test).score == pytest.approx(float(score), abs=0.01)
