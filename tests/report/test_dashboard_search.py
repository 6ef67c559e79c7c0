"""The view of a search's findings."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
import toys

from robustbench_spk import load_run, search
from robustbench_spk.report.merging import merged
from robustbench_spk.report.page import write_page
from robustbench_spk.results import tables

KINDS = ["length:seconds@0.9,0.6", "noise:pink", "clipping:hard@1,2", "filter:telephone"]


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    return toys.write_corpus(tmp_path_factory.mktemp("searched"), range(20), clips=4)


@pytest.fixture(scope="module")
def run(voices):
    models = {"planted": toys.planted, "<b>sturdy": toys.sturdy}
    settings = {"stress": KINDS, "budget": 45, "breaking_eer": 25, "side": "test"}
    return search(data=voices, model=models, between=list(models), **settings)


def test_the_page_opens_on_the_search_and_says_whose_figures_it_has(reader, run):
    page = reader.open(run.path).page
    assert page.get_attribute("main", "data-view") == "search"
    assert reader.card("Answer").locator("p").all_inner_texts() == run.info["verdicts"]["Overall"]
    assert page.inner_text("#subtitle").startswith("The held-out half of")
    assert "rank nothing" in reader.open(run.path, view="overview").card("Answer").inner_text()
    methods = reader.open(run.path, view="methods").page
    assert "Chains were chosen on 40 clips of 10" in methods.inner_text("main")
    assert "Optuna's TPE sampler chose among them" in methods.inner_text("main")
    assert methods.inner_text("pre").startswith("robustbench-spk search --budget 45")


def test_breaking_points_are_the_stored_ones(reader, run):
    rows = reader.open(run.path).csv("Breaking points found")
    stored = run.table("search").query("finding == 'breaking point'")
    assert set(stored.status) == {"crossed", "never reached", "one level"}
    for row, own in zip(rows, stored.itertuples(), strict=True):
        words = {
            "crossed": "at ",
            "never reached": "at no tested level",
            "one level": "only one level",
        }
        assert row["Reaches 25 % EER"].startswith(words[own.status])
        saved = [float(row[name] or "nan") for name in ("Reaches 25 % EER, level", "EER (%)")]
        assert saved == pytest.approx([own.level, own.rate_pct], rel=1e-5, nan_ok=True)
    plot = reader.plot("Pink noise")
    assert [(line["yref"], line["y0"]) for line in plot["layout"]["shapes"]] == [("y", 25)]
    # The bisection's last levels are under 1 dB apart, and their labels would cover each other.
    labels = [tick.bounding_box() for tick in reader.card("Pink noise").locator(".xtick").all()]
    assert 3 < len(labels) < len(plot["data"][1]["x"])
    assert (np.diff([box["x"] for box in labels]) > [box["width"] for box in labels[:-1]]).all()


def test_a_system_that_is_broken_on_clean_audio_has_no_breaking_point(reader, run, tmp_path):
    results, found = merged([run]), run.table("search").copy()
    found.loc[found.system == "planted", "clean_pct"] = 30
    write_page(
        replace(results, measured=results.measured | {tables.SEARCH: found}), tmp_path / "p.html"
    )
    rows = reader.open(tmp_path / "p.html").rows("Breaking points found")
    assert {row["System"] for row in rows} == {"<b>sturdy"}
    assert "without a breaking point: planted." in reader.page.inner_text("main")


@pytest.mark.parametrize(
    ("finding", "label", "column"),
    [("combination", "Excess", "excess"), ("difference", "Difference", "difference")],
)
def test_what_was_not_confirmed_stands_apart(reader, run, finding, label, column):
    reader.open(run.path)
    for status, word in (("confirmed", "Confirmed"), ("not confirmed", "Unconfirmed")):
        title = f"{word} {finding}s"
        stored = run.table("search").query("finding == @finding and status == @status")
        rows = reader.csv(title)
        assert [(row["System"], row["Verdict"]) for row in rows] == [
            (system, status) for system in stored.system
        ]
        lows = [float(row[f"{label} (points), low"]) for row in rows]
        assert lows == pytest.approx(list(stored[f"{column}_low_pct"]), abs=1e-3)
        text = reader.save(title, "Markdown")[1].decode()
        assert ("These are not findings" in text) == (status != "confirmed")
        assert "10 held-out speakers" in text


def test_a_copied_spec_is_accepted_by_run(reader, run, voices, cli, tmp_path):
    page, card = reader.open(run.path).page, reader.card("Run these again")
    assert "suite.yaml" in card.inner_text()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    found = run.table("search").query("finding == 'combination' and status == 'confirmed'").iloc[0]
    card.locator("tr", has_text=found.spec).get_by_role("button").click()
    page.get_by_text("Copied").wait_for()
    copied = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    words = ["--data", voices, "--model", "python:toys:coarse", "--out", tmp_path / "again"]
    assert cli("run", *words, *copied).code == 0
    assert list(load_run(tmp_path / "again").metrics.condition) == ["clean", found.condition]


def test_every_view_fits_a_phone(phone, run):
    for view in phone.open(run.path).tour():
        assert phone.cells_off_screen() == 0, view


def test_the_tables_fit_an_article(reader, run, overflows):
    tables = reader.open(run.path).latex()
    assert len(tables) == 7
    assert overflows(tables) == []


def test_a_search_of_misses_marks_their_limit(reader, voices):
    settings = {"stress": "noise:pink@20,19", "metric": "miss", "far": 5, "budget": 7}
    found = search(data=voices, model=toys.sturdy, breaking_miss=60, **settings)
    (row,) = reader.open(found.path).csv("Breaking points found")
    (finding,) = found.table("search").itertuples()
    worse = found.both_sides if finding.side == "both" else found
    assert ("degraded" in row["Worse"]) == (finding.side == "both")
    (stored,) = worse.table("lockout_points").itertuples()
    assert row["Reaches 60 % lock-out, status"] == stored.status
    assert float(row["Lock-out (%)"]) == pytest.approx(found.table("search").rate_pct[0], rel=1e-5)
    (cell,) = found.metrics[found.metrics.condition == found.table("search").condition[0]].index
    assert float(row["Impostors let in (%)"]) == pytest.approx(
        worse.metrics.intrusion_pct[cell], abs=1e-3
    )
    (line,) = reader.plot("Pink noise")["layout"]["shapes"]
    assert (line["yref"], line["y0"]) == ("y2", 60)
    assert reader.titles() == ["Answer", "Pink noise", "Breaking points found", "Run these again"]
