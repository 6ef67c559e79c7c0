"""How a setting is declared as an option: its help, and whether it changes results."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, Field
from pydantic.fields import FieldInfo

from robustbench_spk.core.errors import with_arguments

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """The annotation that makes a settings field an option of the command line and the docs.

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


def option(
    panel: str | None,
    default: Any,
    text: str,
    metavar: str | None = "N",
    key: Literal["value", "content", "none"] = "value",
    **more: Any,
) -> Any:
    """A settings field that is an option, with its default, its help and its limits.

    `more` holds further attributes of its `Option`, and limits such as `ge=1`.
    """
    further = {name: more.pop(name) for name in more.keys() & Option.__annotations__}
    field = Field(default, **more)
    field.metadata.append(Option(text, panel, metavar, key, **further))
    return field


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


def repeats(field: FieldInfo) -> bool:
    """Whether an option takes several values."""
    return isinstance(field.default, tuple) or get_origin(field.annotation) is tuple


def default_text(field: FieldInfo) -> str:
    """A field's default as the help shows it; empty where it has none worth showing."""
    default = field.default
    if field.is_required() or default is None or default is False:
        return ""
    values = default if isinstance(default, tuple) else [default]
    shown = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    return ", ".join(shown) if len(shown) < 5 else f"{len(shown)} kinds"


def documented(
    *settings: type[BaseModel], defaults: Mapping[str, str] | None = None
) -> Callable[[F], F]:
    """Spell out a function's `**keywords: Unpack[...]` for `help()` and a notebook's completion.

    Each keyword gets the help and the default of its field in the last of `settings` that has one.
    `defaults` replaces the defaults that are shown. In the signature, None stands for "not given".
    """
    declared = {n: (o, s.model_fields[n]) for s in settings for n, o in options_of(s).items()}

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *parameters, keywords = signature.parameters.values()
        types = get_args(keywords.annotation)[0].__annotations__
        lines = [inspect.getdoc(function) or "", "", "Keyword Args:"]
        for name in filter(types.__contains__, declared):
            option, field = declared[name]
            default = (defaults or {}).get(name) or default_text(field)
            text = with_arguments(option.help) + " One or several." * repeats(field)
            text += f" Default: {default}." if default else ""
            lines.append(
                textwrap.fill(text, 88, initial_indent=f"    {name}: ", subsequent_indent=" " * 8)
            )
            kind, annotation = inspect.Parameter.KEYWORD_ONLY, types[name].__forward_arg__
            parameters.append(inspect.Parameter(name, kind, default=None, annotation=annotation))
        function.__doc__ = "\n".join(lines)
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return function

    return decorate
