"""Scenes: a whole deployment, such as a telephone call, drawn anew for each clip."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import fingerprint, generator
from robustbench_spk.core.records import Samples
from robustbench_spk.perturb import profiles
from robustbench_spk.perturb.base import Audio, Drawn, Level, Resources, Speech, Stress
from robustbench_spk.perturb.chain import Chain, Step
from robustbench_spk.perturb.scene_profile import Choice, Steps, as_written, read_scene, walk
from robustbench_spk.perturb.spec import ChainBuilder, split_name, terms


class Scene(Stress):
    """Each clip takes one option of every choice, and goes through the steps that this leaves.

    The record has a column for each choice, with the option taken. A step's values are named
    `CHOICE.FAMILY.VALUE`, or `FAMILY.VALUE` outside a choice, and a family's second step there is
    `FAMILY2`. `source` lists all the recordings and rooms heard, so that intervals resample them.
    """

    # Choices and steps key their own draws, so editing one leaves the draws of the others alone.
    draw_key = "scene"

    def __init__(self, kind: str, resources: Resources) -> None:
        profile, self._steps = read_scene(kind)
        specs = [step for step in walk(self._steps) if isinstance(step, str)]
        builder = ChainBuilder(resources, specs)
        try:
            self._chains = {spec: _only_chain(spec, builder) for spec in specs}
        except UserError as error:
            raise UserError(f"In the scene '{kind}': {error}") from error
        self._whole = whole = Chain(tuple(s for spec in specs for s in self._chains[spec].steps))
        self.identity = fingerprint(as_written(self._steps, self._content))
        self.version = fingerprint(1, [step.version for step in whole.steps])
        self.libraries = tuple(whole.versions)
        self.sources, self.includes = whole.recordings, whole.ingredients
        self.families = whole.families
        self.additive = any(step.stress.additive for step in whole.steps)
        self.choices = tuple(step.name for step in self._steps if isinstance(step, Choice))
        self.deterministic = whole.deterministic and not self.choices
        self.keeps_timing = whole.keeps_timing
        self.label = profile.label or f"{Path(kind).stem} scene"
        # The scene's own note already says that it is simulated.
        notes = [s.stress.note for s in whole.steps if not s.stress.note.startswith("simulated")]
        self.note = "; ".join(filter(None, dict.fromkeys([_note(kind, profile.checked), *notes])))

    def _content(self, spec: str) -> list[tuple[str, str, str]]:
        return [(s.family, s.stress.identity, str(s.level)) for s in self._chains[spec].steps]

    def fill_cache(self, level: Level) -> Iterable[object]:
        return self._whole.fill_cache()

    def prepare(self, level: Level) -> None:
        self._whole.prepare()

    def prepare_for_one(self, level: Level) -> None:
        self._whole.prepare_for_one()

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> tuple[Samples, Drawn]:
        heard, drawn = self._played(audio, rng, noise_follows=False)
        return heard.samples, drawn

    def speech_after(self, audio: Audio, level: Level, rng: np.random.Generator) -> Speech:
        return self._played(audio, rng, noise_follows=True)[0].speech

    def _played(
        self, audio: Audio, rng: np.random.Generator, noise_follows: bool
    ) -> tuple[Audio, Drawn]:
        seed = int(rng.integers(2**63))
        drawn: Drawn = {}
        taken = list(self._taken(self._steps, "", seed, drawn))
        seen: Counter[str] = Counter()
        sources = []
        for position, (place, step) in enumerate(taken):
            seen[place] += 1
            name = place + (str(seen[place]) if seen[place] > 1 else "")
            key = seed, "step", name, step.stress.draw_key
            samples, values = step.stress.apply(audio, step.level, generator(*key))
            samples = np.asarray(samples, dtype=np.float32)
            noisy = step.stress.additive or audio.speech.samples is not audio.samples
            more_noise = noise_follows or any(s.stress.additive for _, s in taken[position + 1 :])
            if noisy and more_noise:  # Noise in the mix must not count as speech for the next SNR.
                speech = step.stress.speech_after(audio, step.level, generator(*key))
            else:
                speech = Speech(samples)
            audio = replace(audio, samples=samples, speech=speech)
            drawn |= {f"{name}.{column}": value for column, value in values.items()}
            sources += [str(values[column]) for column in ("source", "room") if column in values]
        return audio, drawn | ({"source": "|".join(sources)} if sources else {})

    def _taken(
        self, steps: Steps, prefix: str, seed: int, chosen: Drawn
    ) -> Iterator[tuple[str, Step]]:
        """One clip's steps, each with its place in the scene. Its options go into `chosen`."""
        for step in steps:
            if isinstance(step, str):
                yield from ((prefix + one.family, one) for one in self._chains[step].steps)
            else:
                weights = np.array([option.weight for option in step.options])
                rng = generator(seed, "choice", step.name)
                option = step.options[rng.choice(len(weights), p=weights / weights.sum())]
                chosen[step.name] = option.name
                yield from self._taken(option.steps, f"{step.name}.", seed, chosen)


def _only_chain(spec: str, builder: ChainBuilder) -> Chain:
    for term in terms(spec):
        if term.family in ("scene", "attack"):
            raise UserError(f"'{term}' cannot be a step. Chain it to the scene with + instead.")
    if split_name(spec)[1]:
        raise UserError(f"'{spec}' has a name, which only a whole condition can have. Remove it.")
    chain, *others = builder.chains(spec)
    if others:
        raise UserError(
            f"'{spec}' stands for {len(others) + 1} levels. Give each step one level, as in @10, "
            "or a range to draw from, as in @10..30."
        )
    return chain


def _note(kind: str, checked: str) -> str:
    """How far the scene was checked. A copy of a shipped scene does not inherit its check."""
    if profiles.is_path("scene", kind):
        theirs = {read_scene(name)[0].checked for name in profiles.shipped("scene")}
        checked = "" if checked in theirs else checked
    if not checked:
        return "a simulation, not checked against real recordings"
    return f"a simulation, checked {checked.rstrip('.')}"
