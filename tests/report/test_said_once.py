"""The terminal, the figures in Python and the page say a thing in the same way."""

import math
import sys

import pytest

from robustbench_spk.analysis.wording import figure
from robustbench_spk.cli.printing import table_text

NAN = math.nan


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ((7.46, 5.0, 9.12), "7.5 (5.0 to 9.1)"),
        ((0.2, -0.001, 0.456), "0.20 (0.00 to 0.46)"),
        ((0.004, 0, 0.02), "0.004 (0.000 to 0.020)"),
        ((3, NAN, 4), "3.0 (at most 4.0)"),
        ((0.5, 0.2, NAN), "0.50 (at least 0.20)"),
        ((0, NAN, NAN), "0.0 (no interval)"),
    ],
)
def test_the_page_writes_a_rate_as_python_does(reader, full_run, values, text):
    row = dict(zip(("rate", "rate_low", "rate_high"), values, strict=True))
    assert figure(row, "rate", bare=True) == text
    write = "async values => (await import('js/format.js')).withInterval(values)"
    known = [None if math.isnan(value) else value for value in values]
    assert reader.open(full_run.path, view="methods").page.evaluate(write, known) == text


def test_a_system_looks_the_same_in_python_and_on_the_page(reader, full_run):
    def looks(traces):
        return {
            t["name"]: (t["line"]["color"], t["line"]["dash"], t["marker"]["symbol"])
            for t in traces
        }

    on_page = looks(reader.open(full_run.path, view="curves").plot("White noise")["data"])
    assert looks(full_run.figure("curves", curve="noise:white").data) == on_page
    assert len(set(on_page.values())) == 4
    axis = full_run.figure("curves", curve="noise:white").layout.xaxis
    assert list(axis.tickvals) == pytest.approx(
        reader.plot("White noise")["layout"]["xaxis"]["tickvals"]
    )


def test_python_gives_false_accepts_beside_misses(full_run):
    first = full_run.metrics.iloc[0]
    pair = full_run.summary("lockout_pct").iloc[0, 0].split(" / ")
    assert [float(text.split()[0]) for text in pair] == pytest.approx(
        [first.lockout_pct, first.intrusion_pct], abs=0.051
    )
    drawn = full_run.figure(
        "curves", metric="lockout_pct", curve="noise:pink", systems=first.system
    )
    own = full_run.metrics.query("system == @first.system and curve == 'noise:pink'")
    for trace, name in zip(drawn.data, ("lockout_pct", "intrusion_pct"), strict=True):
        assert set(own[name]) <= set(trace.y)


@pytest.mark.parametrize("terminal", [False, True])
def test_a_table_keeps_users_text_whole_and_plain(capsys, monkeypatch, terminal):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    name = "[bold]a[/] :smile: " + "z" * 200
    print(table_text(["[red]name", "n"], [[name, "7"], ["b", "12"]]))
    heading, rule, *lines = capsys.readouterr().out.splitlines()
    assert heading.split() == ["[red]name", "n"] and set(rule) <= set("- ")
    assert lines[0].startswith("[bold]a[/] :smile:") and "".join(lines).count("z") == 200
    assert max(map(len, lines)) == (60 if terminal else len(f"{name}   7"))
