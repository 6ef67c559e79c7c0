"""Declare a settings field as an option, with its default, its help and its limits in one call."""

from typing import Any, Literal

from pydantic import Field

from robustbench_spk.core.options import Option


def option(
    panel: str | None,
    default: Any,
    text: str,
    metavar: str | None = "N",
    key: Literal["value", "content", "none"] = "value",
    **more: Any,
) -> Any:
    """The field. `more` holds further attributes of its `Option`, and limits such as `ge=1`."""
    further = {name: more.pop(name) for name in more.keys() & Option.__annotations__}
    field = Field(default, **more)
    field.metadata.append(Option(text, panel, metavar, key, **further))
    return field
