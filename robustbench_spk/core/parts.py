"""Configurable parts, written `NAME[:VARIANT][,setting=value...]`, and the data they work on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import array_fingerprint, fingerprint
from robustbench_spk.core.provenance import FITTING, plugin_code
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.core.registry import Registry
from robustbench_spk.core.text import Settings, validated

State = dict[str, NDArray[Any]]
"""All that fitting produces: named numeric arrays."""

Training = Literal[
    "none", "clean", "field", "matched", "multi", "matched pairs", "multi pairs", "unseen pairs"
]
"""What a stage is fitted on. It always gets that as the stages before it give it.

- `clean`: the training clips, as `Items`.
- `field`: a part of the recordings of `--field`, whose speakers may be unknown.
- `matched`: one draw of them under the tested condition.
- `multi`: the clean ones, and one draw of each condition that the study fits on.
- `matched pairs`: degraded and clean versions of the same clips, under the tested condition.
- `multi pairs`: the same under all conditions that the study fits on.
- `unseen pairs`: the same under those that share no kind of stress with the tested one.
"""

_LAST_SETTING = re.compile(r",\s*([\w-]+)\s*=\s*([^,=]*)$")


class Part(Settings):
    """A configurable part: settings and behaviour, but no state.

    A built-in part raises `version` if its output changes. A plug-in is keyed on its code.
    """

    version: ClassVar[int] = 1
    libraries: ClassVar[tuple[str, ...]] = FITTING
    """The distributions whose versions decide its output."""
    variant: ClassVar[str | None] = None
    """The setting that `NAME:VALUE` gives."""

    @property
    def fingerprint(self) -> str:
        kind = f"{type(self).__module__}.{type(self).__name__}"
        return fingerprint(kind, self.version, self.model_dump(mode="json"), *plugin_code(self))


class Stage(Part):
    """A step of a system's pipeline. It names its training data, and the evaluator brings it."""

    storable: ClassVar[bool] = True
    """Whether what it fitted can be cached, and saved in a file that opens without its code."""

    @property
    def trains_on(self) -> Training:
        return "none"

    def fit(self, data: Any, /) -> State:
        """Learn from the data that `trains_on` asks for. The result is cached and saved."""
        return {}

    @property
    def told_condition(self) -> bool:
        """Whether it must be told if or how a clip was degraded, which no deployment knows."""
        return self.trains_on in ("matched", "matched pairs", "unseen pairs")


def split_settings(spec: str) -> tuple[str, dict[str, str]]:
    """A spec's head, and the settings that follow it.

    >>> split_settings("plda:multi,dimension=20")
    ('plda:multi', {'dimension': '20'})
    """
    settings: dict[str, str] = {}
    while match := _LAST_SETTING.search(spec):
        key = match[1].lower().replace("-", "_")
        if key in settings:
            raise UserError(f"'{spec}' sets '{key}' twice.")
        settings, spec = {key: match[2].strip(), **settings}, spec[: match.start()]
    return spec.strip(), settings


def build_part(registry: Registry, spec: str) -> Any:
    """The registered part that a spec names, with its settings validated."""
    head, settings = split_settings(spec.lower())
    name, _, variant = head.partition(":")
    kind = registry.load(name)
    if variant and not kind.variant:
        raise UserError(f"The {registry.what} '{name}' has no variants. Remove ':{variant}'.")
    if variant:
        settings[kind.variant] = variant
    return validated(kind, settings, f"In the {registry.what} '{spec}'")


@dataclass(frozen=True)
class Items:
    """Clips or enrolments, each a matrix of feature rows. An embedding is one row.

    `channels` says through what each was heard. Test items carry no speakers.
    """

    rows: Sequence[Floats]
    names: Sequence[str]
    speakers: Sequence[str]
    channels: Sequence[str]

    @classmethod
    def of(cls, rows: Iterable[Floats], speakers: Sequence[str] | None = None) -> "Items":
        """Items made from plain arrays: vectors, or matrices of rows."""
        matrices = [np.atleast_2d(item) for item in rows]
        blank = [""] * len(matrices)
        names = [str(index) for index in range(len(matrices))]
        return cls(matrices, names, blank if speakers is None else list(speakers), blank)

    @classmethod
    def joined(cls, parts: Sequence["Items"]) -> "Items":
        return cls(*([x for part in parts for x in getattr(part, f.name)] for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indices: Iterable[int] | Indices) -> "Items":
        chosen = list(indices)
        return Items(*([getattr(self, f.name)[i] for i in chosen] for f in fields(self)))

    def writable(self) -> "Items":
        """With copies of the rows, for code that may change them. Cached rows are read-only."""
        return replace(self, rows=[rows.copy() for rows in self.rows])

    @property
    def stacked(self) -> Floats:
        return np.concatenate(self.rows, dtype=float)

    @property
    def counts(self) -> Indices:
        return np.array([len(rows) for rows in self.rows])

    def means(self, stacked: Floats) -> Floats:
        """The mean over each item's rows of an array that is laid out like `stacked`."""
        counts = self.counts
        if len(stacked) == len(counts):
            return stacked
        return np.add.reduceat(stacked, np.cumsum(counts) - counts) / counts[:, None]

    @cached_property
    def fingerprint(self) -> str:
        labels = [list(self.names), list(self.speakers), list(self.channels)]
        return fingerprint(array_fingerprint(self.rows), labels)


def codes(labels: Sequence[str]) -> Indices:
    """A number from 0 for each label."""
    return np.unique(labels, return_inverse=True)[1]
