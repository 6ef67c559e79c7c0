"""Trial lists, score files and embeddings in the forms of the field's evaluations and toolkits."""

import numpy as np
import pytest
from toys import saved

from robustbench_spk import UserError, score
from robustbench_spk.commands.score import score_file
from robustbench_spk.data.embedding_files import read_embeddings
from robustbench_spk.data.manifest import read_manifest
from robustbench_spk.data.trial_lists import read_enrolment_map, read_trial_list, tied

# Six speakers with two test clips each. One target of 12 scores under 5 non-targets of 60.
TRIALS = [(e, t, take) for e in range(6) for t in range(6) for take in range(2)]


def load_trials(path, corpus, enrolment_map=None):
    return tied(path, read_trial_list(path), corpus, enrolment_map)[0]


def value(e, t, take):
    if e == t:
        return 0.3 if (e, take) == (0, 0) else 0.9
    return 0.5 if (t, take) == (0, 0) else 0.1


def listing(pattern, head=""):
    return head + "".join(
        pattern.format(
            e=f"s{e}/e",
            t=f"s{t}/t{take}",
            flag=int(e == t),
            word="target" if e == t else "nontarget",
            score=value(e, t, take),
        )
        + "\n"
        for e, t, take in TRIALS
    )


def assert_right(found):
    assert found["eer_pct"] == pytest.approx(100 / 12)
    assert [found[key] for key in ("n_target", "n_nontarget", "n_speakers")] == [12, 60, 6]


@pytest.mark.parametrize(
    ("trials", "scores"),
    [
        (listing("{flag} {e}.wav {t}.wav"), listing("{e} {t} {flag} {score}")),
        (listing("{flag} {e} {t}") * 2, listing("{score} {e}.flac {t}.flac")),
        (listing("{e} {t} a {word}"), listing("{e} {t} a {score}")),
        (listing("{e} m {t} {word} N Y"), listing("m {e} {t} t {score}")),
        (
            listing("{e} {t} bonafide {word}") + "s0/e s0/x A01 spoof\n",
            listing("{e} {t} bonafide {word} {score}"),
        ),
    ],
    ids=["SpeechBrain", "repeated lines", "sides", "more columns", "SASV"],
)
def test_forms_of_trials_and_scores(tmp_path, trials, scores):
    assert_right(score(saved(tmp_path, trials, name="t"), saved(tmp_path, scores)))


@pytest.mark.parametrize(
    "text",
    [
        listing("{e},{t},{score},{flag}", "ref_file,com_file,sc,lab\n"),
        listing("{e} {t} {score} {word}"),
        listing("{flag} {e} {t} {score}"),
    ],
    ids=["header", "label last", "label first"],
)
def test_a_score_file_with_labels_is_its_own_trial_list(tmp_path, text):
    path = saved(tmp_path, text)
    assert_right(score(path, path))
    assert_right(score_file(None, path, 0.01))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (listing("{e} {t} {score} {flag}").replace("0.3", "nan"), "Line 1 "),
        (listing("{e} {t} {score} {score}1 {flag}"), "several columns could be the score"),
        (listing("{e},{t},{score}").replace(".", ","), "several columns could be the score"),
        (listing("{e} {t} {score}"), "add --trials"),
    ],
    ids=["a damaged score", "two scores", "a decimal comma", "no labels"],
)
def test_no_other_column_is_taken_for_the_score(tmp_path, text, message):
    with pytest.raises(UserError) as refusal:
        score_file(None, saved(tmp_path, text), 0.01)
    assert message in refusal.value.message


def test_speakers_behind_opaque_names(tmp_path, cli):
    # Each clip is in two trials, so that no trial links most clips of one speaker.
    lines = [(2 * n, 2 * n + 1, 1, 0.8 - n % 9 / 10) for n in range(24)]
    lines += [(2 * n, (2 * n + 3) % 48, 0, n % 7 / 10) for n in range(24)]
    path = saved(tmp_path, "".join(f"c{a}.wav c{b}.wav {s:.1f} {k}\n" for a, b, k, s in lines))
    assert cli("score", "--scores", path).out.endswith("95 %, over groups of linked clips.\n")
    rows = "".join(f"c{clip}.wav,s{clip // 2 % 6}\n" for clip in range(48))
    manifest = saved(tmp_path, "path,speaker\n" + rows, name="m.csv")
    assert cli("score", "--scores", path, "--data", manifest).out.endswith("over 6 speakers.\n")


def test_speakers_inside_names(tmp_path):
    lines = [
        f"id{e}-enroll test/id{t}-vlog-{n}.wav {value(e, t, n)} {int(e == t)}" for e, t, n in TRIALS
    ]
    lines += [f"id0-enroll test/id9-vlog-{n}.wav 0.1 0" for n in range(20)]
    assert score_file(None, saved(tmp_path, "\n".join(lines)), 0.01)["n_speakers"] == 7


def test_the_sides_of_calls(tmp_path):
    rows = "path,speaker,audio_channel\ne.sph,x,a\ne.sph,y,b\nt.sph,y,a\nt.sph,x,b\n"
    corpus = read_manifest(saved(tmp_path, rows, name="m.csv"))
    key = "modelid segmentid side targettype\n1 t b target\n1 t a nontarget\n2 t a target\n"
    members = saved(tmp_path, "Models\nmodelid\tsegmentid\tside\n1\te\ta\n2\te\tb\n", name="enrol")
    trials = load_trials(saved(tmp_path, key), corpus, members)
    assert trials.enrol_clips == [(0,), (1,)]
    assert trials.test_clips[trials.test].tolist() == [3, 2, 2]


def test_a_trial_under_two_names_counts_once(tmp_path):
    corpus = read_manifest(saved(tmp_path, "path,speaker\na.wav,x\nb.wav,x\nc.wav,y\n", name="m"))
    trials = load_trials(saved(tmp_path, "1 a b\n0 a c\n1 a.wav b.wav\n"), corpus)
    assert trials.target.tolist() == [True, False]


@pytest.mark.parametrize("text", [True, False])
def test_kaldi_archives_of_one_row_matrices(tmp_path, text):
    kaldiio = pytest.importorskip("kaldiio")
    written = {"a": np.array([[1.5, 2]], "f4"), "b": np.array([[3, -4.25]], "f4")}
    kaldiio.save_ark(str(tmp_path / "x.1"), written, scp=str(tmp_path / "index"), text=text)
    for name in ("x.1", "index"):
        found = read_embeddings(tmp_path / name)
        assert {k: v.ravel().tolist() for k, v in found.items()} == {"a": [1.5, 2], "b": [3, -4.25]}


def test_clips_that_are_named_like_columns(tmp_path):
    members = read_enrolment_map(saved(tmp_path, "spk1 utt1 utt2\nspk2 utt3 utt4\n"))
    assert members == {"spk1": ["utt1", "utt2"], "spk2": ["utt3", "utt4"]}
    with pytest.raises(UserError, match="Line 1 "):
        read_trial_list(
            saved(tmp_path, "utt1 utt2 target\nutt1 utt3 nontarget\nutt3 utt4 target\n")
        )


@pytest.mark.parametrize(
    "pattern",
    [
        "{e}*{t} {score} {flag}",
        "{flag},{e}.wav|{t}.wav,{score}",
        "{e}*{t} {flag} {score}",
        "{e}__{t}\t{word}\t{score}",
        "{e} {t} {score} {word} 21.5 19.25 0.21 0.19",
        "{e} {t} {score} {flag} 21.5 19.25",
    ],
)
def test_joined_names_and_measures_after_the_label(tmp_path, pattern):
    path = saved(tmp_path, listing(pattern))
    assert_right(score(None, path))
    assert_right(score(saved(tmp_path, listing("{e} {t} {word}"), name="t"), path))


@pytest.mark.parametrize("joiner", ["*", "_", "-", ":", ","])
def test_any_joiner_is_matched_to_a_trial_list(tmp_path, joiner):
    lines = listing(f"{{e}}.wav{joiner}{{t}}.wav {{score}}").splitlines(keepends=True)
    scores = saved(tmp_path, "".join(reversed(lines)))
    assert_right(score(saved(tmp_path, listing("{e}*{t} {flag}"), name="t"), scores))


@pytest.mark.parametrize(
    "text",
    [
        listing("bonafide {word} {score}") + "A07 spoof 0.95\n",
        listing("{e} bonafide {word} {score}"),
        listing("{score} {word}"),
        listing("{flag} {score}"),
        listing("{score} {flag}").replace(".", ","),
        listing("{flag}, {score}"),
        listing("{score},{flag}", "score,target\n"),
        listing("{t} {score} {flag}"),
        listing("{flag} {t} {score}"),
        listing("{score},{flag}.0"),
        listing("{score},{flag},ok", "score,label,note\n"),
        listing("{flag},{score},1", "label,score,prediction\n"),
    ],
)
def test_scores_without_names(tmp_path, text):
    found = score(None, saved(tmp_path, text))
    assert found["eer_pct"] == pytest.approx(100 / 12)
    keys = ("n_target", "n_nontarget", "n_speakers", "interval_over")
    assert [found[key] for key in keys] == [12, 60, None, "trials"]
    assert found["eer_low_pct"] < found["eer_pct"] < found["eer_high_pct"]


def test_intervals_over_trials_have_the_width_that_theory_gives(tmp_path):
    size, rng = 3000, np.random.default_rng(0)
    lines = [f"{x:.5f} {flag}\n" for flag in (0, 1) for x in rng.normal(2 * flag, 1, size)]
    found = score(None, saved(tmp_path, "".join(lines)))
    # At equal densities the EER is the mean of two independent binomial rates.
    rate = 0.158655
    expected = 100 * 2 * 1.96 * np.sqrt(rate * (1 - rate) / (2 * size))
    assert found["eer_high_pct"] - found["eer_low_pct"] == pytest.approx(expected, rel=0.2)
    assert score(None, saved(tmp_path, "".join(rng.permutation(lines)))) == found


@pytest.mark.parametrize("mark", ".,")
def test_bare_scores_follow_the_lines_of_the_trial_list(tmp_path, mark):
    trials = saved(tmp_path, "s0/e s0/x spoof\n" + listing("{e} {t} {word}") * 2, name="t")
    text = ("0.7\n" + listing("{score}") * 2).replace(".", mark)
    assert_right(score(trials, saved(tmp_path, text)))


@pytest.mark.parametrize(
    ("trials", "scores", "message"),
    [
        (listing("{e} {t} {word}"), listing("{score}") + "0.5\n", "73 scores for 72 labels"),
        (listing("{e} {t} {word}"), listing("{t} {score}"), "does not name two clips"),
        (listing("{word}"), listing("{e} {t} {score}"), "does not name two clips"),
        (listing("{e} {t} {word}"), "0.5 0\n" * 60 + "0.9 1\n" * 12, "not in the order"),
        (None, listing("{score},{flag}", "score,prediction\n"), "names no column 'label'"),
        (None, "0,25\n1,75\n0,5\n1,5\n", "could be the label"),
        (None, listing("{score} {flag}").replace("0.3", "nan"), "Line 1 "),
        (None, listing("{score} {flag}").replace("0.5", "#DIV/0!"), "Line 13 "),
        (None, listing("{e}*{t} {score} {flag}") + "s0/e 0.5 1\n", "Line 73 "),
        (
            None,
            listing("{e},{t},{score},{flag}", "a,b,score,label\n").replace("0.3", ""),
            "Line 2 ",
        ),
    ],
    ids=range(10),
)
def test_what_cannot_be_matched_without_names(tmp_path, trials, scores, message):
    with pytest.raises(UserError, match=message):
        score(trials and saved(tmp_path, trials, name="t"), saved(tmp_path, scores))
