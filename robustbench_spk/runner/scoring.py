"""The one loop: (system, protocol, condition) to trial scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from robustbench_spk.backends.base import Scores, Training
from robustbench_spk.backends.norms import Cohort, Scored
from robustbench_spk.compensation.base import Pairs
from robustbench_spk.core.errors import UserError
from robustbench_spk.core.fingerprints import array_fingerprint, fingerprint
from robustbench_spk.core.parts import Items, State, codes
from robustbench_spk.core.records import Floats, Indices, Trials
from robustbench_spk.runner.features import Features
from robustbench_spk.runner.plan import Plan, Task
from robustbench_spk.runner.views import View
from robustbench_spk.systems.conditions import Condition
from robustbench_spk.systems.system import System

_CLEAN_VIEWS_KEPT = 3

T = TypeVar("T")
Rows = dict[int, Floats]
"""Features by clip; a clip on which the model failed is absent."""


@dataclass(frozen=True)
class Fitted:
    """`key` identifies the settings and the data that gave the state."""

    key: str
    state: State


class Scorer:
    """Scores the systems of one model, which share its features and what is fitted on them."""

    def __init__(self, plan: Plan, features: Features, model_name: str) -> None:
        self._plan, self._features, self._model_name = plan, features, model_name
        self._kept: dict[object, Any] = {}
        self._enrolled: dict[str, Any] = {}
        self._clean: dict[object, Rows] = {}

    def _once(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def rows(self, view: View) -> Rows:
        """Clean clips are asked for under every condition, so the latest few views are kept."""
        if view.hearing.chain.steps:
            return self._load(view)
        key = (view.data, tuple(view.clips))
        self._clean[key] = self._clean.pop(key, {}) or self._load(view)
        if len(self._clean) > _CLEAN_VIEWS_KEPT:
            del self._clean[next(iter(self._clean))]
        return self._clean[key]

    def _load(self, view: View) -> Rows:
        outcomes = self._features.load(self._model_name, view)
        rows = {
            c: out for c, out in zip(view.clips, outcomes, strict=True) if not isinstance(out, str)
        }
        if not rows and not view.hearing.chain.steps:
            raise UserError(f"'{self._model_name}' failed on every clean clip: {outcomes[0]}")
        if len(widths := {matrix.shape[1] for matrix in rows.values()}) > 1:
            raise UserError(
                f"'{self._model_name}' gives vectors of {min(widths)} to {max(widths)} values. "
                "An embedding must have one size for all clips."
            )
        return rows

    def _items(
        self, view: View, rows: Rows, groups: Sequence[Sequence[int]], names: Sequence[str]
    ) -> tuple[Items, Indices]:
        """An item for each group that has features, and each group's item; -1 for the others."""
        usable = [[clip for clip in group if clip in rows] for group in groups]
        kept = [index for index, group in enumerate(usable) if group]
        firsts = [view.data.corpus.clips[usable[index][0]] for index in kept]
        chain = view.hearing.chain.name
        items = Items(
            [np.concatenate([rows[clip] for clip in usable[index]]) for index in kept],
            [names[index] for index in kept],
            [clip.speaker for clip in firsts],
            [f"{chain} {clip.label('channel')}".strip() for clip in firsts],
        )
        position = np.full(len(groups), -1, dtype=np.int32)
        position[kept] = np.arange(len(kept))
        return items, position

    def _training(self, kind: Training) -> Items:
        def gather() -> Items:
            plan = self._plan
            assert plan.fitting
            views = [plan.clean_training()]
            views += plan.degraded_training(list(plan.fitting.chains), 1) if kind == "multi" else []
            ids = [clip.id for clip in plan.fitting.data.corpus.clips]
            return Items.joined(
                [
                    self._items(v, self.rows(v), [[c] for c in v.clips], [ids[c] for c in v.clips])[
                        0
                    ]
                    for v in views
                ]
            )

        return Items.of([]) if kind == "none" else self._once(("training", kind), gather)

    def backend(self, system: System) -> Fitted:
        backend, data = system.backend, self._training(system.backend.trains_on)
        key = fingerprint("back end", backend.fingerprint, data.fingerprint)
        store = self._plan.store
        return self._once(
            key, lambda: Fitted(key, store.remembered_arrays(key, lambda: backend.fit(data)))
        )

    def _pairs(self, chain_names: Sequence[str]) -> Pairs:
        plan = self._plan
        paired = plan.clean_training(paired_only=True)
        clean = self.rows(paired)
        noisy: list[Floats] = []
        clips: list[int] = []
        for view in plan.degraded_training(chain_names, plan.study.draws):
            usable = {clip: rows for clip, rows in self.rows(view).items() if clip in clean}
            noisy += usable.values()
            clips += usable.keys()
        targets = [clean[clip] for clip in clips]
        if all(np.array_equal(target, targets[0]) for target in targets):
            raise UserError(
                f"'{self._model_name}' gives no two different training pairs for {chain_names[0]}, "
                "so no denoiser can be fitted. Try `check --model`."
            )
        speakers = codes([paired.data.corpus.clips[clip].speaker for clip in clips])
        return Pairs(
            np.concatenate(noisy, dtype=np.float64),
            np.concatenate(targets, dtype=np.float64),
            speakers,
        )

    def denoiser(self, system: System, condition: Condition) -> Fitted:
        denoiser = system.denoiser
        assert denoiser
        names = tuple(self._plan.pair_chains(denoiser.regime, condition))

        def fit() -> Fitted:
            pairs = self._pairs(names)
            content = array_fingerprint([pairs.noisy, pairs.clean, pairs.speaker])
            key = fingerprint("denoiser", denoiser.fingerprint, content)
            return Fitted(key, self._plan.store.remembered_arrays(key, lambda: denoiser.fit(pairs)))

        return self._once((denoiser.fingerprint, names), fit)

    def denoised(self, system: System, condition: Condition, rows: Rows) -> Rows:
        if not system.denoiser or not condition.test.steps or not rows:
            return rows
        vectors = np.concatenate(list(rows.values()), dtype=np.float64)
        cleaned = system.denoiser.apply(self.denoiser(system, condition).state, vectors)
        return dict(zip(rows, cleaned[:, None], strict=True))

    def scores(
        self, system: System, task: Task, condition: Condition, denoise_for: Condition | None = None
    ) -> Scores:
        """A trial on which the model failed scores -inf.

        `denoise_for` applies the denoiser as it is for another condition, to measure its cost.
        """
        folds = [
            self._fold(system, task, fold, condition, denoise_for or condition)
            for fold in task.protocol.folds
        ]
        return {
            name: np.concatenate([fold.get(name, fold["score"]) for fold in folds])
            for name in max(folds, key=len)
        }

    def forget_enrolments(self) -> None:
        self._enrolled.clear()

    def _fold(
        self, system: System, task: Task, fold: Trials, condition: Condition, denoise_for: Condition
    ) -> Scores:
        enrol_view, test_view = self._plan.sides(task, fold, condition)
        enrol_rows = self.rows(enrol_view)
        if denoise_for.enrol.steps:
            enrol_rows = self.denoised(system, denoise_for, enrol_rows)
        test_rows = self.denoised(system, denoise_for, self.rows(test_view))
        enrolments, enrolled = self._items(
            enrol_view, enrol_rows, fold.enrol_clips, fold.enrol_names
        )
        tests, tested = self._items(
            test_view, test_rows, [[c] for c in test_view.clips], fold.test_names
        )
        # No back end gets to see who speaks in a test clip.
        tests = replace(tests, speakers=[""] * len(tests))
        enrol, test = enrolled[fold.enrol], tested[fold.test]
        scored = (enrol >= 0) & (test >= 0)
        result = {"score": np.full(len(scored), -np.inf)}
        if condition.enrol.steps:  # Degraded enrolments serve one condition, so need not pile up.
            self.forget_enrolments()
        if scored.any():
            cohort = self._cohort(system, denoise_for)
            found = self._score(system, cohort, enrolments, tests, enrol[scored], test[scored])
            for name, values in found.items():
                if not np.isfinite(values).all():
                    raise UserError(f"The back end of '{system.name}' gave NaN or infinite scores.")
                result.setdefault(name, np.full(len(scored), -np.inf))[scored] = values
        return result

    def _cohort(self, system: System, denoise_for: Condition) -> Cohort | None:
        if (norm := system.norm) is None:
            return None
        members = self._once(norm.fingerprint, lambda: norm.choose(self._training(norm.trains_on)))
        if norm.trains_on == "multi":  # These members stand for test clips, and are treated alike.
            rows = self.denoised(system, denoise_for, dict(enumerate(members.rows)))
            members = replace(members, rows=list(rows.values()))
        return self._once(
            (system.backend.fingerprint, members.fingerprint),
            lambda: Cohort(system.backend, self.backend(system).state, members),
        )

    def _score(
        self,
        system: System,
        cohort: Cohort | None,
        enrolments: Items,
        tests: Items,
        enrol: Indices,
        test: Indices,
    ) -> Scores:
        backend, norm, fitted = system.backend, system.norm, self.backend(system)
        models_key = fingerprint(backend.fingerprint, fitted.key, enrolments.fingerprint)

        def models() -> Any:
            if models_key not in self._enrolled:
                self._enrolled[models_key] = backend.enrol(fitted.state, enrolments)
            return self._enrolled[models_key]

        def remembered(more: object, compute: Callable[[], Scores]) -> Scores:
            if not backend.slow:
                return compute()
            trials = array_fingerprint([enrol, test])
            key = fingerprint("scores", models_key, tests.fingerprint, trials, more)
            return self._plan.store.remembered_arrays(key, compute)

        raw = remembered(None, lambda: backend.score(fitted.state, models(), tests, enrol, test))
        if not norm or not cohort:
            return raw

        def normalised() -> Scores:
            scored = Scored(raw["score"], models(), len(enrolments), tests, enrol, test)
            return {"score": norm.apply(scored, cohort)}

        return remembered([norm.fingerprint, cohort.items.fingerprint], normalised)
