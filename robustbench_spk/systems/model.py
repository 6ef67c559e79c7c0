"""A model: a front end with its card, and its own back end if it gives no embedding."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from robustbench_spk.backends.base import Backend
from robustbench_spk.core.parts import Part
from robustbench_spk.core.records import SAMPLE_RATE
from robustbench_spk.core.text import validated
from robustbench_spk.frontends.base import FrontEnd
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.user_code import UserCode


@dataclass(frozen=True)
class Model:
    card: Card
    frontend: FrontEnd
    backend: Backend | None = None
    backend_name: str = ""


class ModelSpec(Part):
    """What a registered name or a kind resolves to. The card needs no download."""

    @abstractmethod
    def card(self) -> Card: ...

    @abstractmethod
    def frontend(self) -> FrontEnd: ...

    def build(self) -> Model:
        return Model(self.card(), self.frontend())


def from_code(code: Callable[..., Any], name: str, rate: int | None = None) -> Model:
    """The code may carry the attributes `sample_rate` and `card`, a dict of the card's fields."""
    stated: dict[str, Any] = own if isinstance(own := getattr(code, "card", None), dict) else {}
    rate = rate or int(getattr(code, "sample_rate", 0) or stated.get("sample_rate", SAMPLE_RATE))
    architecture = getattr(code, "__name__", type(code).__name__)
    card = {"architecture": architecture, "source": "Python code", **stated, "sample_rate": rate}
    return Model(validated(Card, card, "In the model's card"), UserCode(code, name, rate))
