"""A finished run as Python users get it: its tables, its figures, and what a paper needs."""

import html
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd

from robustbench_spk.analysis.deployments import side_of
from robustbench_spk.analysis.verdicts import with_counterpart
from robustbench_spk.analysis.wording import figure
from robustbench_spk.core.errors import UserError
from robustbench_spk.metrics.base import declared_metrics
from robustbench_spk.report.captions import DEPLOYMENTS, caption_notes, measured_metric
from robustbench_spk.report.latex import latex_table
from robustbench_spk.report.merging import Results, merged, stored_tables
from robustbench_spk.report.methods import methods_paragraph
from robustbench_spk.results import tables
from robustbench_spk.results.folder import RunFolder

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from robustbench_spk.models.fitted_system import FittedSystem

Side = Literal["test", "both"] | None
COLUMN_INCHES = 3.3


class _WholeFrame(pd.DataFrame):
    """A data frame that shows all its rows and columns, where pandas would leave some out."""

    def __repr__(self) -> str:
        return self.to_string(line_width=shutil.get_terminal_size().columns)

    def _repr_html_(self) -> str:
        return self.to_html()


@dataclass(frozen=True, eq=False, repr=False)
class Run(RunFolder):
    """A finished run. In Jupyter it shows its verdicts and its `summary`.

    `metrics` has a row for each system and condition, `table(name)` gives any other table,
    `scores(system, condition)` the trials' scores, and `info` is its run.json.

    Where a method takes `side`, "test" is the deployment with clean enrolments, and "both" the one
    with degraded enrolments. Without it, the deployment is that of `metrics`.
    """

    unsaved: Mapping[str, Any] = field(default_factory=dict)
    """The settings that its folder does not give back, such as the user's code."""

    def deployment(self, side: Side) -> Self:
        """The run of one deployment: itself, or its `both_sides`."""
        if side is None or side == side_of(self.info):
            return self
        if side not in DEPLOYMENTS:
            raise UserError(f"--side must be `test` or `both`, and not '{side}'.")
        if side == "test" or self.both_sides is None:
            raise UserError(
                f"The run has only the side '{side_of(self.info)}'. A study has both deployments "
                "if it degrades audio and names no --side."
            )
        return self.both_sides

    @cached_property
    def _results(self) -> Results:
        return merged([self])

    def summary(self, metric: str = "eer_pct", side: Side = None) -> pd.DataFrame:
        """One metric with its interval, as text: conditions by systems, under their plain names.

        An error at a fixed threshold comes with the other, as "misses / false accepts".
        Attacks are left out, since they are scored on other trials. `table("attacks")` has them.
        """
        run = stored_tables(self.deployment(side))
        unit, cells = measured_metric(run, metric).unit, run.rows(tables.METRICS)
        names, records = with_counterpart(metric), cells.to_dict("records")
        cells = cells.assign(text=[" / ".join(figure(r, n, unit) for n in names) for r in records])
        grid = cells.pivot(index="condition", columns="system", values="text")
        grid = grid.loc[run.conditions.index, run.systems.index]
        labels = pd.Index(map(run.label, run.systems.index), name=DEPLOYMENTS[run.side])
        return _WholeFrame(grid.to_numpy(), list(run.conditions.label), labels)

    def scores(
        self, system: str, condition: str, dev: bool = False, *, drawn: bool = False
    ) -> pd.DataFrame:
        """`enrol`, `test`, `target` and `score` of each selected trial; -inf is a failure.

        With `dev`, those of the development speakers. Where several draws of the condition were
        pooled, each trial has a row for each, told apart by `repeat`.

        `drawn` adds what was drawn and measured for the test clip, such as `snr_db` and `source`.
        In a chain, each name starts with the number of its step, as in `2.snr_db`.
        """
        draws = self.score_array(system, condition, dev)
        trials = self.table(tables.DEV_TRIALS if dev else tables.TRIALS)
        frames = [trials[["enrol", "test", "target"]].assign(score=scores) for scores in draws]
        if len(frames) > 1:
            frames = [frame.assign(repeat=repeat) for repeat, frame in enumerate(frames)]
        scores = pd.concat(frames).dropna(subset="score").reset_index(drop=True)
        if drawn and dev:
            raise UserError("A run keeps no record of the draws for its development speakers.")
        return self._with_draws(scores, condition) if drawn else scores

    def _with_draws(self, scores: pd.DataFrame, condition: str) -> pd.DataFrame:
        audio = self.table(tables.CONDITIONS).set_index("condition").audio[condition]
        draws = self.rows(tables.PERTURBATIONS)
        draws = draws[(draws.condition == audio) & (draws.side == "test")]
        trials = self.table(tables.TRIALS).drop_duplicates("test")
        ids = dict(zip(trials.test, trials.get("test_id", trials.test), strict=True))
        repeats = scores.get("repeat", [0] * len(scores))
        clips = pd.MultiIndex.from_arrays([repeats, scores.test.astype(str).map(ids)])
        steps = draws.groupby(draws.groupby(["repeat", "id"]).cumcount() + 1)
        for number, rows in steps:
            values = rows.set_index(["repeat", "id"]).drop(columns=["condition", "side", "step"])
            values = values.mask(values == "").dropna(axis="columns", how="all").reindex(clips)
            prefix = f"{number}." * (len(steps) > 1)
            scores = scores.join(values.add_prefix(prefix).reset_index(drop=True))
        return scores

    def embeddings(self, name: str, condition: str = "clean", **settings: Any) -> pd.DataFrame:
        """A row for each clip, indexed by `id` and `speaker`, as the test side heard it.

        Args:
            name: A model, or a system for the embeddings after its enhancer and its denoiser.
            condition: As in `metrics`.
            settings: Options of `evaluate`, such as `cache`. A run that was opened from its folder
                needs any code again, as in `model=MyModel()`.

        The audio must still exist, since what the cache lacks is computed again. A clip on which
        the model failed has NaN.
        """
        from robustbench_spk.report.embeddings import embeddings

        return embeddings(self, name, condition, {**self.unsaved, **settings})

    def fitted(self, system: str, condition: str = "clean") -> "FittedSystem":
        """A system's fitted stages, whose `score(enrolments, tests)` gives the run's scores.

        The condition matters only for a best case, which is fitted anew for each.
        """
        from robustbench_spk.models.fitted_system import FittedSystem

        return FittedSystem.stored_in(self, system, condition)

    def latex(
        self,
        metric: str = "eer_pct",
        *,
        side: Side = None,
        systems: str | Sequence[str] | None = None,
        conditions: str | Sequence[str] | None = None,
        intervals: bool = True,
    ) -> str:
        """One booktabs table of a metric by system and condition, with its caption.

        Bold marks a system that is significantly better than every other one in the table. An
        error at a fixed threshold comes with the other. `systems` and `conditions` choose and
        order some, by their names in `metrics`. Without `intervals`, more fit on a page, and a
        table that has no room for them leaves them out and says so.
        """
        # Whether a system lets in too many impostors is judged over both deployments.
        results = (self.deployment(side) is not self and self._results.both_sides) or self._results
        measured_metric(results.deployments, metric)
        systems, conditions = ([n] if isinstance(n, str) else n for n in (systems, conditions))
        return latex_table(results, metric, systems, conditions, intervals)

    def methods(self) -> str:
        """A paragraph for a paper's methods section, as plain text."""
        return methods_paragraph(self._results)

    def figure(self, name: str, *, side: Side = None, **choices: Any) -> "Figure":
        """A plotly figure. Systems and conditions are named as in `metrics`. Attacks are left out.

        - `"curves"`: a `metric` along each sweep, or along one `curve`, for some `systems`, in at
          most so many `columns` of panels.
        - `"det"`: the DET curves of some `systems` under a `condition`.
        - `"differences"`: `system` minus `other` under each condition, paired.
          In both this and `"curves"`, an error at a fixed threshold has the other beside it.
        - `"tsne"`: the embeddings of a `model`, coloured by `colour` ("condition" or "speaker").
          `condition` and `picture` choose among the run's projections.
        """
        from robustbench_spk.report.figures import make_figure

        return make_figure(self.deployment(side), name, choices)

    def save_figure(
        self,
        name: str,
        path: str | os.PathLike[str],
        *,
        width: float = COLUMN_INCHES,
        side: Side = None,
        **choices: Any,
    ) -> str:
        """Save a `figure` as PDF, SVG or PNG, `width` inches wide, and return its caption.

        The file has no title and no caption, so that a paper can set them.
        """
        from robustbench_spk.report.figure_files import check_file, write_figure

        check_file(file := Path(path).expanduser(), width)
        if name.lower() == "curves":
            choices.setdefault("columns", round(width / 2))
        drawn = self.figure(name, side=side, **choices)
        write_figure(drawn, file, width)
        return drawn.layout.meta["caption"]

    def _repr_html_(self) -> str:
        def paragraph(lines: Iterable[str]) -> str:
            return f"<p>{html.escape(' '.join(lines))}</p>"

        metric, run = self.info["study"]["rank_by"], stored_tables(self)
        names, verdicts = with_counterpart(metric), self.info["verdicts"]
        labels = " / ".join(declared_metrics()[name].label for name in names)
        topics = [verdicts.get(topic, []) for topic in ("Decision", "Overall", "Attacks")]
        notes = caption_notes(run, names, list(run.systems.index))
        return (
            paragraph(chain(*topics))
            + paragraph([f"{labels}, with 95 % intervals."])
            + self.summary(metric).to_html()
            + paragraph(dict.fromkeys([*notes, *self.info["caveats"]]))
        )
