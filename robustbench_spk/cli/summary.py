"""What `run`, `ship` and `search` print: one screen, with the answer first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from robustbench_spk.cli.printing import paragraph, table_text

if TYPE_CHECKING:
    from robustbench_spk.report.run import Run
    from robustbench_spk.report.summary import TextTable

_SCREEN = 45
# These change what the answer means, so they come before the caveats, in up to half the room.
_URGENT = ("Attacks", "Field recordings")


def print_summary(run: "Run") -> None:
    from robustbench_spk.report.summary import compact_table

    answer = list(run.info["verdicts"]["Overall"])
    if "Attacks" in run.info["verdicts"]:
        answer.append("This leaves out the run's attacks, which have their own section.")
    advice = "To choose a system and a threshold to deploy, give the same options to `ship`."
    _print_screen(run, answer, compact_table(run), advice, "metrics.csv")


def print_decision(run: "Run") -> None:
    from robustbench_spk.report.summary import decision_table

    advice = "To use the system on new audio, see `robustbench-spk verify --help`."
    answer = run.info["verdicts"]["Decision"]
    _print_screen(run, answer, decision_table(run), advice, "ship.csv")


def print_findings(run: "Run") -> None:
    advice = f"To test the findings again, give `run` --stress {run.path / 'suite.yaml'}."
    _print_screen(run, run.info["verdicts"]["Overall"], None, advice, "search.csv")


def _print_screen(
    run: "Run", answer: Sequence[str], table: "TextTable | None", advice: str, file: str
) -> None:
    """The answer and the table are whole. Caveats and further topics fill what room is left."""
    text = "\n".join(map(paragraph, answer))
    if table:
        text += f"\n\n{paragraph(table.caption)}\n{table_text(*table[1:])}"
    further = {} if "ship" in run.info else run.info["verdicts"]  # A decision stands alone.
    verdicts = {k: further[k] for k in ("Treatments", *further) if k in further and k != "Overall"}
    urgent = {topic: verdicts[topic] for topic in _URGENT if topic in verdicts}
    ending = (
        f"\n\n{paragraph(advice)}\nSummary:   {run.path / 'summary.md'}\n"
        f"Table:     {run.path / file}\nDashboard: {run.path / 'dashboard.html'}"
    )
    for topic, sentences in (urgent | {"Keep in mind": run.info["caveats"]} | verdicts).items():
        needed = topic in urgent or topic not in verdicts
        room = _SCREEN - len((text + ending).splitlines())
        text += _section(topic, sentences, room // 2 if topic in urgent else room, needed)
    print(text + ending)


def _section(topic: str, sentences: Sequence[str], room: int, needed: bool) -> str:
    """A section is shortened to fit, and says so. One that is `needed` keeps a sentence."""
    bullets = [paragraph(sentence, "  - ") for sentence in sentences]
    for count in range(len(bullets), 0, -1):
        more = f" ({len(bullets) - count} more in summary.md)" * (count < len(bullets))
        text = "\n".join([f"\n\n{topic}{more}", *bullets[:count]])
        if text.count("\n") <= room or (needed and count == 1):
            return text
    return ""
