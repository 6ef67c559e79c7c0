"""Turn the options that settings classes declare into those of a command."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.options import Option, default_text, flag, options_of, repeats

Command = Callable[..., None]


def takes(
    settings: type[BaseModel],
    names: Collection[str] | None = None,
    defaults: Mapping[str, str] | None = None,
) -> Callable[[Command], Command]:
    """Give a command the options of a settings class, or only those in `names`.

    The command gets the options that the user gave as `**settings`. Values arrive as text, and the
    class validates them. `defaults` replaces the defaults that the help shows.
    """
    options = {n: o for n, o in options_of(settings).items() if names is None or n in names}
    fields = settings.model_fields

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**arguments: Any) -> None:
            for name, option in options.items():
                if not (given := arguments.pop(name)):
                    continue
                if given is True or repeats(fields[name]):
                    arguments[name] = given
                elif len(set(given)) == 1:
                    arguments[name] = given[0]
                else:
                    hint = " To pool several draws, use --repeats." if name == "seed" else ""
                    spelled = flag(option.spelled or name)
                    raise UserError(f"{spelled} takes one value, not {len(given)}.{hint}")
            command(**arguments)

        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        added = [_parameter(n, o, fields[n], (defaults or {}).get(n)) for n, o in options.items()]
        with_options.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in own + added}
        return with_options

    return decorate


def _parameter(
    name: str, option: Option, field: FieldInfo, default: str | None
) -> inspect.Parameter:
    declared = typer.Option(
        flag(option.spelled or name),
        help=option.help + (" Repeats." if repeats(field) else ""),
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
