"""Training scenarios (after Gomes 2022): changed enrolments, each with its reference."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from robustbench_spk.conditions.protocols import (
    Fold,
    Protocol,
    identification,
    interleaved,
    shuffled,
)
from robustbench_spk.core.errors import UserError, suggest
from robustbench_spk.core.records import Corpus
from robustbench_spk.perturb.spec import ChainBuilder

_LADDERS = {
    "speakers": "80,60,40,20",
    "files": "80,60,40,20",
    "clips": "1,2,4",
    "length": "50,75,125,150",
    "drop-language": "100,50",
    "add-speakers": "1",
}
_SPEC = re.compile(r"([a-z-]+)(?::([^@]+))?(?:@(\d+(?:, ?\d+)*))?")


@dataclass(frozen=True)
class Scenario:
    """A protocol with a changed enrolment, and the reference that it is measured against.

    `focus` narrows both to some test clips, and `tested` says which, in words.
    """

    name: str
    protocol: Protocol
    reference: Protocol
    tested: str = "all clips"
    focus: frozenset[int] | None = None


@dataclass(frozen=True)
class ScenarioBuilder:
    """The maker of scenarios from their specs."""

    corpus: Corpus
    folds: Sequence[Fold]
    reference: Protocol
    seed: int
    chain_builder: ChainBuilder

    def build(self, spec: str) -> list[Scenario]:
        if not (match := _SPEC.fullmatch(spec.strip().lower())):
            raise UserError(f"The scenario '{spec}' must read KIND@LEVELS, as in speakers@80,40.")
        kind, language, levels = match.groups()
        if kind not in _LADDERS:
            raise UserError(f"Unknown scenario '{kind}'.{suggest(kind, _LADDERS)}")
        if kind != "add-speakers" and bool(language) != (kind == "drop-language"):
            raise UserError(
                f"In '{spec}': drop-language needs a language, and add-speakers may have one."
            )
        scenarios: list[Scenario] = []
        for level in map(int, (levels or _LADDERS[kind]).split(",")):
            name = f"{kind}:{language}@{level}" if language else f"{kind}@{level}"
            if level < 1 or (level > 100 and kind in ("speakers", "files", "drop-language")):
                raise UserError(f"In the scenario '{name}', the level is out of range.")
            scenarios += self._scenarios(name, kind, language, level)
        return scenarios

    def _scenarios(
        self, name: str, kind: str, language: str | None, level: int
    ) -> Iterator[Scenario]:
        speakers = self._speakers(language)
        share = max(1, round(len(speakers) * level / 100))
        if kind == "speakers":
            yield Scenario(name, self._only(speakers[:share]), self.reference)
        elif kind == "length":
            (scaling,) = self.chain_builder.chains(f"length:percent@{level}")
            yield Scenario(name, replace(self.reference, enrol_chain=scaling), self.reference)
        elif kind == "files":
            yield Scenario(name, self._fewer(lambda n: round(n * level / 100)), self.reference)
        elif kind == "clips":
            yield Scenario(name, self._fewer(lambda n: level), self.reference)
        elif language and kind == "drop-language":
            yield self._unheard(name, language, speakers[:share], speakers[:share])
        elif level > len(speakers) - (0 if language else 2):
            raise UserError(f"The data has too few speakers for the scenario '{name}'.")
        elif language:
            yield self._unheard(name, language, self._speakers(None), speakers[:level])
        else:
            before, new = self._only(speakers[level:]), speakers[:level]
            yield Scenario(
                name, self.reference, before, "earlier speakers", self._clips(speakers[level:])
            )
            yield Scenario(name, self.reference, before, "added speakers", self._clips(new))

    def _speakers(self, language: str | None) -> list[str]:
        """The enrolled speakers in a seeded order: all, or those with this language and another."""
        spoken: dict[str, set[str]] = {name: set() for name in self.folds[0].enrolment}
        for clip in self.corpus.clips:
            spoken.get(clip.speaker, set()).add(clip.label("language"))
        names = [name for name, own in spoken.items() if not language or {language} < own]
        if not names:
            raise UserError(
                f"No speaker of '{self.corpus.name}' has clips in '{language}' and in another "
                "language, so it cannot be removed from their enrolment."
            )
        return shuffled(names, "scenario", self.seed)

    def _clips(self, speakers: Sequence[str], language: str | None = None) -> frozenset[int]:
        return frozenset(
            index
            for index, clip in enumerate(self.corpus.clips)
            if clip.speaker in speakers and language in (None, clip.label("language"))
        )

    def _only(self, speakers: Sequence[str]) -> Protocol:
        return identification(self.corpus, [f.only(self.corpus, set(speakers)) for f in self.folds])

    def _changed(self, change: Callable[[Sequence[int]], Sequence[int]]) -> Protocol:
        """The protocol with changed enrolments, without the speakers who are left with no clip."""
        folds = []
        for fold in self.folds:
            left = {name: change(clips) for name, clips in fold.enrolment.items()}
            folds.append(Fold(left, fold.tests).only(self.corpus, {n for n in left if left[n]}))
        return identification(self.corpus, folds)

    def _fewer(self, kept: Callable[[int], int]) -> Protocol:
        return self._changed(
            lambda clips: interleaved(self.corpus, clips, self.seed)[: max(1, kept(len(clips)))]
        )

    def _unheard(
        self, name: str, language: str, removed_for: Sequence[str], tested: Sequence[str]
    ) -> Scenario:
        removed = self._clips(removed_for, language)
        protocol = self._changed(lambda clips: [clip for clip in clips if clip not in removed])
        words = f"their clips in {language}"
        return Scenario(name, protocol, self.reference, words, self._clips(tested, language))
