"""What a metric is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.provenance import versions
from robustbench_spk.core.records import Floats
from robustbench_spk.metrics import METRICS
from robustbench_spk.metrics.operating_point import OperatingPoint
from robustbench_spk.metrics.scored_trials import ScoredTrials


@dataclass(frozen=True)
class Metric:
    """A figure of one system under one condition. The name it is registered under is its column.

    `resample` gives an array of shape (1 + resamples,), in the metric's unit: the estimate, and
    then its value in each resample. It gives None where the study lacks what the metric needs.
    Intervals, ranks, paired differences and the gate all come from that array.

    >>> target_score = Metric(
    ...     label="Mean target score",
    ...     resample=lambda trials, point: trials.bootstrap.means(trials.scores)[0],
    ...     lower_is_better=False,
    ... )
    """

    label: str
    resample: Callable[[ScoredTrials, OperatingPoint], Floats | None]
    unit: str = ""
    lower_is_better: bool = True
    definition: str = ""
    rate_of: Literal["targets", "non-targets"] | None = None
    """For an error rate in %, the trials that it is a share of. They bound a rate of zero."""
    is_cost: bool = False
    """It is a cost from 0 to 1, which the unseen share of misses bounds where it is zero."""
    version: int = 1
    """The number to raise for a change outside the code, as in a data file. Edits are noticed."""

    def resampled(self, trials: ScoredTrials, point: OperatingPoint) -> Floats | None:
        """Call `resample`, and keep only the estimate if the speakers are too few."""
        values = self.resample(trials, point)
        return None if values is None else trials.supported(values)

    def bounds(self, trials: ScoredTrials) -> tuple[int | None, float]:
        """For `with_interval`: the independent trials behind it, if any, and its worst value."""
        kind = "targets" if self.is_cost else self.rate_of
        return trials.support.independent(kind) if kind else None, 1 if self.is_cost else 100


@cache
def declared_metrics() -> dict[str, Metric]:
    """All metrics by column name, those of plug-ins included."""
    return {name: METRICS.load(name) for name in METRICS.entries()}


def metric_fingerprints() -> dict[str, str]:
    """A hash of each metric's version, code and libraries, by column name."""
    entries = METRICS.entries()
    return {
        name: fingerprint(metric.version, entries[name].target, versions(entries[name].module))
        for name, metric in declared_metrics().items()
    }
