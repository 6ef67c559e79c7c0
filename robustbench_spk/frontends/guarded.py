"""Run a front end so that a clip's result depends on that clip alone, and no failure is lost."""

import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property

import numpy as np

from robustbench_spk.core.devices import torch_threads
from robustbench_spk.core.errors import (
    UserError,
    machine_faults_refused,
    reason,
    refuse_machine_fault,
)
from robustbench_spk.core.fingerprints import check_unchanged, generator
from robustbench_spk.core.progress import notice_once
from robustbench_spk.core.records import SAMPLE_RATE, Floats, Samples
from robustbench_spk.frontends.base import Batch, FrontEnd, Runtime, WrongLength

Outcome = Floats | str
"""Rows of features, or the reason why there are none."""

TOLERANCE = {"float32": 1e-3, "bf16": 5e-2}
# Loud noise passes full scale, and a gain may leave almost nothing. Code that rescales only such
# audio, by its batch's peak, would pass at usual levels.
_EXTREME_GAINS = np.array([[1], [1000], [1e-4]], np.float32)
_PROBE_SECONDS = (1, 2, 3, 4, 6, 10)
# Apple's MPS takes one call at a time, from all models together, also in a Dask worker.
_MPS_LOCK = threading.RLock()


def probe_signals(seconds: float = 1.0) -> Samples:
    """Three unlike, voice-like signals for checks that need no corpus."""
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    hiss = generator("probe").standard_normal((3, len(time)))
    pitch, level = np.array([[100], [160], [240]]), np.array([[0.5], [0.02], [0.2]])
    buzz = (pitch * time % 1 - 0.5) * (1.1 + np.sin(pitch / 6 * time))
    return (level * (buzz + 0.02 * hiss)).astype(np.float32)


def difference(one: Outcome, other: Outcome) -> float:
    """Relative Euclidean distance; infinite where only one failed or the shapes differ."""
    if isinstance(one, str) or isinstance(other, str):
        return 0.0 if isinstance(one, str) and isinstance(other, str) else np.inf
    if one.shape != other.shape:
        return np.inf
    return float(np.linalg.norm(one - other) / np.linalg.norm(one))


class Guarded:
    """A loaded front end. One whose results change with batching gets one clip at a time.

    One that works only on the CPU is run there, and `device` says where it runs.
    """

    def __init__(self, frontend: FrontEnd, runtime: Runtime) -> None:
        self._embeds, self._listens, self._hint = frontend.embeds, frontend.listens, frontend.hint
        self._lock: AbstractContextManager[object] = (
            nullcontext() if frontend.thread_safe else threading.Lock()
        )
        if runtime.device == "mps" and frontend.uses_torch_device:
            self._lock = _MPS_LOCK
        if not frontend.has_bf16:
            runtime = replace(runtime, precision="float32")
        self._load(frontend, runtime)
        # Those with a gradient are the torch modules that we move to the device.
        if self.device != "cpu" and frontend.has_gradient and not self.batches:
            self._fall_back_to_cpu(frontend, runtime)

    def _load(self, frontend: FrontEnd, runtime: Runtime) -> None:
        with machine_faults_refused():
            self._extract = frontend.load(runtime)
        check_unchanged(frontend.files)
        self.device = runtime.device
        self.batching_error = self._batching_error() if frontend.listens else 0.0
        self.batches = self.batching_error <= TOLERANCE[runtime.precision]

    def _fall_back_to_cpu(self, frontend: FrontEnd, runtime: Runtime) -> None:
        """Load the model on the CPU if it works only there.

        Moving a module to a device leaves behind the tensors that it makes itself, such as a
        window.
        """
        if any(map(self._takes, _PROBE_SECONDS)):
            return
        on_cpu = Guarded(frontend, replace(runtime, device="cpu"))
        if on_cpu._seconds_taken is None:
            return
        try:
            self._outcomes(Batch(probe_signals(on_cpu._seconds_taken)[:1]))
        except Exception as error:
            refuse_machine_fault(error)
            notice_once(
                f"{frontend.label} fails on {self.device} ({reason(error)}), so it runs on the "
                "CPU. To use the device, have it make its tensors on its input's device."
            )
            self._load(frontend, replace(runtime, device="cpu"))

    def __call__(self, batch: Batch) -> list[Outcome]:
        if self.batches or len(batch) == 1:
            return self._split_until_it_works(batch)
        return [self(batch.part(index, index + 1))[0] for index in range(len(batch))]

    def repeat_error(self) -> float:
        """How far two calls on the same audio differ."""
        batch = Batch(probe_signals()[:1])
        return difference(self(batch)[0], self(batch)[0])

    def _split_until_it_works(self, batch: Batch) -> list[Outcome]:
        """Run a batch. On an error, halve it, to find the version at fault or to save memory."""
        try:
            return self._outcomes(batch)
        except UserError:
            raise
        except WrongLength as error:
            return [str(error)] * len(batch)
        except Exception as error:
            if len(batch) == 1:
                refuse_machine_fault(error)
                return [self._explained(reason(error), batch)]
        half = len(batch) // 2
        return [*self(batch.part(0, half)), *self(batch.part(half, len(batch)))]

    def _explained(self, cause: str, batch: Batch) -> str:
        """A failure's cause, and whether probe signals show the clip's length to be at fault."""
        seconds = batch.waveforms.shape[1] / SAMPLE_RATE
        if not self._listens or self._takes(seconds):
            return cause
        if self._seconds_taken is None:
            return f"{cause.rstrip('.')}. {self._hint}" if self._hint else cause
        return (
            f"the model cannot take a clip of this length, {seconds:.2f} s, though it takes one of "
            f"{self._seconds_taken} s ({cause})"
        )

    @cached_property
    def _seconds_taken(self) -> int | None:
        return next(filter(self._takes, _PROBE_SECONDS), None)

    def _takes(self, seconds: float) -> bool:
        try:
            self._outcomes(Batch(probe_signals(seconds)[:1]))
        except Exception:
            return False
        return True

    def _outcomes(self, batch: Batch) -> list[Outcome]:
        with self._lock:
            results = self._extract(batch)
            if len(batch) == 1 and isinstance(results, np.ndarray) and results.ndim == 1:
                results = results[None]  # Some models squeeze a batch of one.
            if len(results) != len(batch):
                raise ValueError(f"{len(results)} results for a batch of {len(batch)}")
            return [self._checked(np.array(result, dtype=np.float32)) for result in results]

    def _checked(self, rows: Floats) -> Outcome:
        if self._embeds and (rows.size < 2 or rows.size != max(rows.shape)):
            return f"the output has shape {rows.shape}, not that of one vector"
        if not np.isfinite(rows).all():
            return "the output holds NaN or infinity"
        if not rows.any():
            return "the output is empty or all zeros"
        return rows.reshape(1, -1) if self._embeds else rows

    def _batching_error(self) -> float:
        """How far probe signals differ in a batch and alone, at usual and extreme levels."""
        signals, errors = probe_signals(), list[float]()
        for batch in (Batch(signals), Batch(signals * _EXTREME_GAINS)):
            try:
                together = self._outcomes(batch)
                alone = [self._outcomes(batch.part(index, index + 1))[0] for index in range(3)]
            except Exception:
                return np.inf
            if not errors and any(isinstance(outcome, str) for outcome in alone):
                return np.inf
            errors += map(difference, alone, together)
        return max(errors)


def probe_response(frontend: FrontEnd) -> list[str]:
    """A few figures that sum up a front end's output on probe signals, on one core of the CPU."""
    with torch_threads(1):
        loaded = Guarded(frontend, Runtime())
        outcomes = loaded(Batch(probe_signals()))
        if all(isinstance(outcome, str) for outcome in outcomes):  # It may need longer clips.
            outcomes = loaded(Batch(probe_signals(6)))
    figures = []
    for outcome in outcomes:
        if isinstance(outcome, str):
            figures.append("failed")
        else:
            direction = generator("probe response").standard_normal(outcome.size)
            # Four digits leave out the rounding errors in which two processors differ.
            figures.append(f"{direction @ outcome.ravel():.4g}")
    return figures
