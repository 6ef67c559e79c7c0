"""A system that enrols speakers and decides on new audio, as it did in its run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from robustbench_spk.core.devices import resolve_device
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.parts import Items
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import SAMPLE_RATE, Floats
from robustbench_spk.deployment.clips import (
    LEAST_SOUND_SECONDS,
    NewClip,
    is_one_clip,
    name_of,
    samples_of,
)
from robustbench_spk.deployment.description import Description
from robustbench_spk.deployment.enrolment import Enrolment
from robustbench_spk.deployment.folder import write_system
from robustbench_spk.deployment.parts import differences
from robustbench_spk.enhancers.base import Enhancer
from robustbench_spk.enhancers.loaded import LoadedEnhancer
from robustbench_spk.frontends.base import Batch, Runtime
from robustbench_spk.frontends.guarded import Guarded
from robustbench_spk.models.fitted_system import Enrolments, FittedSystem
from robustbench_spk.models.model import Model
from robustbench_spk.study.ship_options import SHIPS

_ONE_TRIAL = np.zeros(1, dtype=np.int32)


@dataclass(frozen=True)
class Decision:
    """A trial's score, and whether it reaches the threshold. It is true only if it is accepted."""

    score: float
    threshold: float
    accepted: bool

    def __bool__(self) -> bool:
        return self.accepted


class DeployedSystem:
    """An evaluated pipeline with its threshold, as `load_system` gives it.

    A clip is the path of an audio file, or the pair (samples, rate in Hz). One that is silent,
    too short or unreadable, or on which the model fails, raises `UserError`.

    `threshold_note` says what the `threshold` was set for, and on whom. `notes` lists what has
    been found to differ from the run, or to speak against it. Each is printed once on stderr.
    """

    def __init__(
        self,
        description: Description,
        model: Model,
        enhancer: Enhancer | None,
        fitted: FittedSystem,
        device: str,
    ) -> None:
        self.name, self.threshold = description.name, description.threshold.value
        self.threshold_note = description.threshold.sentence
        self.notes: list[str] = []
        self._description, self._model, self._fitted = description, model, fitted
        runtime = Runtime(resolve_device(device), description.precision)
        self._extract = Guarded(model.frontend, runtime)
        self._enhance = None
        if enhancer and description.enhancer:
            self._enhance = LoadedEnhancer(enhancer, description.enhancer.name)
        self._enrolled: WeakKeyDictionary[Enrolment, Enrolments] = WeakKeyDictionary()
        for difference in differences(description, model, enhancer, fitted):
            self._note(difference)
        if description.verdict not in (None, SHIPS):
            self._note(f"The verdict of `ship` on this system was: {description.verdict}.")

    def __repr__(self) -> str:
        return f"<The system '{self.name}'. {self.threshold_note}>"

    def enrol(self, clips: NewClip | Iterable[NewClip]) -> Enrolment:
        """Enrol one speaker, from one clip or from a list of them."""
        # An array's rows are no clips, and it is refused for the lack of its rate.
        several: list = [clips] if is_one_clip(clips) or hasattr(clips, "ndim") else list(clips)  # type: ignore[arg-type]
        if not several:
            raise UserError("An enrolment needs at least one clip.")
        features = np.concatenate([self._features(clip, enrolling=True) for clip in several])
        return self._checked(Enrolment(self.name, self._description.key, len(several), features))

    def load_enrolment(self, path: str | Path) -> Enrolment:
        """Open a file that `Enrolment.save` wrote for this system."""
        return self._checked(Enrolment.open(path))

    def score(self, enrolment: Enrolment, clip: NewClip) -> float:
        """The score of a clip against an enrolment, on the scale of `threshold`."""
        if not isinstance(enrolment, Enrolment):
            raise UserError("`score` takes what `enrol` gives. To start from clips, use `verify`.")
        if enrolment not in self._enrolled:
            items = Items.of([self._checked(enrolment).features])
            self._enrolled[enrolment] = self._fitted.enrol(items, keeps_cohort_scores=True)
        tests = Items.of([self._features(clip, enrolling=False)])
        scores = self._fitted.trial_scores(self._enrolled[enrolment], tests, _ONE_TRIAL, _ONE_TRIAL)
        if not np.isfinite(score := float(scores["score"][0])):
            raise UserError(f"{name_of(clip)} scores {score}. No decision is made on it.")
        return score

    def verify(self, enrol: Enrolment | NewClip | Iterable[NewClip], test: NewClip) -> Decision:
        """Decide whether `test` is the speaker of an enrolment, or of the clips to enrol."""
        score = self.score(enrol if isinstance(enrol, Enrolment) else self.enrol(enrol), test)
        return Decision(score, self.threshold, score >= self.threshold)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `load_system` opens without the run, its data or the cache.

        It names the model's weights, with their hashes, and does not copy them.
        """
        write_system(Path(folder).expanduser(), self._description, self._fitted, self._model)

    def _features(self, clip: NewClip, enrolling: bool) -> Floats:
        heard = samples_of(clip, self._description.channel)
        if self._enhance and not (enrolling and self._enhance.enhancer.sides == "test"):
            if isinstance(enhanced := self._enhance(heard), str):
                raise _failed(clip, enhanced)
            if (seconds := len(enhanced) / SAMPLE_RATE) < LEAST_SOUND_SECONDS:
                raise _failed(clip, f"the enhancer leaves only {seconds:.2f} s of it")
            heard = enhanced
        if isinstance(outcome := self._extract(Batch(heard[None]))[0], str):
            raise _failed(clip, outcome)
        return outcome

    def _checked(self, enrolment: Enrolment) -> Enrolment:
        if enrolment.key != self._description.key:
            raise UserError(
                f"The enrolment was made by another system ('{enrolment.system}'), with other "
                f"weights, settings or training data than this '{self.name}'. Enrol the speaker's "
                "clips again."
            )
        threshold = self._description.threshold
        if not min(threshold.enrol_clips) <= enrolment.clips <= max(threshold.enrol_clips):
            self._note(
                f"The threshold was set on {threshold.enrolments}, and this one has "
                f"{enrolment.clips}, so its false accepts may differ. For a threshold that fits, "
                f"repeat the run with `--enrol-clips {enrolment.clips}`."
            )
        return enrolment

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            notice(text)


def _failed(clip: NewClip, cause: str) -> UserError:
    return UserError(f"{name_of(clip)} cannot be used: {cause}. No decision is made on it.")
