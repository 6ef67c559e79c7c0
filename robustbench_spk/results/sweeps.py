"""Sweeps as the table of metrics gives them, where no study recorded them."""

import pandas as pd


def main_sweeps(metrics: pd.DataFrame) -> pd.DataFrame:
    """Rows of the table `sweeps`, for each curve of `metrics` with two levels or more."""
    rows = metrics.query("curve != ''").drop_duplicates(["curve", "level"])
    rows = rows[rows.groupby("curve")["level"].transform("size") > 1]
    rows = rows[["curve", "axis", "unit", "harder", "condition", "level"]]
    return rows.assign(label=rows.curve, written=[f"{level:g}" for level in rows.level])
