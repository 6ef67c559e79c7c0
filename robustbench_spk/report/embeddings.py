"""The embeddings of a finished run. It does not store them, so they come through the cache."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from robustbench_spk.core.errors import UserError, among, some
from robustbench_spk.evaluation.evaluator import Evaluator
from robustbench_spk.results.folder import RunFolder
from robustbench_spk.study.files import make_study
from robustbench_spk.study.keys import Keys
from robustbench_spk.study.resolve import make_plan


def embeddings(
    run: RunFolder, name: str, condition: str, settings: Mapping[str, Any]
) -> pd.DataFrame:
    """`name` is a model's or a system's. `settings` are those that a run folder does not keep."""
    systems = {entry["system"]: entry for entry in run.info["systems"]}
    # A model's first system has no treatment.
    named = {entry["model"]: entry for entry in reversed(systems.values())} | systems
    stored = named[among(name, [*run.info["models"], *systems], "model or system")]
    conditions = {entry["condition"]: entry["key"] for entry in run.info["conditions"]}
    wanted = conditions[among(condition, conditions, "condition")]

    # The study file of `ship` names all the speakers, though it may have tested half of them.
    plan = make_plan(make_study(run.path, {"half": run.info["study"].get("half"), **settings}))
    keys = Keys(plan)
    system = next((s for s in plan.systems if keys.system(s) == stored["key"]), None)
    heard = next((c for c in plan.all_conditions if keys.condition(c) == wanted), None)
    same_clips = keys.hashes["audio"] == run.info["hashes"]["audio"]
    if not (system and heard and same_clips):
        found = {name: system, condition: heard, run.info["data"]["name"]: same_clips}
        raise UserError(
            f"Since the run, the content of {some([n for n, same in found.items() if not same])} "
            "has changed, so its embeddings cannot be given. Restore that, or evaluate again. "
            "Give code in the form that the run had it: as a spec, or as the function itself."
        )
    if not system.model.embeds:
        raise UserError(f"'{system.model.name}' computes no embedding.")
    if heard.attack:
        raise UserError("An attack has audio for each trial, so a clip has no one embedding.")

    clips, tested = plan.test.data.corpus.clips, plan.test_clips(heard)
    # A model that was computed elsewhere has degraded versions of the tested clips only.
    whole = system.model.frontend.listens or not heard.test.steps
    audio = replace(tested, clips=tuple(range(len(clips)))) if whole else tested
    with Evaluator.open(plan) as evaluator:
        rows = evaluator.pipeline(system).embeddings(audio, heard.test)
    matrix = np.full((len(clips), max((row.size for row in rows.values()), default=0)), np.nan)
    for clip, row in rows.items():
        matrix[clip] = row[0]
    index = [(clip.id, clip.speaker) for clip in clips]
    return pd.DataFrame(matrix, pd.MultiIndex.from_tuples(index, names=["id", "speaker"]))
