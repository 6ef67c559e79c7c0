"""FGSM (Goodfellow et al. 2015) and PGD (Madry et al. 2018), within a budget given as an SNR.

Amplitudes here are in steps of 16-bit audio, so that a change is a whole number for each sample.
"""

from dataclasses import dataclass

import numpy as np

from robustbench_spk.attacks.objective import NoGradient, Objective
from robustbench_spk.core.records import Floats, Indices
from robustbench_spk.dsp.levels import power
from robustbench_spk.perturb.native import FULL_SCALE

# Madry et al.'s step size: all steps together could cross the allowed range, and a quarter more.
_REACH = 2.5
_BACK_OFF = 3
_RUNG_DB = {"fgsm": 5, "pgd": 10}
_MILDEST_RUNG_DB = 60


@dataclass(frozen=True)
class Victim:
    """A test clip as 16-bit samples, with its speech's power. `target` is its trial's label."""

    samples: Indices
    speech_power: float
    target: bool

    def snr_db(self, change: Indices) -> float:
        """NaN where nothing was changed."""
        return (
            10 * np.log10(self.speech_power / power(change.astype(float)))
            if change.any()
            else np.nan
        )

    def within_range(self, change: Floats) -> Floats:
        return np.clip(change, -FULL_SCALE - self.samples, FULL_SCALE - 1 - self.samples)


def harm(objective: Objective, victim: Victim, change: Indices) -> float:
    """What the attacker maximises: an impostor's score, or the negative of a true speaker's."""
    score = objective.score((victim.samples + change) / FULL_SCALE)
    return -score if victim.target else score


def milder_levels(method: str, snr_db: float) -> list[float]:
    """The levels whose results an attacker with this budget may fall back on, mildest first.

    A large step can overshoot, and an attacker need not spend all of a budget.

    >>> milder_levels("pgd", 35)
    [60.0, 50.0, 40.0]
    """
    return np.arange(_MILDEST_RUNG_DB, snr_db, -_RUNG_DB[method], dtype=float).tolist()


def attack(
    objective: Objective, victim: Victim, snr_db: float, steps: int, rng: np.random.Generator
) -> tuple[Indices, float]:
    """The most harmful change that some steps along the gradient's sign meet, and its harm.

    One step is FGSM. No sample moves by more than epsilon, the amplitude of noise at this SNR.
    """
    epsilon = np.sqrt(victim.speech_power / 10 ** (snr_db / 10))
    direction, step = -1 if victim.target else 1, _REACH * epsilon / steps
    change: Floats = np.zeros(len(victim.samples))
    best, most_harm, uphill = change, -np.inf, change
    for _ in range(steps):
        try:
            score, gradient = objective.gradient((victim.samples + change) / FULL_SCALE)
        except NoGradient:
            if not change.any():
                raise
            break  # The steps so far have led to a plateau.
        if direction * score > most_harm:
            best, most_harm, uphill = change, direction * score, direction * np.sign(gradient)
        else:  # It overshot. With a fixed step, a very sensitive model would pass for a robust one.
            step /= _BACK_OFF
        change = victim.within_range(np.clip(best + step * uphill, -epsilon, epsilon))
    last = whole_steps(change, rng)
    if (last_harm := harm(objective, victim, last)) > most_harm:
        return last, last_harm
    rounded = whole_steps(best, rng)
    return rounded, harm(objective, victim, rounded)


def control(victim: Victim, change: Indices, rng: np.random.Generator) -> Indices:
    """White noise with the power of an attack's change."""
    noise = rng.standard_normal(len(change))
    return whole_steps(
        victim.within_range(noise * np.sqrt(power(change.astype(float)) / power(noise))), rng
    )


def whole_steps(change: Floats, rng: np.random.Generator) -> Indices:
    """A change in whole numbers, with its power kept and never exceeded.

    At 60 dB epsilon is often about one step, and plain rounding would double it or erase it.

    >>> whole_steps(np.full(8, 0.5), np.random.default_rng(0)).sum().item()
    2
    """
    size = np.floor(np.abs(change))
    shuffled = rng.permutation(len(change))  # So that ties do not gather at the clip's start.
    nearest_first = shuffled[np.argsort((size - np.abs(change))[shuffled], kind="stable")]
    spare = np.square(change).sum() - np.square(size).sum()
    size[nearest_first[np.cumsum(2 * size[nearest_first] + 1) <= spare]] += 1
    return (np.sign(change) * size).astype(np.int32)
