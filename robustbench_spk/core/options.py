"""How a setting is declared as an option: its help, and whether it changes results."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel


@dataclass(frozen=True)
class Option:
    """Annotates a field of a settings class. The command line and the docs are made from it.

    `key` says how the option enters the key of a result: by its `value`, by the `content` that it
    resolves to (files, weights, trials), or not at all, since it changes no figure. A `path` is
    taken as relative to a study file. `needs` names an option without which this has no effect.
    """

    help: str
    panel: str | None = None
    metavar: str | None = None
    key: Literal["value", "content", "none"] = "value"
    path: bool = False
    needs: str | None = None
    spelled: str | None = None
    """Its name on the command line, if that is not the field's."""


def options_of(settings: type[BaseModel]) -> dict[str, Option]:
    """The declared options of a settings class, by field name."""
    return {
        name: note
        for name, field in settings.model_fields.items()
        for note in field.metadata
        if isinstance(note, Option)
    }


def flag(name: str) -> str:
    """The command line's spelling of an option.

    >>> flag("max_trials")
    '--max-trials'
    """
    return "--" + name.replace("_", "-")
