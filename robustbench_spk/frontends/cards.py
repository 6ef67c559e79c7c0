"""What a model is and where it comes from."""

from robustbench_spk.core.records import SAMPLE_RATE
from robustbench_spk.core.text import Settings

_UNKNOWN = "not stated"


class Card(Settings):
    """A model's description.

    `languages` lists those of the training data, and `trained_with` the families of stress that
    training heard, where they are known.
    """

    architecture: str = _UNKNOWN
    sample_rate: int = SAMPLE_RATE
    training_data: str = _UNKNOWN
    licence: str = _UNKNOWN
    source: str = _UNKNOWN
    languages: tuple[str, ...] = ()
    augmentation: str = _UNKNOWN
    trained_with: tuple[str, ...] = ()
