"""`verify`, with the decision as its exit code."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from robustbench_spk.api import load_system
from robustbench_spk.cli.printing import paragraph
from robustbench_spk.core.errors import UserError

_AGAIN = "The system's own {} again, if it is code or has moved."


def verify(
    run: Annotated[Path, Argument(help="A run, or the folder of a saved system.")],
    clips: Annotated[
        list[Path],
        Argument(
            help="The enrolment clips, or one saved enrolment; then the test clip.",
            metavar="ENROL... TEST",
        ),
    ],
    system: Annotated[
        str | None, Option(help="The system, if the run has several.", metavar="NAME")
    ] = None,
    model: Annotated[str | None, Option(help=_AGAIN.format("model"), metavar="SPEC")] = None,
    enhance: Annotated[str | None, Option(help=_AGAIN.format("enhancer"), metavar="SPEC")] = None,
    channel: Annotated[
        str | None, Option(help="The channel to read, if not the run's.", metavar="N|mix")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda[:N] or mps.", metavar="NAME")] = "auto",
) -> None:
    """Decide on new audio with a run's system. Exits 0 to accept, 1 to reject, 2 on a mistake."""
    *enrol, test = clips
    if not enrol:
        raise UserError("Give one enrolment clip or more, and then the test clip.")
    loaded = load_system(run, system, model=model, enhance=enhance, channel=channel, device=device)
    kept = len(enrol) == 1 and enrol[0].suffix == ".safetensors"
    decision = loaded.verify(loaded.load_enrolment(enrol[0]) if kept else enrol, test)
    verdict, side = ("Accept", "reaches") if decision.accepted else ("Reject", "is under")
    print(f"{verdict}: the score {decision.score:.6g} of '{loaded.name}' {side} the threshold.")
    print(paragraph(loaded.threshold_note))
    raise Exit(0 if decision.accepted else 1)
