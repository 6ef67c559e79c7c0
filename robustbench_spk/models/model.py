"""A model: a front end with its card, and its own back end if it gives no embedding."""

from abc import abstractmethod
from dataclasses import dataclass, field

from robustbench_spk.backends.base import Backend
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.parts import Part
from robustbench_spk.core.provenance import plugin_code
from robustbench_spk.frontends.base import FrontEnd
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.trained import TrainedExtractor
from robustbench_spk.frontends.training_record import TrainingRecord


@dataclass(frozen=True, eq=False)
class Model:
    """What `--model` names. Tables call it by its `name`, and sentences by its `label`.

    A front end that gives no embedding, such as a GMM's or that of imported scores, brings its own
    back end.
    """

    card: Card
    frontend: FrontEnd
    backend: Backend | None = None
    backend_name: str = ""
    name: str = ""
    label: str = ""
    trained_on: TrainingRecord = field(default=TrainingRecord())

    @property
    def embeds(self) -> bool:
        """The study's back ends and denoisers apply to it."""
        return self.backend is None

    @property
    def fingerprint(self) -> str:
        own, code = self.frontend.fingerprint, plugin_code(self.frontend)
        return fingerprint(own, code) if code else own


class ModelSpec(Part):
    """The settings that a registered name or a kind resolves to. The card needs no download."""

    def card(self) -> Card:
        return self.build().card

    @abstractmethod
    def build(self) -> Model: ...


def from_extractor(extractor: TrainedExtractor) -> Model:
    """A model from a folder that `train` wrote."""
    description = extractor.description
    specs = description.training.get("recipe", {}).get("stress", [])
    steps = (step for spec in specs for step in spec.split("+") if ":" in step)
    named = tuple(dict.fromkeys(step.partition(":")[0].strip().lower() for step in steps))
    # The card of an earlier release's model has none. Its recipe names all but those in scenes.
    families = description.card.trained_with or named
    card = description.card.model_copy(update={"trained_with": families})
    return Model(card, extractor, trained_on=description.trained_on)
