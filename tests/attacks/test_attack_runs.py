import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
import toys

from robustbench_spk import Study, UserError, compare, degrade, evaluate, write_perturbed
from robustbench_spk.attacks import methods
from robustbench_spk.attacks.planning import AttackPlan
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.perturb.base import Audio
from robustbench_spk.study.resolve import make_plan

LADDER = (50, 40, 20)
SHARED = {"attack_trials": 24, "far": 5, "max_trials": 600}


class Floored(torch.nn.Module):
    """Band levels down to 30 dB under their mean, so that 16-bit rounding does not move them."""

    def forward(self, waveforms):
        frames = waveforms.unfold(1, 64, 64) * torch.hann_window(64)
        powers = torch.view_as_real(torch.fft.rfft(frames)).square().sum(3).mean(1)[:, 1:25]
        levels = (powers + 1e-3 * powers.mean(1, keepdim=True)).log()
        return levels - levels.mean(1, keepdim=True)


def without_gradient(samples):
    return Floored()(torch.from_numpy(samples)[None])[0].numpy() + 0.01


def muffle(samples, rate):
    return np.convolve(samples, np.ones(2) / 2, "same")


@pytest.fixture(scope="module")
def run(corpus, training):
    levels = ",".join(map(str, LADDER))
    stress = ["noise:white@20", f"attack:pgd@{levels},steps=3", f"attack:fgsm@{levels}"]
    return evaluate(
        data=corpus,
        train=training,
        model={"m": Floored()},
        backend=["cosine", "plda"],
        stress=stress,
        **SHARED,
    )


def test_the_rates_are_those_of_the_stored_scores(run):
    for row in run.table("attacks").itertuples():
        scores = run.scores(row.system, row.condition)
        accepted = scores.score >= row.threshold
        assert (row.n_target, row.n_nontarget) == (12, 12) == tuple(scores.target.value_counts())
        assert row.impostor_success_pct == pytest.approx(100 * accepted[~scores.target].mean())
        assert row.evasion_success_pct == pytest.approx(100 * (~accepted[scores.target]).mean())
        clean = run.scores(row.system, "clean").merge(scores[["enrol", "test"]])
        missed = (clean.score < row.threshold)[clean.target].mean()
        assert row.unattacked_evasion_success_pct == pytest.approx(100 * missed)
    clean_points = run.table("operating_points").query("condition == 'clean'")
    assert set(run.table("attacks").threshold) == set(clean_points.threshold)


@pytest.mark.parametrize("system", ["m", "m+plda"])
@pytest.mark.parametrize("attack", ["pgd,steps=3", "fgsm"])
def test_no_trial_gets_safer_as_the_budget_grows(run, system, attack):
    tables = [run.scores(system, f"attack:{attack}@{level}") for level in LADDER]
    clean = run.scores(system, "clean").merge(tables[0][["enrol", "test"]])
    harm = np.array([np.where(t.target, -t.score, t.score) for t in (clean, *tables)])
    assert (np.diff(harm, axis=0) > -1e-3 * harm.std()).all()
    assert (harm[-1] > harm[0]).all()


def test_the_budget_holds_and_the_attack_beats_its_control(run):
    rows = run.table("attacks")
    assert (rows.reached_snr_db >= rows.snr_db - 1e-6).all()
    assert (rows.attacker == "white-box").all()
    strongest = rows.query("snr_db == 20 and condition.str.contains('pgd')")
    # Of 12 impostors only a few come near the threshold, and which do depends on the files' bytes.
    assert strongest.impostor_success_pct.sum() > strongest.control_impostor_success_pct.sum()
    assert (strongest.evasion_success_pct > strongest.control_evasion_success_pct).all()


def test_attacks_stay_out_of_the_ranking(run):
    board, metrics = run.table("leaderboard").set_index("system"), run.metrics.set_index("system")
    noisy = metrics.query("condition == 'noise:white@20'").eer_pct
    pd.testing.assert_series_equal(board.mean_eer_pct[noisy.index], noisy, check_names=False)
    verdicts = run.info["verdicts"]
    assert "attack" not in " ".join(verdicts["Overall"] + verdicts["Operating points"])
    assert "A failed attack proves nothing" in verdicts["Attacks"][-1]
    assert set(compare(run, run).verdict) == {"pass"}


def test_transfer_and_what_survives_are_labelled(corpus):
    run = evaluate(
        data=corpus,
        model={"source": Floored(), "other": without_gradient},
        enhance=muffle,
        stress=["attack:fgsm@40,source=source", "attack:fgsm,source=source@40+noise:white@0"],
        **SHARED,
    )
    rows = run.table("attacks").set_index(["system", "condition"])
    alone, chained = run.table("conditions").condition[1:]
    assert list(rows.xs(alone, level=1).attacker) == ["white-box"] * 2 + ["transfer"] * 2
    assert rows.unaware_of["source", alone] == ""
    assert rows.unaware_of["other+muffle", chained] == "white noise, 0 dB; muffle"
    assert "does not know of muffle" in " ".join(run.info["verdicts"]["Attacks"])
    assert not any("against" in sentence for sentence in run.info["verdicts"]["Attacks"])
    # The two compute nearly the same embedding, so the attack transfers. Loud noise drowns it.
    for system in ("source", "other"):
        attacked = run.scores(system, alone)
        clean = run.scores(system, "clean").merge(attacked[["enrol", "test"]])
        assert ((attacked.score > clean.score) != attacked.target).mean() > 0.9
    drowned = rows.loc["source", chained]
    assert drowned.evasion_success_pct == pytest.approx(drowned.control_evasion_success_pct, abs=9)


def attacked_files(corpus, spec, as_control=False, **settings):
    """Pairs of a clip's samples and its attacked samples, and the attacked files' rate."""
    plan = make_plan(Study(data=corpus, model=Floored(), stress=spec, **SHARED | settings))
    heard = []

    def listen(trials, data):
        """In place of scoring: it hears plain clips, attacked ones, and then the control."""
        files = [data.corpus.clips[clip].audio.path for clip in plan.test.trials.tested(trials)]
        heard.append(
            {
                trial: (soundfile.read(file, dtype="float32")[0], soundfile.info(file))
                for trial, file in zip(trials, files, strict=True)
            }
        )
        return np.zeros((1, len(trials))), {}

    with Evaluator.open(plan) as evaluator:
        evaluator.adversary.outcome(plan.systems[0], plan.attacks.conditions[0], listen)
    plain, made = heard[0], heard[1 + as_control]
    ((subtype, rate),) = {(info.subtype, info.samplerate) for _, info in made.values()}
    assert subtype == "PCM_16"
    return [[plain[trial][0], made[trial][0]] for trial in list(made)[:4]], rate


@pytest.mark.parametrize("as_control", [False, True])
def test_the_measured_snr_is_the_level(corpus, as_control):
    for clean, attacked in attacked_files(corpus, "attack:fgsm@60", as_control)[0]:
        noise_power = np.square(attacked - clean).mean()
        snr_db = 10 * np.log10(Audio.clean(clean).speech.power("active") / noise_power)
        assert snr_db == pytest.approx(60.05, abs=0.1)  # The clips' own rounding counts here too.


def test_workers_change_nothing(corpus):
    one, two = (attacked_files(corpus, "attack:pgd@60", workers=n)[0] for n in (1, 2))
    assert np.array_equal(one, two)


def test_a_narrow_band_clip_stays_narrow(tmp_path):
    manifest = toys.write_corpus(tmp_path, range(5), clips=3)
    for file in tmp_path.rglob("*.wav"):
        soundfile.write(file, soundfile.read(file)[0][::2], 8000)
    pairs, rate = attacked_files(manifest, "attack:fgsm@60")
    assert rate == 8000
    assert all(0 < np.abs(attacked - clean).max() < 1e-3 for clean, attacked in pairs)


@pytest.mark.parametrize("size", [0.1, 0.6, 1.6, 30.5])
def test_rounding_keeps_the_power(size):
    rng = np.random.default_rng(0)
    change = size * rng.choice([-1.0, 1.0], 10_000)
    rounded = methods.whole_steps(change, rng)
    assert 0.98 < np.square(rounded).mean() / size**2 <= 1
    assert np.abs(rounded - change).max() < 1


def test_the_sample_is_seeded_and_ignores_the_order_of_the_trials(corpus):
    test = make_plan(Study(data=corpus, model=toys.spectrum)).test
    data, trials = test.data, test.trials
    backwards = type(trials)(
        *(trials.enrol_names, trials.enrol_clips, trials.test_names, trials.test_clips),
        *(trials.enrol[::-1], trials.test[::-1], trials.target[::-1]),
    )
    chosen = AttackPlan([], [], data, trials, 40, seed=0).sample
    assert np.array_equal(chosen, AttackPlan([], [], data, backwards, 40, seed=0).sample[::-1])
    assert not np.array_equal(chosen, AttackPlan([], [], data, trials, 40, seed=1).sample)
    for kind in (trials.target, ~trials.target):
        assert len(set(trials.test[chosen & kind])) == (chosen & kind).sum() == 20


class Detached(toys.Spectrum):
    def forward(self, waveforms):
        return super().forward(waveforms.detach())


class Quantised(toys.Spectrum):
    def forward(self, waveforms):
        return super().forward(torch.round(waveforms * 1000))


@pytest.mark.parametrize(
    ("model", "stress", "message"),
    [
        (toys.spectrum, "attack:pgd", "No gradient passes through 'spectrum'"),
        (Detached(), "attack:pgd", "gives no gradient"),
        (Quantised(), "attack:pgd", "it is zero or NaN"),
        (Floored(), "noise:white@9+attack:pgd", "must be the first step"),
        (Floored(), "language:same+attack:pgd", "its own sample"),
        (Floored(), "attack:pgd@30..40", "fixed levels"),
        (Floored(), "attack:fgsm,steps=3", "one step"),
        (Floored(), "attack:pdg", "pgd"),
        (Floored(), "attack:pgd@40,epsilon=3", "epsilon"),
        (Floored(), "attack:pgd@40,source=python:evil.py:f", "may run code"),
        (Floored(), "attack:pgd@40,source=nothing", "The run has .*Floored"),
        (Floored(), "attack:pgd@40,source=", "names no model"),
    ],
)
def test_refusals(corpus, model, stress, message):
    with pytest.raises(UserError, match=message):
        evaluate(data=corpus, model=model, stress=stress)


class Rooted(Floored):
    """Without `floor`, the root of a silent sample makes the whole gradient NaN."""

    def __init__(self, floor):
        super().__init__()
        self.floor = floor

    def forward(self, waveforms):
        scaled = waveforms / waveforms.std()
        return super().forward((scaled.square() + self.floor).sqrt())


@pytest.mark.parametrize("floors", [(0, 1e-20), (1e-20, 0)])
def test_a_gradient_that_only_real_clips_spoil_stops_the_run(tmp_path, floors):
    manifest = toys.write_corpus(tmp_path, range(5), clips=2)
    for file in tmp_path.rglob("*.wav"):
        soundfile.write(file, np.pad(soundfile.read(file)[0], (800, 0)), toys.RATE)
    models = {f"floor {floor}": Rooted(floor) for floor in floors}
    with pytest.raises(UserError, match=r"'floor 0' gives no gradient .*on the clip"):
        evaluate(data=manifest, model=models, stress="attack:fgsm@60")


def test_an_attack_needs_a_run(corpus, tmp_path):
    with pytest.raises(UserError, match="condition of `run`"):
        degrade(toys.voice(0), toys.RATE, "attack:pgd@40")
    with pytest.raises(UserError, match="condition of `run`"):
        write_perturbed(corpus, tmp_path / "out", stress="attack:pgd@40")


def test_python_s_summary_and_figures_leave_attacks_out(run):
    assert list(run.summary().index) == ["clean audio", "white noise, 20 dB"]
    assert list(run.figure("differences").data[0].y) == list(run.summary().index)
    with pytest.raises(UserError, match="no sweeps to draw"):
        run.figure("curves")
