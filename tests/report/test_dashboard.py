"""The page, in headless Chromium."""

import csv
import io
import json
import shutil
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest
import toys
from scipy.stats import norm

from robustbench_spk import UserError, evaluate, write_report

ODD = "</script><b>x"
FORMULA = "=2*3_&"
VIEWS = ["overview", "curves", "compare", "detail", "embeddings", "shifts", "listen", "methods"]


def fragile(samples):
    if np.array_equal(samples, toys.voice(3, 0)):
        raise OSError(f"cannot open '{__file__}' <img src=x>")
    return toys.coarse(samples)


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return toys.write_corpus(
        tmp_path_factory.mktemp("odd names"), range(12), name=lambda s: f"s{s}" if s else ODD
    )


@pytest.fixture(scope="module")
def run(manifest, training, development):
    return evaluate(
        data=manifest,
        train=training,
        dev=development,
        model={ODD: toys.spectrum, FORMULA: fragile},
        stress=[
            "noise:white@40,20,0..5",
            "reverb:room@0.4,0.6",
            "filter:telephone",
            "language:cross",
        ],
        denoise="imap",
        draws=1,
        identify="3-fold",
        scenario="files@50",
        listen=True,
    )


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (
        chromium := shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    ):
        pytest.skip("needs Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, run):
    """Open a page. Any console error or request to a server fails the test."""
    page, faults = browser.new_page(viewport={"width": 1600, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url)
    )

    def opened(file=run.path / "dashboard.html", **state):
        page.goto("about:blank")
        page.goto(f"{file.as_uri()}#{urlencode(state)}")
        return settled(page)

    yield opened
    page.close()
    assert faults == []


def settled(page):
    page.wait_for_function("async () => { await new Promise(requestAnimationFrame); return true; }")
    page.locator(".plot:not(.js-plotly-plot)").first.wait_for(state="detached")
    return page


def table(page, title):
    return [
        row.split("\t")
        for row in page.get_by_role("region", name=title, exact=True)
        .locator("tbody tr")
        .evaluate_all(
            "rows => rows.map(row => [...row.cells].map(cell => cell.textContent).join('\\t'))"
        )
    ]


def traces(page, title):
    return page.get_by_role("img", name=title, exact=True).evaluate("plot => plot.data")


@pytest.mark.parametrize("width", [1600, 400])
def test_every_view_and_control(visit, width):
    page = visit(theme="dark" if width == 400 else "light")
    page.set_viewport_size({"width": width, "height": 900})
    assert [name.lower() for name in page.locator("nav a").all_inner_texts()] == VIEWS
    for view in VIEWS:
        page.click(f"#tab-{view}")
        page.wait_for_selector(f"main[data-view={view}] .card")
        for control in page.locator("main select, main [type=checkbox]").evaluate_all(
            "all => all.map(c => c.id)"
        ) * (width > 400):
            found = settled(page).locator(f"#{control}")
            if found.count() and found.get_attribute("type"):
                found.click()
            elif found.count():
                found.select_option(index=found.locator("option").count() - 1)
        assert (
            settled(page).locator("main b, main img, main script, main tspan[style*=bold]").count()
            == 0
        )
        assert not any(
            word in page.inner_text("main") for word in ("undefined", "NaN", "null", "&lt;")
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_displayed_numbers_equal_metrics_csv(visit, run):
    metrics = (
        pd.read_csv(run.path / "metrics.csv")
        .assign(system=run.metrics.system)
        .set_index(["system", "condition"])
    )
    systems, page = list(run.metrics.system.unique()), visit()
    for condition, *cells in table(page, "Every system under every condition"):
        shown = [float(text.split()[0]) for text in cells]
        assert shown == pytest.approx(
            [metrics.eer_pct[system, condition] for system in systems], abs=0.0051
        )
    page.locator(".heat tbody tr").nth(2).locator("a").first.press("Enter")
    page.wait_for_selector("main[data-view=detail]")
    row = metrics.loc[systems[0], "noise:white@20"]
    assert (
        table(page, f"{systems[0]} under noise:white@20")[0][0]
        == f"{row.eer_pct:.2f}({row.eer_low_pct:.2f} to {row.eer_high_pct:.2f})"
    )
    assert page.evaluate("[0.001, 0.02, 0.4].map(probit)") == pytest.approx(
        norm.ppf([0.001, 0.02, 0.4]), abs=0.05
    )
    page.locator("#severity").press("ArrowRight")
    assert "snr_db" in table(page, "Worst trials")[0][-1]
    assert page.input_value("#choose-condition") == "noise:white@0..5"

    band, *_ = drawn = traces(page := visit(view="curves"), "noise:white")
    own = metrics.loc[systems[0]].query("curve == 'noise:white'")
    line = next(trace for trace in drawn if "name" in trace)
    assert line["x"] == [40, 20, 2.5]
    assert line["y"] + band["y"] == pytest.approx(
        [*own.eer_pct, *own.eer_high_pct, *own.eer_low_pct[::-1]], abs=1e-3
    )
    for title, sign in (("noise:white", -1), ("reverb:room", 1)):
        left, right = page.get_by_role("img", name=title, exact=True).evaluate(
            "p => p.layout.xaxis.range"
        )
        assert np.sign(right - left) == sign

    page = visit(view="compare", a=systems[2], b=systems[0])
    for condition, _, _, difference, *_ in table(page, "Differences by condition"):
        expected = metrics.eer_pct[systems[2], condition] - metrics.eer_pct[systems[0], condition]
        assert float(difference.split("(")[0]) == pytest.approx(expected, abs=0.0051)


def test_names_stay_text_in_hover_labels(visit):
    page = visit(view="embeddings", colour="speaker")
    page.locator(".js-plotly-plot").first.evaluate(
        "plot => Plotly.Fx.hover(plot, "
        "[{curveNumber: plot.data.findIndex(t => t.name.includes('script')), pointNumber: 0}])"
    )
    assert f"speaker {ODD}" in page.locator(".hovertext").text_content()


def test_filters_live_in_the_fragment_and_keep_colours(visit):
    page = visit(view="curves")
    colour = traces(page, "noise:white")[-1]["line"]["color"]
    page.click("#filters summary")
    page.get_by_label(ODD, exact=True).uncheck()
    page.wait_for_selector("text=2 of 4 systems")
    page.reload()
    lines = [trace["line"] for trace in traces(settled(page), "noise:white") if "name" in trace]
    assert [(line["color"], line["dash"] == "solid") for line in lines] == [
        (colour, True),
        (colour, False),
    ]
    page.click("#tab-overview")
    page.get_by_role("button", name="Rank").dblclick()
    ranks = [int(row[0].split()[0]) for row in table(page, "Leaderboard")]
    assert len(ranks) == 2
    assert ranks == sorted(ranks, reverse=True)


def test_exports(visit):
    def saved(page, title, kind):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Save {title} as {kind}").click()
        return download.value.path().read_bytes()

    page = visit()
    rows = list(csv.reader(io.StringIO(saved(page, "Leaderboard", "CSV").decode("utf-8-sig"))))
    assert {len(row) for row in rows} == {len(rows[0])}
    assert f"'{FORMULA}+centered-cosine" in [row[1] for row in rows]
    assert rb"\</script\>\<b\>x" in saved(page, "Leaderboard", "Markdown")
    assert rb"=2*3\_\&" in saved(page, "Leaderboard", "LaTeX")
    page = visit(view="curves")
    assert saved(page, "noise:white", "PNG").startswith(b"\x89PNG")
    assert b"&lt;/script&gt;&lt;b&gt;x" in saved(page, "noise:white", "SVG").replace(
        b"&#60;", b"&lt;"
    ).replace(b"&#62;", b"&gt;")


def test_the_audio_plays(visit):
    page = visit(view="listen")
    page.wait_for_function("() => document.querySelector('audio').readyState > 0")
    assert page.evaluate("document.querySelector('audio').duration") == pytest.approx(1, abs=0.15)


def test_the_page_holds_no_path_of_this_machine(run, manifest):
    text = (run.path / "dashboard.html").read_text("utf-8")
    assert "test_dashboard.py" in text
    for part in (manifest.parent.parent.name, "/tests/"):
        assert part not in text
    assert text.count("plotly.js v") == 1


def test_views_without_data_do_not_appear(visit, tmp_path):
    toys.write_corpus(tmp_path / "data", range(3)).unlink()
    page = visit(evaluate(data=tmp_path / "data", model=toys.spectrum).path / "dashboard.html")
    assert page.locator("nav a").all_inner_texts() == [
        "Overview",
        "Detail",
        "Embeddings",
        "Methods",
    ]
    for tab in page.locator("nav a").all():
        tab.click()
        settled(page)


def test_report_rebuilds_and_merges(visit, run, manifest, tmp_path):
    shutil.copytree(run.path, tmp_path / "moved")
    write_report([tmp_path / "moved"], tmp_path / "again.html")
    assert (tmp_path / "again.html").read_bytes() == (run.path / "dashboard.html").read_bytes()
    other = evaluate(
        data=manifest, model={ODD: toys.coarse}, stress="noise:white@20,10", out=tmp_path / "new"
    )
    write_report([run.path, other.path], tmp_path / "both.html")
    page = visit(tmp_path / "both.html")
    assert any(f"{ODD} (new)" in row[1] for row in table(page, "Leaderboard"))
    assert table(page, "Every system under every condition")[-1][:2] == ["noise:white@10", ""]
    for view in VIEWS:
        page.click(f"#tab-{view}")
        settled(page)
    with pytest.raises(UserError, match="different trials"):
        write_report(
            [run.path, evaluate(data=manifest, model=toys.coarse, seed=1).path],
            tmp_path / "no.html",
        )
    info = json.loads((tmp_path / "moved/run.json").read_text())
    (tmp_path / "moved/run.json").write_text(json.dumps(info | {"format": 2}))
    with pytest.raises(UserError, match="Upgrade"):
        write_report([tmp_path / "moved"], tmp_path / "no.html")
