"""The step `attack:` of a spec. It only describes an attack; the package `attacks` makes it."""

from typing import NoReturn

import numpy as np
from pydantic import Field

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.parts import split_settings
from robustbench_spk.core.text import Settings, validated
from robustbench_spk.perturb.base import Audio, Axis, Level, Resources, Stress, pick

_DEFAULT_STEPS = {"fgsm": 1, "pgd": 10}
ONLY_IN_RUNS = (
    "An attack is made for one trial and one model, so it can only be a condition of `run`."
)


class _AttackSettings(Settings):
    steps: int = Field(ge=1, le=1000)
    source: str = ""


class Attack(Stress):
    """Adversarial noise on the test side of a trial. The level is its SNR in dB.

    `source` names the model that it is made for, if that is not the attacked system's own.
    """

    axis = Axis("attack SNR", "dB", ladder=(60, 50, 40, 30), limits=(0, 90))
    deterministic = True
    note = "scored on a sample of the trials, and not part of the ranking"

    def __init__(self, kind: str, resources: Resources) -> None:
        if resources.role == "train":
            raise UserError(ONLY_IN_RUNS)
        method, given = split_settings(kind)
        usual = pick("attack", method, _DEFAULT_STEPS)
        settings = validated(_AttackSettings, {"steps": usual, **given}, f"In 'attack:{kind}'")
        self.method, self.steps, self.source = method.lower(), settings.steps, settings.source
        if "source" in given and not self.source:
            raise UserError(f"In 'attack:{kind}', source= names no model.")
        if self.method == "fgsm" and self.steps != usual:
            raise UserError(f"FGSM takes one step. Write attack:pgd,steps={self.steps}.")
        self.reference = resources.snr_reference
        # The source joins a result's key by its content, once it is loaded.
        self.identity, self.version = f"{self.method}/{self.steps}", f"1-{self.reference}"
        self.name, self.label = self.method, f"{self.method.upper()} attack"
        if self.steps != usual:
            self.name += f",steps={self.steps}"
            self.label += f" of {self.steps} steps"
        if self.source:
            self.name += f",source={self.source}"
            self.label += f" transferred from {self.source}"

    def check(self, level: Level) -> None:
        if level.low != level.high:
            raise UserError(f"An attack takes fixed levels, as in @40,30, and not '{level}'.")

    def apply(self, audio: Audio, level: Level, rng: np.random.Generator) -> NoReturn:
        raise UserError(ONLY_IN_RUNS)
