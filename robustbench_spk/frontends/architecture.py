"""The shape of an extractor that `train` can make."""

from functools import partial
from typing import Literal

from pydantic import model_validator

from robustbench_spk.core.options import option
from robustbench_spk.core.text import Settings

_network = partial(option, "Network")


class Architecture(Settings):
    """An extractor's network and its input. The defaults are those that format 1 implies.

    `width` is the TDNN's channels, or those of the ResNet's first stage. Energies more than
    `range_db` under the clip's peak are raised to that level, so that digital silence and the holes
    that codecs leave do not dominate. `remove` says what is then subtracted from the log energies:
    their mean, the log of the clip's power, or each band's mean.
    """

    kind: Literal["tdnn", "resnet"]
    width: int = _network(
        ..., "The channels of the TDNN, or of the ResNet's first stage.", ge=2, le=2048
    )
    bands: int = _network(64, "The number of mel bands.", ge=8, le=128)
    top_hz: float = _network(
        8000, "The upper edge of the highest band in Hz.", "HZ", ge=2000, le=8000
    )
    cepstra: int | None = _network(None, "Use this many MFCCs in place of the mel bands.", ge=4)
    stem_stride: int = _network(2, "The stride of the ResNet's first layer.", ge=1, le=2)
    dimension: int = _network(192, "The size of the embedding.", ge=2, le=2048)
    remove: Literal["level", "power", "band-means"] = _network(
        "level", "What to subtract from each clip's log energies.", "power|level|band-means"
    )
    range_db: float | None = _network(
        None, "Floor the energies this many dB under the clip's peak.", "DB", ge=20
    )

    @property
    def features(self) -> int:
        """How many values of each frame the layers take."""
        return self.cepstra or self.bands

    @model_validator(mode="after")
    def _cepstra_fit(self) -> "Architecture":
        if self.cepstra and self.cepstra > self.bands:
            raise ValueError("there cannot be more cepstra than bands")
        return self
