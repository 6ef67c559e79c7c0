"""What an embedding denoiser is."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

from robustbench_spk.core.parts import Part, State
from robustbench_spk.core.records import Floats, Indices


@dataclass(frozen=True)
class Pairs:
    """(pairs, dimension) embeddings of the same clips, degraded and clean."""

    noisy: Floats
    clean: Floats
    speaker: Indices


class Denoiser(Part):
    """The regime says which conditions give the pairs: the tested one, all, or all other kinds."""

    variant = "regime"
    regime: Literal["matched", "multi", "unseen"] = "matched"

    @abstractmethod
    def fit(self, pairs: Pairs) -> State: ...

    @abstractmethod
    def apply(self, state: State, vectors: Floats) -> Floats: ...
