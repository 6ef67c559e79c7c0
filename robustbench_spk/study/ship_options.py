"""The options of `ship`. The help is made from this file, so it imports nothing slow."""

from robustbench_spk.core.options import option
from robustbench_spk.core.text import Settings
from robustbench_spk.study.keywords import ShipKeywords
from robustbench_spk.study.study import ANALYSIS

SHIPS, FAILS, CANNOT_TELL = "ships", "does not ship", "cannot tell"

SHARED_WITH_SHIP = tuple(ShipKeywords.__annotations__)
"""The options that `ship` takes, among them those that it shares with `run`."""


class ShipOptions(Settings):
    """The requirement, besides `--far`."""

    max_miss: float = option(
        ANALYSIS, 10, "The most true speakers, in %, that may be turned away.", "PCT", gt=0, lt=100
    )
