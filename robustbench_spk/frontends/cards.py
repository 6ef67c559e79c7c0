"""What a model is and where it comes from."""

from pydantic import BaseModel

from robustbench_spk.core.records import SAMPLE_RATE

_UNKNOWN = "not stated"


class Card(BaseModel, frozen=True):
    """`languages` lists those of the training data, where they are known."""

    architecture: str = _UNKNOWN
    sample_rate: int = SAMPLE_RATE
    training_data: str = _UNKNOWN
    licence: str = _UNKNOWN
    source: str = _UNKNOWN
    languages: tuple[str, ...] = ()
    augmentation: str = _UNKNOWN
