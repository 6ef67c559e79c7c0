"""Carry out a plan and write its run folder."""

import tempfile
from pathlib import Path

from robustbench_spk.analysis.sentences import sentences
from robustbench_spk.analysis.verdicts import judge
from robustbench_spk.core.progress import track
from robustbench_spk.core.store import Store
from robustbench_spk.results import writer
from robustbench_spk.results.run import Run
from robustbench_spk.runner import exhibits, records
from robustbench_spk.runner.features import Features
from robustbench_spk.runner.identifying import identify
from robustbench_spk.runner.ledger import Ledger
from robustbench_spk.runner.plan import Plan
from robustbench_spk.runner.precision import check_precision
from robustbench_spk.runner.scoring import Scorer
from robustbench_spk.runner.verification import Verification
from robustbench_spk.systems.conditions import Condition
from robustbench_spk.systems.fitted import FittedBackend, FittedDenoiser
from robustbench_spk.systems.system import System


def execute(plan: Plan, folder: Path) -> Run:
    with (
        writer.claimed(folder, str(plan.hashes["study"])),
        tempfile.TemporaryDirectory() as scratch,
    ):
        features, ledger = Features(plan, Store(Path(scratch))), Ledger(plan.store)
        parity = check_precision(plan)
        features.compute(features.backlog())
        verification = Verification(plan, features, ledger, folder)
        points, scorer = {}, None
        for index, system in track(enumerate(plan.systems), "Scoring", len(plan.systems)):
            if scorer is None or system.model_name != plan.systems[index - 1].model_name:
                scorer = Scorer(plan, features, system.model_name)
                if system.model.backend is None:
                    siblings = [s for s in plan.systems if s.model_name == system.model_name]
                    exhibits.project(plan, scorer, siblings, ledger)
            points[system.name] = verification.run(scorer, system, index)
            identify(plan, scorer, system, ledger)
            _save_fitted(plan, scorer, system, folder, ledger)
        records.enter_audio(plan, features, ledger)
        if plan.study.listen:
            exhibits.listening(plan, ledger)
        tables = ledger.tables() | {"trials": records.trial_table(plan)}
        tables |= judge(tables, plan.study.breaking_eer)
        info = records.manifest(plan, features, points, parity)
        info |= {"verdicts": sentences(tables), "tables": writer.write_tables(folder, tables)}
        writer.write_manifest(folder, info)
    return Run.open(folder)


def _save_fitted(plan: Plan, scorer: Scorer, system: System, folder: Path, ledger: Ledger) -> None:
    """Each fitted back end and denoiser is one file, however many systems share it."""
    if system.model.backend or not (system.training or system.denoiser):
        return
    clean = scorer.rows(plan.sides(plan.main, plan.main.protocol.trials, Condition())[1])
    size = next(iter(clean.values())).shape[1]
    parts: list[tuple[str, str, str, FittedBackend | FittedDenoiser]] = []
    if (fitted := scorer.backend(system)).state:
        parts.append(
            (
                "backend",
                "",
                fitted.key,
                FittedBackend(system.backend_name, system.backend, fitted.state, size),
            )
        )
    for condition in plan.audio_conditions[1:] if system.denoiser else []:
        assert system.denoiser
        fitted = scorer.denoiser(system, condition)
        stored = FittedDenoiser(system.denoiser_name, system.denoiser, fitted.state, size)
        parts.append(("denoiser", condition.name, fitted.key, stored))
    for kind, condition_name, key, stored_part in parts:
        file = f"fitted/{kind}-{key[:12]}.safetensors"
        stored_part.save(folder / file)
        ledger.add(
            "fitted",
            [{"system": system.name, "kind": kind, "condition": condition_name, "file": file}],
        )
