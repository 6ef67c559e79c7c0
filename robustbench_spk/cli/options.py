"""Options that several commands share. One that is not given is None, and keeps its default."""

from typing import Annotated, Any

from typer import Option


def option(text: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return Option(help=text, rich_help_panel=panel, metavar=metavar, show_default=False)


def given(arguments: dict[str, Any], *without: str) -> dict[str, Any]:
    return {
        name: value
        for name, value in arguments.items()
        if value is not None and value is not False and value != [] and name not in without
    }


DATA, STRESS, SYSTEMS, FITTING, ANALYSIS, RUNNING = (
    "Data",
    "Stress",
    "Systems",
    "Fitting",
    "Analysis",
    "Running",
)

Trials = Annotated[str | None, option("A trial list. Without one, trials are made.", DATA, "FILE")]
Enrol = Annotated[str | None, option("An enrolment map: a name, then its clips.", DATA, "FILE")]
SkipUnusable = Annotated[
    bool, Option("--skip-unusable", help="Leave out unusable audio.", rich_help_panel=DATA)
]
Stress = Annotated[
    list[str] | None,
    option("FAMILY:KIND@LEVELS, chained by +, or a suite. Repeats.", STRESS, "SPEC"),
]
Side = Annotated[
    str | None, option("Degrade the test side (default) or both.", STRESS, "test|both")
]
SnrReference = Annotated[
    str | None, option("Active speech level (default) or the whole clip.", STRESS, "active|clip")
]
Babble = Annotated[str | None, option("Talkers for babble (default: synthetic).", STRESS, "PATH")]
Seed = Annotated[int | None, option("Seeds every draw (default 0).", STRESS, "N")]
Dev = Annotated[str | None, option("Development speakers.", FITTING, "PATH")]
DevTrials = Annotated[str | None, option("Their trial list.", FITTING, "FILE")]
Device = Annotated[str | None, option("auto (default), cpu, cuda[:N] or mps.", RUNNING, "NAME")]
Workers = Annotated[int | None, option("Cores to use (default: all).", RUNNING, "N")]
Cache = Annotated[str | None, option("The cache folder.", RUNNING, "DIR")]
