"""Turn the options that settings classes declare into those of a command."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import Annotated, Any, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.options import Option, flag, options_of

Command = Callable[..., None]


def takes(
    settings: type[BaseModel],
    names: Collection[str] | None = None,
    defaults: Mapping[str, str] | None = None,
) -> Callable[[Command], Command]:
    """Give a command a class's options, or the named ones. It gets those given as `**settings`.

    Values arrive as text, and the class validates them. `defaults` replaces what the help shows.
    """
    options = {n: o for n, o in options_of(settings).items() if names is None or n in names}
    fields = settings.model_fields

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            for name, option in options.items():
                if not (given := arguments.pop(name)):
                    continue
                if given is True or _repeats(fields[name]):
                    arguments[name] = given
                elif len(set(given)) == 1:
                    arguments[name] = given[0]
                else:
                    hint = " To pool several draws, use --repeats." if name == "seed" else ""
                    raise UserError(
                        f"{_flag(name, option)} takes one value, not {len(given)}.{hint}"
                    )
            command(**arguments)

        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        added = [_parameter(n, o, fields[n], (defaults or {}).get(n)) for n, o in options.items()]
        with_options.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in own + added}
        return with_options

    return decorate


def _flag(name: str, option: Option) -> str:
    return flag(option.spelled or name)


def _repeats(field: FieldInfo) -> bool:
    return isinstance(field.default, tuple) or get_origin(field.annotation) is tuple


def default_text(field: FieldInfo) -> str:
    """A field's default as the help shows it; empty where it has none worth showing."""
    default = field.default
    if field.is_required() or default is None or default is False:
        return ""
    values = default if isinstance(default, tuple) else [default]
    shown = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    return ", ".join(shown) if len(shown) < 5 else f"{len(shown)} kinds"


def _parameter(
    name: str, option: Option, field: FieldInfo, default: str | None
) -> inspect.Parameter:
    declared = typer.Option(
        _flag(name, option),
        help=option.help + (" Repeats." if _repeats(field) else ""),
        metavar=option.metavar,
        rich_help_panel=option.panel,
        show_default=default or default_text(field) or False,
    )
    # Every option collects all its values, so that one given twice is refused and not overwritten.
    switch = field.annotation is bool
    annotation: Any = Annotated[bool, declared] if switch else Annotated[list[str] | None, declared]
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if switch else None,
        annotation=annotation,
    )
