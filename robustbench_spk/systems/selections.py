"""Shifts that are selections of trials: they never touch the audio."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.records import Corpus, Flags, Floats, Trials
from robustbench_spk.metrics.support import LEAST_SPEAKERS, LEAST_TRIALS, Support
from robustbench_spk.perturb.spec import Term

_LANGUAGE_KINDS = ("same", "cross", "bilingual", "cross-all", "seen", "unseen")
_NEAREST = "5"


@dataclass(frozen=True)
class Selection:
    family: str
    kind: str
    count: int = 0

    @property
    def name(self) -> str:
        return f"{self.family}:{self.kind}" + (f"@{self.count}" if self.count else "")

    def basis(self, heard: Sequence[str]) -> str:
        """What else decides the trials. Only rows with the same basis can be compared."""
        return " ".join(sorted(heard)) if self.kind in ("seen", "unseen") else ""

    def mask(self, corpus: Corpus, trials: Trials, heard: Sequence[str], clean: Floats) -> Flags:
        """`heard` lists the model's training languages; `clean` holds its clean scores."""
        if self.family == "language":
            chosen = self._by_language(corpus, trials, heard)
        elif self.count:
            chosen = trials.target | self._nearest(corpus, trials, clean)
        else:
            _, one, other = _labels(self.name, corpus, trials, self.kind.removeprefix("same-"))
            chosen = trials.target | ((one == other) & (one > 0))
        one, other = trials.speakers(corpus)
        if not (support := Support.of(one[chosen], other[chosen])).enough:
            raise UserError(
                f"The data cannot support '{self.name}': it leaves {support.n_target} "
                "target trials "
                f"of {support.n_speakers} speakers and {support.n_nontarget} non-target trials. "
                f"It needs {LEAST_SPEAKERS} speakers and {LEAST_TRIALS} trials of each kind."
            )
        return chosen

    def _by_language(self, corpus: Corpus, trials: Trials, heard: Sequence[str]) -> Flags:
        values, one, other = _labels(self.name, corpus, trials, "language")
        known = (one > 0) & (other > 0)
        same, cross = known & (one == other), known & (one != other)
        if self.kind in ("seen", "unseen"):
            if not heard:
                raise UserError(
                    f"'{self.name}' needs every model's training languages, and a card lists none. "
                    "Give them in a study file, as in `training_languages: [en, fr]`."
                )
            base = [re.split("[-_]", code.lower())[0] for code in (*heard, *values)]
            seen = np.isin(base[len(heard) :], base[: len(heard)])
            return same & (seen[one] == (self.kind == "seen"))
        if self.kind == "bilingual":
            speaker = trials.speakers(corpus)[0]
            return same & (~trials.target | np.isin(speaker, speaker[cross & trials.target]))
        if self.kind == "cross":
            return np.where(trials.target, cross, same)
        return same if self.kind == "same" else cross

    def _nearest(self, corpus: Corpus, trials: Trials, clean: Floats) -> Flags:
        """For each enrolled speaker, the impostors with the highest mean clean score."""
        one, other = trials.speakers(corpus)
        size = len(corpus.speakers)
        pairs, pair = np.unique(one.astype(np.int64) * size + other, return_inverse=True)
        usable = np.isfinite(clean) & ~trials.target
        counts = np.bincount(pair, usable)
        sums = np.bincount(pair, np.where(usable, clean, 0))
        means = np.where(counts > 0, sums / np.maximum(counts, 1), -np.inf)
        order = np.lexsort((-means, pairs // size))
        owners = (pairs // size)[order]
        rank = np.arange(len(order)) - np.searchsorted(owners, owners)
        return np.isin(pair, order[rank < self.count])


def _labels(name: str, corpus: Corpus, trials: Trials, column: str) -> tuple:
    values, one, other = trials.labels(corpus, column)
    if len(values) < 2:
        raise UserError(f"'{name}' needs a '{column}' column, which '{corpus.name}' lacks.")
    return values, one, other


def selections(term: Term) -> list[Selection]:
    """`language:cross` brings its two references along."""
    kind = term.kind.lower()
    if (term.family, kind) == ("impostors", "nearest"):
        counts = [text.strip() for text in (term.levels or _NEAREST).split(",")]
        if not all(re.fullmatch(r"[1-9]\d*", text) for text in counts):
            raise UserError(f"In '{term}', the level is a number of speakers, as in @5,1.")
        return [Selection(term.family, kind, int(text)) for text in counts]
    if term.levels is not None:
        raise UserError(f"'{term}' takes no level.")
    if term.family == "impostors":
        if not kind.startswith("same-"):
            hint = suggest(kind, ["nearest", "same-gender", "same-language"])
            raise UserError(f"Unknown kind '{kind}' of impostors.{hint}")
        return [Selection(term.family, kind)]
    if kind not in _LANGUAGE_KINDS:
        raise UserError(f"Unknown kind '{kind}' of language shift.{suggest(kind, _LANGUAGE_KINDS)}")
    kinds = ["same", "bilingual", "cross"] if kind == "cross" else [kind]
    return [Selection(term.family, each) for each in kinds]
