"""Attacks have a view of their own, and are kept out of all others.

Their figures rest on a sample of the trials, and each system hears other audio. Beside ordinary
stress they would pass for its worst case, and their EER would be read against that of all trials.
"""

from dataclasses import replace

import pandas as pd

from robustbench_spk.analysis.attack_sentences import without_attacks
from robustbench_spk.perturb.attack import Attack
from robustbench_spk.report.merging import Results
from robustbench_spk.results import tables
from robustbench_spk.results.builder import Frames
from robustbench_spk.results.schema import with_bounds


def attack_rows(frames: Frames) -> pd.DataFrame:
    """The table `attacks` with EERs and labels. The levels of one attack are a `series`."""
    rows = frames[tables.ATTACKS]
    sweeps = frames.get(tables.SWEEPS, pd.DataFrame(columns=tables.SWEEPS.column_names()))
    labels = frames[tables.CONDITIONS].set_index("condition").label
    ladders = sweeps[sweeps.axis == Attack.axis.quantity].set_index("condition")
    rows = rows.assign(
        label=rows.condition.map(labels),
        series=[ladders.curve.get(name, name) for name in rows.condition],
        series_label=[ladders.label.get(name, labels[name]) for name in rows.condition],
    )
    return rows.merge(frames[tables.METRICS][["system", "condition", *with_bounds("eer_pct")]])


def ordinary_results(results: Results) -> Results:
    """The results without any row of an attack, or of a sweep of attacks."""
    if tables.ATTACKS not in results.frames:
        return results
    attacks = set(results.frames[tables.ATTACKS].condition)
    cells = {place: cell for place, cell in results.cells.items() if place[1] not in attacks}
    return replace(results, frames=without_attacks(results.frames), cells=cells)
