"""The page's switch between the deployments, and field recordings beside the simulated ones."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
import toys

from robustbench_spk import evaluate, write_report
from robustbench_spk.analysis.verdicts import Judge
from robustbench_spk.report.merging import merged
from robustbench_spk.report.page import write_page
from robustbench_spk.report.payload import payload

WORDS = {"test": "when enrolments are clean", "both": "when enrolments are degraded too"}
CELLS, LOCKOUT = "Every system under every condition", "Lock-out at a fixed threshold"


def column(rows, name):
    return pytest.approx([float(row[name]) for row in rows], abs=1e-3)


def folders(run):
    return {"test": run, "both": run.both_sides}


@pytest.fixture(scope="module")
def called(corpus, tmp_path_factory):
    """A scene and two noises, unlabelled field recordings, and a threshold that is given."""
    folder = tmp_path_factory.mktemp("calls")
    for speaker in range(300, 340):
        samples = toys.voice(speaker)
        hiss = np.random.default_rng(speaker).normal(0, samples.std() / 2, len(samples))
        soundfile.write(folder / f"{speaker}.wav", samples + hiss, toys.RATE, subtype="FLOAT")
    return evaluate(
        data=corpus,
        model={"m": toys.spectrum},
        stress=["scene:call", "noise:white@30,5"],
        field=folder,
        threshold="0.99",
        far=5,
    )


def test_the_switch_shows_the_other_folder_s_figures_and_stays_in_the_link(reader, full_run):
    page, system = reader.open(full_run.path).page, full_run.metrics.system[0]
    label = full_run.table("systems").label[0]
    assert not np.allclose(full_run.metrics.eer_pct, full_run.both_sides.metrics.eer_pct)
    for side, button in (("both", "Degraded too"), ("test", "Clean")):
        page.get_by_role("button", name=button, exact=True).click()
        reader.settle().page.click("#tab-overview")
        own = folders(full_run)[side].metrics.query("system == @system")
        rows = reader.csv(CELLS)
        assert {row["Deployment"] for row in rows} == {WORDS[side]}
        assert list(own.eer_pct) == column(rows, f"{label}: EER (%)")
        page.click("#tab-threshold")
        reader.settle().page.select_option("#choose-system", system)
        rows = reader.csv("Errors at this threshold")
        assert list(own.intrusion_pct) == column(rows, "Impostors let in (%)")
        assert f"side={side}" in page.url


def test_every_card_says_which_deployment_it_shows(reader, full_run):
    subjects = (
        "cards => cards.map(card => [card.ariaLabel, card.querySelector('header').innerText])"
    )
    for view in reader.open(full_run.path, side="both").tour():
        unchanged = "The switch does not change this view" in reader.page.inner_text("main")
        assert unchanged == (view in ("embeddings", "identification", "listen", "methods"))
        if unchanged and view != "identification":
            continue
        words = WORDS["test" if unchanged else "both"]
        for title, header in reader.page.locator("main .card").evaluate_all(subjects):
            if title not in ("Answer", "Further findings"):
                assert ("both deployments" if title == LOCKOUT else words) in header, title
    reader.open(full_run.path, view="curves", side="both", metric="top1_pct")
    assert "tested only with clean enrolments" in reader.page.inner_text("main")


def test_saved_files_name_their_deployment(reader, full_run):
    reader.open(full_run.path, view="curves", side="both")
    name, picture = reader.save("Pink noise", "SVG")
    assert "degraded-too" in name
    assert WORDS["both"] in " ".join(" ".join(ElementTree.fromstring(picture).itertext()).split())
    for kind in ("Markdown", "LaTeX"):
        assert "degraded too" in reader.save("Breaking points", kind)[1].decode()


def test_the_overview_has_both_errors_of_both_deployments(reader, full_run):
    rows, order = reader.open(full_run.path).csv(LOCKOUT), full_run.table("leaderboard").system
    for side, own in folders(full_run).items():
        worst = own.metrics.groupby("system")[["lockout_pct", "intrusion_pct"]].max().loc[order]
        for error, name in (("Turned away", "lockout_pct"), ("Impostors let in", "intrusion_pct")):
            assert list(worst[name]) == column(rows, f"{error} at worst, {WORDS[side]} (%)")


def test_what_both_deployments_share_is_shipped_once(full_run):
    _, second = json.loads(json.dumps(payload(merged([full_run]))))["deployments"]
    assert set(second["tables"]["threshold_stops"].values()) == {None}
    assert second["tables"]["metrics"]["condition"] is None
    assert second["tables"]["metrics"]["eer_pct"]


def test_a_run_with_one_deployment_says_that_the_other_was_not_tested(reader, corpus, tmp_path):
    run = evaluate(data=corpus, model=toys.coarse, stress="noise:white@5", side="both")
    write_report([Path(__file__).parents[1] / "stored" / "2" / "run"], tmp_path / "old.html")
    for file, side, other in (
        (run.path, "both", "clean"),
        (tmp_path / "old.html", "test", "degraded"),
    ):
        page = reader.open(file, side="both").page
        assert page.inner_text("#deployment").startswith(f"Not tested with {other} enrolments")
        assert WORDS[side] in reader.card("Leaderboard").inner_text()


def test_a_system_that_lacks_degraded_enrolments_is_named(reader, full_run, tmp_path):
    """As with imported results."""
    results, lacking = merged([full_run]), full_run.metrics.system.iloc[-1]
    both = results.both_sides

    def without(frames):
        return {
            t: f[(f.filter(["system", "other"]) != lacking).all(axis=1)] for t, f in frames.items()
        }

    cells = {place: cell for place, cell in both.cells.items() if place[0] != lacking}
    measured, verdicts = without(both.measured), without(both.verdicts)
    judge = Judge(measured, cells, both.criteria, [])
    both = replace(both, measured=measured, verdicts=verdicts, judge=judge)
    write_page(replace(results, both_sides=both), tmp_path / "page.html")
    page = reader.open(tmp_path / "page.html", side="both").page
    assert re.search(f"Not tested {WORDS['both']}.*i-MAP", page.inner_text("main > .notice"))
    assert len(reader.rows("Leaderboard")) == 3
    found = [row[f"Impostors let in at worst, {WORDS['both']} (%)"] for row in reader.rows(LOCKOUT)]
    assert (len(found), found.count("not tested")) == (4, 1)


def test_the_field_stands_beside_the_conditions_as_an_upper_bound(reader, called):
    (field,), title = (
        called.table("field").itertuples(),
        "The field beside the simulated conditions",
    )
    (row,) = reader.open(called.path).csv(LOCKOUT)
    assert [field.false_accept_pct] == column(
        [row], "Impostors let in, field recordings, upper bound (%)"
    )
    drawn = reader.open(called.path, view="field").plot(title)["data"]
    accepts = {trace["name"]: trace["x"] for trace in drawn if trace["xaxis"] == "x"}
    assert accepts["field recordings (upper bound)"] == pytest.approx(
        [field.false_accept_pct], abs=1e-3
    )
    for side, own in folders(called).items():
        expected = list(own.metrics.intrusion_pct[1:])
        assert accepts[f"simulated, {WORDS[side]}"] == pytest.approx(expected, abs=1e-3)
    label = called.table("conditions").set_index("condition").label[field.nearest]
    nearest = reader.rows("How far each condition lies from the field")[1]["Audio"]
    assert nearest == f"{label}, {WORDS[field.nearest_side]}"

    reader.page.get_by_role("link", name="t-SNE of the field").click()
    clouds = {trace["name"]: len(trace["x"]) for trace in reader.plot("t-SNE of m")["data"]}
    assert list(clouds) == ["clean", "degraded", "field recordings"]
    assert clouds["field recordings"] == 40
    assert label in reader.card("t-SNE of m").inner_text()


def test_a_given_threshold_is_never_said_to_be_set_for_a_rate(phone, called):
    for view in phone.open(called.path).tour():
        assert phone.cells_off_screen() == 0, view
        if view != "methods":
            assert not re.search("[Ss]et for 5 %", phone.page.inner_text("main")), view
    card = phone.open(called.path, view="threshold").card("Operating point at the given threshold")
    assert "The threshold is 0.99, given by the user" in card.inner_text()


def test_a_scene_breaks_down_by_what_was_drawn(reader, called):
    reader.open(called.path, view="sources", side="both")
    assert reader.titles()[:3] == ["By device", "By background", "By network"]
    stored = called.both_sides.table("sources").query("step.str.endswith('network')")
    plot = reader.plot("By network")
    assert plot["layout"]["yaxis"]["ticktext"][1:] == list(stored.dropna(subset="eer_pct").source)
    assert plot["data"][1]["x"] == pytest.approx(list(stored.eer_pct.dropna()), rel=1e-4)
