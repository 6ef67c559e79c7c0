"""What a paper takes from a run: a LaTeX table, figures as files, and the methods paragraph."""

import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import toys
from PIL import Image

import robustbench_spk as rb
from robustbench_spk.report.figure_files import _printed

NOISE, STUDY = (
    "noise:white@20",
    {"model": {"fine": toys.spectrum, "rough": lambda clip: clip[1000:1008]}},
)


def rows_of(table):
    """The body's rows, each as its cells."""
    body = table.split("\\midrule\n")[1].split("\\bottomrule")[0]
    return [line.split(" & ") for line in body.splitlines() if " & " in line]


def numbers(cell):
    return [float(number) for number in re.findall(r"\d+\.\d+", cell)]


@pytest.fixture(scope="module")
def run(corpus):
    """All clips of a speaker share a session, and the thresholds are for two rates."""
    frame = pd.read_csv(corpus)
    frame = frame.assign(path=[corpus.parent / path for path in frame.path], session=frame.speaker)
    return rb.evaluate(data=frame, **STUDY, stress="noise:white@60,20", far=[5, 10])


@pytest.mark.parametrize("side", ["test", "both"])
def test_a_table_holds_its_deployments_figures_and_marks_significant_bests(run, side):
    own, table = run if side == "test" else run.both_sides, run.latex(side=side)
    cells = own.metrics.set_index(["condition", "system"])
    duels = own.table("comparisons").set_index("condition")
    assert duels.significant.any()
    for (_, *row), duel in zip(rows_of(table), duels.itertuples(), strict=True):
        for cell, system, sign in zip(row, ("fine", "rough"), (1, -1), strict=True):
            stored = cells.loc[duel.Index, system][["eer_pct", "eer_low_pct", "eer_high_pct"]]
            assert numbers(cell) == pytest.approx(list(stored), abs=0.051)
            assert ("textbf" in cell) == (duel.significant and sign * duel.difference < 0)
    assert ("with clean enrolments" in table) == (side == "test")
    assert "lie within one recording session" in table


def test_lock_out_comes_with_its_rate_and_its_false_accepts(run):
    table = run.latex("lockout_pct", side="both", conditions=["clean", NOISE], intervals=False)
    stored = run.both_sides.metrics.query("condition == @NOISE")
    for row, name in zip(rows_of(table)[2:], ("lockout_pct", "intrusion_pct"), strict=True):
        assert numbers(" ".join(row[1:])) == pytest.approx(list(stored[name]), abs=0.051)
    assert "set for 5~\\% false accepts on clean audio, with the test speakers" in table


def test_a_system_that_lets_in_too_many_is_never_best_by_lock_out(corpus):
    run = rb.evaluate(data=corpus, **STUDY, stress="noise:white@40", far=5, threshold="rough=-1")
    table = run.latex("lockout_pct")
    assert run.metrics.query("system == 'rough'").lockout_pct.max() == 0
    assert "textbf" not in table and "too many impostors under some condition" in table


def test_tables_with_awkward_names_compile_and_fit(full_run, run, overflows):
    tables = [full_run.latex(), full_run.latex("lockout_pct", side="both"), run.latex("min_dcf")]
    tables.append(full_run.latex(conditions="clean"))
    assert overflows(tables) == []
    assert all(table.count("\\begin{table*}") == 1 for table in tables)
    assert "A best case is told" in tables[0] and "Trials failed" in tables[0]
    assert not any("textbf" in cell for row in rows_of(tables[0]) for cell in row[2::2])


def test_a_printed_curve_has_the_tables_numbers_in_the_pages_style(full_run):
    drawn = full_run.figure("curves", curve="noise:pink", side="both")
    (axes,) = _printed(drawn, 3.3).axes
    lines = [line for line in axes.lines if line.get_linestyle() != "None"]
    cells = full_run.both_sides.metrics.set_index(["system", "condition"]).eer_pct
    for line, trace, system in zip(
        lines, drawn.data, full_run.table("systems").system, strict=True
    ):
        stored = cells[system][["clean", "noise:pink@30", "noise:pink@10"]]
        assert list(np.delete(line.get_ydata(), 1)) == list(stored)
        assert (line.get_color(), line.is_dashed()) == (trace.line.color, "imap" in system)
    assert axes.xaxis_inverted() and axes.get_xticklabels()[0].get_text() == "clean"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", ["curves", "det", "differences", "tsne"])
def test_each_figure_is_saved_at_its_width(full_run, name, tmp_path):
    full_run.save_figure(name, tmp_path / "figure.png", width=3)
    assert Image.open(tmp_path / "figure.png").width == 900


def test_a_figure_of_lock_out_names_its_rate_and_side_but_has_no_caption(run, tmp_path, cli):
    file = tmp_path / "new" / "figure.svg"
    done = cli(
        "export", run.path, "curves", "--metric", "lockout_pct", "--side", "both", "--out", file
    )
    text = " ".join(ElementTree.parse(file).getroot().itertext())
    assert "threshold for 5 % false accepts" in text and "Enrolments degraded too" in text
    assert "Impostors let in" in text and "Tested on" not in text
    assert "set for 5 % false accepts" in done.out and "within one recording session" in done.out


def test_the_command_line_gives_what_python_gives(run, cli):
    assert cli("export", run.path, "table", "--side", "both").out == run.latex(side="both")
    assert cli("export", run.path, "methods").out == run.methods() + "\n"
    lines = cli("export", run.path, "--system", "fine", "--condition", NOISE, "--side", "both").out
    scores = [float(line.split()[2]) for line in lines.splitlines()]
    assert scores == list(run.both_sides.scores("fine", NOISE).score)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("tabel", "Did you mean 'table'"),
        ("table --system fien", "Did you mean 'fine'"),
        ("table --metric cllr", "no figures for 'cllr'"),
        ("table --side enrol", "`test` or `both`"),
        ("methods --width 3", "--width has no effect"),
        ("curves", "Add --out"),
        ("curves --out figure.jpg", "ends in .pdf"),
        ("curves --out figure.pdf --width 600", "in inches"),
        ("--condition clean", "takes --system once"),
    ],
)
def test_a_mistake_in_an_export_is_named(run, cli, words, message):
    done = cli("export", run.path, *words.split())
    assert done.code == 2 and message in done.err


def test_the_paragraph_is_for_a_papers_reader(full_run, run):
    text = full_run.methods()
    for part in (
        "maximum a posteriori estimate of the clean embedding (i-MAP)",
        "The white noise was synthesised",
        "The development set had 10 speakers",
        "in two deployments",
        "by 3-fold cross-validation",
        "on clean audio, with the development speakers",
    ):
        assert part in text
    assert str(full_run.path.parent) not in text and "see failures" not in text
    assert "give development speakers" in " ".join(run.info["caveats"])
    assert "give development" not in run.methods() and "one recording session" in run.methods()


def test_the_paragraph_says_how_each_threshold_was_set(corpus, development):
    run = rb.evaluate(
        data=corpus,
        **STUDY,
        stress="scene:call",
        side="both",
        field=development,
        far=10,
        threshold="fine=0.5",
        threshold_on="worst",
        max_trials=300,
        max_clips=60,
    )
    text = run.methods()
    assert "test data is a sample: 60 of 72 clips" in text
    assert "The threshold of fine was fixed beforehand at 0.5." in text
    assert "The threshold of rough was set for at most 10 % false accepts under each" in text
    assert (
        "it is a simulation, checked against" in text and "recordings from the deployment" in text
    )
    assert "applied to both sides" in text and "two deployments" not in text
    with pytest.raises(rb.UserError, match="only the side 'both'"):
        run.latex(side="test")


def test_a_ship_run_is_described_and_gives_its_embeddings(training):
    run = rb.ship(
        data=training,
        model=toys.spectrum,
        stress="noise:white@40",
        denoise=np.tanh,
        far=10,
        max_miss=50,
    )
    text = run.methods()
    assert "at most 10 % false accepts and 50 % misses" in text
    assert "15 speakers outside the test (the other half" in text
    assert "set with a margin for at most 10~\\%" in run.latex("lockout_pct")
    assert len(run.embeddings("spectrum")) == run.info["data"]["clips"]


@pytest.mark.parametrize(
    ("side", "words"), [("test", "clean enrolments"), ("both", "enrolments degraded too")]
)
def test_the_page_saves_the_table_that_python_gives(reader, run, side, words):
    page = reader.open(run.path, view="methods").page
    for metric, label in (("eer_pct", "EER"), ("lockout_pct", "Lock-out")):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Save {label}, {words} as LaTeX").click()
        assert download.value.path().read_text("utf-8") == run.latex(metric, side=side)


def test_what_the_page_saves_of_lock_out_names_its_rate(reader, run):
    title = "Lock-out at a fixed threshold"
    text = reader.open(run.path, view="overview").save(title, "Markdown")[1].decode()
    assert "set for 5 % false accepts" in text and "within one recording session" in text
    assert reader.csv(title)[0]["Lock-out at"] == "threshold for 5 % false accepts"
    picture = reader.open(run.path, view="curves", metric="lockout_pct").save("White noise", "SVG")
    assert "set for 5 % false accepts" in " ".join(ElementTree.fromstring(picture[1]).itertext())
    reader.open(run.path, view="threshold")
    other = reader.save("Operating point for 10 % false accepts", "Markdown")[1].decode()
    assert "5 % false accepts" not in other


def test_the_page_keeps_a_short_table_in_one_piece_and_its_words_whole(reader, run, overflows):
    table = reader.open(run.path, view="overview").save("Leaderboard", "LaTeX")[1].decode()
    assert table.count("\\begin{table*}") == 1 and overflows([table]) == []
    write = """async word => (await import('js/latex.js')).asLatex({
        columns: [{label: 'Condition', text: row => row}], rows: [word],
        heading: '', footnote: '', names: 1})"""
    assert "room reverberation, 0.5 s" in reader.page.evaluate(write, "room reverberation, 0.5 s")


def test_curves_name_the_conditions_that_they_leave_out(run, corpus):
    stress = ["noise:white@60,20", "clipping:hard@50"]
    mixed = rb.evaluate(data=corpus, model=toys.spectrum, stress=stress, side="test")
    single = mixed.table("conditions").set_index("condition").label["clipping:hard@50"]
    layout = mixed.figure("curves").layout
    assert layout.title.text == f"Not shown, for lying on no curve: {single}."
    assert layout.title.text in layout.meta["caption"]
    assert "Not shown" not in run.figure("curves").layout.meta["caption"]


@pytest.mark.parametrize("listed", [True, False], ids=["reworded", "of an earlier release"])
def test_captions_and_the_paragraph_take_their_caveats_by_kind(run, tmp_path, listed):
    copy, text = shutil.copytree(run.path, tmp_path / "run"), (run.path / "run.json").read_text()
    words = "share a recording" if listed else "lie within one recording session"
    info = json.loads(text.replace("lie within one recording session", words))
    kept = {key: value for key, value in info.items() if listed or not key.endswith("_caveats")}
    (copy / "run.json").write_text(json.dumps(kept))
    opened = rb.load_run(copy)
    for text in (opened.latex(), opened.methods(), opened.figure("det").layout.meta["caption"]):
        assert words in text and "give development speakers" not in text
