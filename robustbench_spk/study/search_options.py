"""The options of `search`. The help is made from this file, so it imports nothing slow."""

from functools import partial
from typing import Any, Literal

from pydantic import field_validator

from robustbench_spk.core.options import option
from robustbench_spk.core.text import Settings
from robustbench_spk.study.keywords import SearchKeywords
from robustbench_spk.study.spellings import as_words
from robustbench_spk.study.study import Study

_search = partial(option, "Search")

DEFAULT_KINDS = (
    *("reverb:room", "noise:pink", "noise:babble", "microphone:covered"),
    *("filter:lowpass", "clipping:hard", "codec:opus"),
)

SHARED_WITH_SEARCH = (*SearchKeywords.__annotations__, "model_names")
"""The settings that `search` takes, among them those that it shares with `run`."""

_LITTLE_HARM = {"eer": 2.0, "miss": 5.0}


class SearchOptions(Settings):
    """The settings of a search: what it looks for, and how many conditions it may try."""

    metric: Literal["eer", "miss"] = _search(
        "eer",
        "The rate to search by: the EER, or the misses at the threshold for --far.",
        "eer|miss",
    )
    budget: int = _search(120, "The most conditions to try for each system.", ge=7, le=10_000)
    little_harm: float | None = _search(
        None,
        "The most points that each step of a chain may add by itself. If not given, {eer:g} "
        "of EER or {miss:g} of misses.".format(**_LITTLE_HARM),
        "POINTS",
        gt=0,
        lt=50,
    )
    between: tuple[str, ...] = _search(
        (), "Name two systems, to find the conditions where they differ most.", "SYSTEM"
    )
    optimiser: Literal["tpe", "random"] = _search(
        "tpe", "The sampler that chooses chains, where there are too many to try.", "tpe|random"
    )

    @field_validator("metric", "optimiser", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("between", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @property
    def column(self) -> str:
        """The metric's name in the tables."""
        return "eer_pct" if self.metric == "eer" else "lockout_pct"

    @property
    def harm_allowed(self) -> float:
        return self.little_harm or _LITTLE_HARM[self.metric]

    def words(self) -> list[str]:
        """The options that differ from their defaults, as on a command line."""
        return as_words(self.model_dump(exclude_defaults=True))

    def limit(self, study: Study) -> float:
        """The rate in % at which a system counts as broken."""
        return study.breaking_eer if self.metric == "eer" else study.breaking_miss
