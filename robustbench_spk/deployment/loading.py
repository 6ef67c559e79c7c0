"""Open a system, from its run or from the folder that it was saved to."""

import os
from functools import partial
from pathlib import Path

from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.records import AudioRef
from robustbench_spk.core.registry import Registry
from robustbench_spk.core.specs import Source, Spec
from robustbench_spk.deployment.description import Named
from robustbench_spk.deployment.folder import DESCRIPTION, read_saved, read_stages
from robustbench_spk.deployment.from_run import described
from robustbench_spk.deployment.parts import rebuilt_enhancer, rebuilt_model
from robustbench_spk.deployment.system import DeployedSystem
from robustbench_spk.dsp.channels import with_channel
from robustbench_spk.enhancers import ENHANCERS
from robustbench_spk.models import MODELS
from robustbench_spk.models.fitted_system import FittedSystem
from robustbench_spk.results.folder import MANIFEST, RunFolder


def open_system(
    path: Path,
    name: str | None,
    model: Source | os.PathLike[str] | None,
    enhance: Source | None,
    channel: int | str | None,
    device: str,
) -> DeployedSystem:
    """`model` and `enhance` name the system's own again, where they are code or have moved."""
    folder = existing(path, "run or saved system")
    folder = folder.parent if folder.name in (DESCRIPTION, MANIFEST) else folder
    if (folder / DESCRIPTION).is_file():
        saved = read_saved(folder)
        system, stages_of = saved.system, partial(read_stages, folder, saved)
        if name and name != system.name:
            raise UserError(f"'{folder}' holds the system '{system.name}', and not '{name}'.")
    elif (folder / MANIFEST).is_file():
        run = RunFolder.open(folder)
        system = described(run, name)
        stages_of = partial(FittedSystem.stored_in, run, system.name, "clean")
    else:
        raise UserError(
            f"'{folder}' is neither a run nor a saved system: it holds no {MANIFEST} or "
            f"{DESCRIPTION}. Name that folder first, and then the clips."
        )
    model = os.fspath(model) if isinstance(model, os.PathLike) else model
    built = rebuilt_model(system.model, model)
    enhancer = rebuilt_enhancer(system.enhancer, enhance)
    now: dict[str, object] = {"model": _moved(system.model, model, MODELS)}
    if system.enhancer:
        now["enhancer"] = _moved(system.enhancer, enhance, ENHANCERS)
    if channel is not None:
        now["channel"] = str(channel)
        with_channel(AudioRef(Path()), str(channel), "--channel")  # Refuses a typo at once.
    return DeployedSystem(system.model_copy(update=now), built, enhancer, stages_of(built), device)


def _moved(then: Named, given: Source | None, registry: Registry) -> Named:
    """With the place where the user says that it is now, which `save` then writes."""
    if not isinstance(given, str):
        return then
    return then.model_copy(update={"spec": Spec.of(given, registry).rebased(Path())})
