"""From an estimate and its resamples to the three columns of a figure."""

from robustbench_spk.core.records import Floats
from robustbench_spk.metrics.bootstrap import interval
from robustbench_spk.metrics.support import unseen_rate_pct
from robustbench_spk.results.builder import Row
from robustbench_spk.results.schema import with_bounds


def with_interval(
    name: str, values: Floats, n_trials: int | None = None, worst: float = 100
) -> Row:
    """A figure and its 95 % bounds, by column name.

    For an error rate in %, give the number of independent trials. Resampling cannot find errors
    that the sample lacks, so no bound lies nearer to 0 or 100 than so many trials allow.
    The same goes for a cost that is at least the share of misses, whose `worst` is 1.

    >>> import numpy as np
    >>> row = with_interval("miss_pct", np.zeros(1001), n_trials=1000)
    >>> row["miss_pct"], round(row["miss_high_pct"], 2)
    (0.0, 0.37)
    """
    estimate, low, high = interval(values)
    if n_trials:
        unseen = unseen_rate_pct(n_trials) * (worst / 100)
        # A missing bound, which is NaN, stays so.
        low, high = min(low, worst - unseen), max(high, unseen)
    return dict(zip(with_bounds(name), (estimate, low, high), strict=True))
