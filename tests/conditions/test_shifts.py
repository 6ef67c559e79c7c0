"""Selections of trials, groups, identification and scenarios."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import toys
from references import sklearn_figures
from sklearn.metrics import confusion_matrix, f1_score, top_k_accuracy_score

from robustbench_spk import UserError, evaluate
from robustbench_spk.analysis import identification
from robustbench_spk.analysis.identification import Population, Ranking
from robustbench_spk.conditions import protocols
from robustbench_spk.conditions.scenarios import ScenarioBuilder
from robustbench_spk.core.records import AudioRef, Clip, Corpus

SCENARIOS = [
    "speakers@50",
    "files@50",
    "length@50",
    "drop-language:fr@100",
    "add-speakers@1",
    "add-speakers:fr@6",
]


@pytest.fixture(scope="module")
def run(corpus):
    stress = ["language:cross", "language:cross-all", "language:unseen", "impostors:nearest@1"]
    stress += ["impostors:same-language+noise:white@20"]
    return evaluate(
        data=corpus,
        model={"m": toys.coarse},
        stress=stress,
        training_languages="en",
        identify="3-fold",
        scenario=SCENARIOS,
    )


def trials_of(run, condition):
    table = run.scores("m", condition)
    for side in ("enrol", "test"):
        table[[f"{side}_speaker", f"{side}_take"]] = (
            table[side].str.split("-", expand=True).astype(int)
        )
    return table.assign(same=table.enrol_take % 2 == table.test_take % 2)


def test_a_language_shift_changes_the_targets_only(run):
    same, cross = trials_of(run, "language:same"), trials_of(run, "language:cross")
    assert same.same.all()
    assert (cross.same == ~cross.target).all()
    assert list(cross.score[~cross.target]) == list(same.score[~same.target])
    assert same.target.sum() + cross.target.sum() == trials_of(run, "clean").target.sum()
    assert not trials_of(run, "language:cross-all").same.any()
    assert set(trials_of(run, "language:unseen").test_take % 2) == {1}


def test_hard_impostors(run):
    everyone, nearest = (
        trials_of(run, name).query("~target") for name in ("clean", "impostors:nearest@1")
    )
    means = everyone.groupby(["enrol_speaker", "test_speaker"]).score.mean()
    assert set(zip(nearest.enrol_speaker, nearest.test_speaker, strict=True)) == set(
        means.groupby(level=0).idxmax()
    )
    assert trials_of(run, "impostors:same-language+noise:white@20").query("~target").same.all()


def test_cells_equal_their_trials(run):
    trials = trials_of(run, "clean")
    cells = [
        (
            run.table("groups").query("condition == 'clean' and group == 'm'"),
            trials.enrol_speaker % 2 == 1,
        ),
        (
            run.table("languages").query("enrol_language == 'fr' and test_language == 'en'"),
            (trials.enrol_take % 2 == 1) & (trials.test_take % 2 == 0),
        ),
    ]
    for table, chosen in cells:
        assert table.eer_pct.item() == pytest.approx(
            100 * sklearn_figures(trials.score[chosen], trials.target[chosen])[0]
        )
    row = run.table("speakers").query("condition == 'clean' and speaker == 's003'").iloc[0]
    own = trials[trials.target & (trials.test_speaker == 3)]
    assert (row.n_target, row.misses) == (len(own), (own.score < run.metrics.threshold[0]).sum())


def test_small_cells_have_counts_only_and_unsupported_shifts_are_refused(tmp_path):
    manifest = toys.write_corpus(tmp_path, range(4))
    groups = evaluate(data=manifest, model=toys.coarse).table("groups")
    assert groups.eer_pct.isna().all()
    assert (groups.n_target > 0).all()
    with pytest.raises(UserError, match=r"cannot support .* 4 speakers"):
        evaluate(data=manifest, model=toys.coarse, stress="language:cross")


def paper_corpus(speakers=10, files=10, segments=1):
    clips = [
        Clip(
            f"{s}-{f}-{g}",
            AudioRef(Path(f"{s}-{f}"), g),
            f"s{s}",
            {"language": ["en", "fr"][f % 2]},
        )
        for s in range(speakers)
        for f in range(files)
        for g in range(segments)
    ]
    return Corpus("paper", tuple(clips)), [clip.id for clip in clips]


@pytest.mark.parametrize("split", ["0.7", "5-fold"])
def test_splits_are_by_file_and_per_speaker(split):
    corpus, digests = paper_corpus(segments=2)
    folds = protocols.split_files(corpus, digests, split, 0)
    for fold in folds:
        assert {len(clips) for clips in fold.enrolment.values()} == {14 if split == "0.7" else 16}
        enrolled = {corpus.clips[c].audio.path for clips in fold.enrolment.values() for c in clips}
        assert not enrolled & {corpus.clips[clip].audio.path for clip in fold.tests}
    tested = Counter(clip for fold in folds for clip in fold.tests)
    assert (len(tested), set(tested.values())) == (60 if split == "0.7" else 200, {1})


def test_rankings_equal_scikit_learn():
    corpus, digests = paper_corpus()
    trials = protocols.split_files(corpus, digests, "0.3", 0)[0].complete_trials(corpus)
    scores = np.random.default_rng(0).normal(1.5 * trials.target)
    matrix, truth = scores.reshape(-1, 10), corpus.speaker_index[trials.test_clips]
    ranking = Ranking.of(scores, [trials], corpus)
    row = identification.closed_set(ranking, Population(10))
    for k in (1, 3, 5):
        assert row[f"top{k}_pct"] == pytest.approx(100 * top_k_accuracy_score(truth, matrix, k=k))
    assert row["macro_f1"] == pytest.approx(f1_score(truth, matrix.argmax(axis=1), average="macro"))
    expected = confusion_matrix(truth, matrix.argmax(axis=1))
    cells = identification.confusion(ranking, corpus.speakers)
    assert {(int(c["speaker"][1]), int(c["named"][1])): c["n"] for c in cells} == {
        k: n for k, n in np.ndenumerate(expected) if n
    }
    for useless in (np.zeros(len(scores)), np.full(len(scores), -np.inf)):
        assert (
            identification.closed_set(Ranking.of(useless, [trials], corpus), Population(10))[
                "top5_pct"
            ]
            == 0
        )


def test_open_set_rates():
    corpus, digests = paper_corpus()
    (trials,) = protocols.open_set(
        corpus, protocols.split_files(corpus, digests, "0.5", 0), 0.2, 0
    ).folds
    assert len(trials.enrol_names) == 8
    scores = trials.target.astype(float)
    scores[np.flatnonzero(trials.target)[:4]] = -1  # A tenth of the enrolled speakers' clips.
    row = identification.open_set(Ranking.of(scores, [trials], corpus), Population(10))
    assert (
        row["n_impostors"],
        row["open_set_eer_pct"],
        row["identified_at_10_pct"],
    ) == pytest.approx((2, 10, 90))


def test_decision_rules():
    corpus, _ = paper_corpus(speakers=2, files=5)
    trials = protocols.Fold({"s0": [0], "s1": [5]}, [1, 2, 3, 4]).complete_trials(corpus)
    shares = {"vote": [1, 0.65, 0.8, 0.2], "mean": [0.995, 0.9, 0.4, 0.1]}  # Of the true speaker.
    rules = {
        rule: Ranking.of(np.c_[own, 1 - np.array(own)].ravel(), [trials], corpus)
        for rule, own in shares.items()
    }
    rows = {
        (r["rule"], r["ranking"]): [r[f"{k}_pct"] for k in ("correct", "wrong", "inconclusive")]
        for r in identification.decisions(rules, Population(2))
    }
    assert len(rows) == 10
    assert rows["vote", "top-1"] == [75, 25, 0]
    assert rows["vote", "top-1 above 65%"] == [25, 25, 50]
    assert rows["mean", "top-1 above 65%"] == [50, 25, 25]
    assert rows["mean", "top-1 above 99%"] == [25, 0, 75]


def test_scenarios_change_what_they_say():
    corpus, digests = paper_corpus()
    folds = protocols.split_files(corpus, digests, "0.8", 0)
    builder = ScenarioBuilder(
        corpus, folds, protocols.identification(corpus, folds), 0, chain_builder=None
    )

    def languages(spec):
        enrolments = builder.build(spec)[0].protocol.trials.enrol_clips
        return Counter(
            "".join(sorted(corpus.clips[c].label("language")[0] for c in clips))
            for clips in enrolments
        )

    assert languages("speakers@60") == {"eeeeffff": 6}
    assert languages("files@50") == {"eeff": 10}
    assert languages("clips@2") == {"ef": 10}
    assert languages("drop-language:fr@50") == {"eeee": 5, "eeeeffff": 5}
    assert languages("add-speakers:fr@1") == {"eeee": 10}
    earlier, added = builder.build("add-speakers@1")
    assert (len(earlier.reference.trials.enrol_names), len(earlier.focus), len(added.focus)) == (
        9,
        90,
        10,
    )
    with pytest.raises(UserError, match="No speaker"):
        builder.build("drop-language:pt")


def test_scenarios_are_set_against_their_reference(run):
    table = run.table("scenarios").query("condition == 'clean'").set_index(["scenario", "tested"])
    full = run.table("identification").top1_pct[0]
    assert table.reference_top1_pct["files@50", "all clips"] == pytest.approx(full)
    assert table.change_pct["speakers@50", "all clips"] > 0
    assert table.change_pct["add-speakers@1", "earlier speakers"] <= 0
    lone = table.loc["add-speakers@1", "added speakers"]
    assert (lone.n_tests, np.isnan(lone.top1_pct)) == (6, True)
    assert table.n_tests["drop-language:fr@100", "their clips in fr"] == 36
