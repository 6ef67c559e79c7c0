"""Train an extractor into a model folder. Repeating the call resumes it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.files import write_text
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import SAMPLE_RATE, Corpus, Trials
from robustbench_spk.core.store import Store
from robustbench_spk.data.dataset import Dataset
from robustbench_spk.frontends.cards import Card
from robustbench_spk.frontends.model_folder import (
    DESCRIPTION,
    WEIGHTS,
    Description,
    read_description,
)
from robustbench_spk.frontends.training_record import TrainingRecord, packed
from robustbench_spk.perturb.base import Resources
from robustbench_spk.perturb.chain import Chain
from robustbench_spk.perturb.spec import ChainBuilder
from robustbench_spk.training.crops import CropBatches, DecodedCorpus
from robustbench_spk.training.loop import Trainer, save_tensors
from robustbench_spk.training.recipe import Recipe
from robustbench_spk.training.validation import development_eer_pct

_PROGRESS, _CHECKPOINT, _AUDIO = "progress.json", "checkpoint.safetensors", "audio.f16"
_BABBLE_CLIPS = 400
_REPORT_AT = (0.25, 0.5, 0.75, 0.9, 1.0)


@dataclass(frozen=True)
class Job:
    """A checked request to train."""

    recipe: Recipe
    data: Dataset
    dev: tuple[Dataset, Trials] | None
    out: Path
    store: Store
    device: str
    loaders: int


def train(job: Job) -> Description:
    """Train a model. The checkpoint with the lowest development EER is kept, or else the last."""
    chains = _augmentation(job)
    stress = [chain.fingerprint for chain in chains]
    dev = job.dev and [job.dev[0].fingerprint, job.dev[0].trials_fingerprint(job.dev[1])]
    identity = fingerprint(job.recipe.model_dump(mode="json"), job.data.fingerprint, dev, stress)
    if (job.out / DESCRIPTION).exists():
        if (finished := read_description(job.out)).training.get("identity") != identity:
            raise UserError(f"'{job.out}' holds another model. Choose another --out.")
        return finished
    if len(job.data.corpus.speakers) < 2:
        raise UserError("Training needs two speakers or more.")
    for chain in chains:
        chain.prepare()
    progress = _claimed(job.out, identity)
    audio = DecodedCorpus(job.data.corpus, job.data.digests, job.out / _AUDIO)
    batches = CropBatches(job.data.corpus, audio, chains, job.recipe)
    trainer = Trainer(job.recipe, batches, torch.device(job.device), job.out / _CHECKPOINT)
    reports = {max(1, round(share * job.recipe.steps)) for share in _REPORT_AT}
    losses = []
    for loss in trainer.run(job.loaders):
        if not np.isfinite(loss):
            raise UserError("Training diverged. Start again with a lower --learning-rate.")
        losses.append(loss)
        if trainer.step in reports:
            _report(job, trainer, progress, float(np.mean(losses[-50:])))
    description = Description(
        architecture=job.recipe.architecture,
        card=_card(job, trainer, chains, hours=audio.ends[-1] / SAMPLE_RATE / 3600),
        training={
            **progress,
            "recipe": job.recipe.model_dump(mode="json", exclude={"architecture"}),
            "precision": "bf16" if trainer.bf16 else "float32",
        },
        trained_on=TrainingRecord(
            audio=packed(job.data.digests),
            speakers=packed(job.data.corpus.speakers),
            noise=packed(part for chain in chains for part in chain.ingredients),
            development=packed(job.dev[0].digests if job.dev else []),
        ),
    )
    write_text(job.out / DESCRIPTION, description.model_dump_json(indent=2) + "\n")
    for name in (_PROGRESS, _CHECKPOINT, _AUDIO):
        (job.out / name).unlink(missing_ok=True)
    return description


def _claimed(out: Path, identity: str) -> dict[str, Any]:
    if (out / _PROGRESS).exists():
        progress = json.loads((out / _PROGRESS).read_bytes())
        if progress["identity"] == identity:
            return progress
    if out.exists() and any(out.iterdir()):
        raise UserError(f"'{out}' holds other files or another training. Choose another --out.")
    progress = {"identity": identity, "reports": {}}
    write_text(out / _PROGRESS, json.dumps(progress))
    return progress


def _augmentation(job: Job) -> list[Chain]:
    """The chains to augment with. The role "train" gives other noise and rooms than a test's."""
    clips = job.data.corpus.clips
    voices = Corpus(job.data.corpus.name, clips[:: -(-len(clips) // _BABBLE_CLIPS)])
    speaker_of = {
        digest: clip.speaker for digest, clip in zip(job.data.digests, clips, strict=True)
    }
    resources = Resources(job.store, lambda: voices, "train", "clip", speaker_of=lambda: speaker_of)
    builder = ChainBuilder(resources, job.recipe.stress)
    return [chain for spec in job.recipe.stress for chain in builder.chains(spec)]


def _report(job: Job, trainer: Trainer, progress: dict[str, Any], loss: float) -> None:
    crops = trainer.step * job.recipe.batch
    report = {"loss": round(loss, 3)}
    if job.dev:
        data, trials = job.dev
        report["dev_eer_pct"] = round(development_eer_pct(trainer.network, data.corpus, trials), 3)
    notice(
        f"After {crops:,} crops: " + ", ".join(f"{key} {value}" for key, value in report.items())
    )
    progress["reports"][str(crops)] = report
    if not job.dev or all(
        report["dev_eer_pct"] <= r["dev_eer_pct"] for r in progress["reports"].values()
    ):
        save_tensors(trainer.network.state_dict(), job.out / WEIGHTS)
        progress["kept_after_crops"] = crops
    write_text(job.out / _PROGRESS, json.dumps(progress))
    trainer.save()


def _card(job: Job, trainer: Trainer, chains: list[Chain], hours: float) -> Card:
    corpus, shape = job.data.corpus, job.recipe.architecture
    parameters = sum(parameter.numel() for parameter in trainer.network.parameters())
    kind = "x-vector TDNN" if shape.kind == "tdnn" else "ResNet-34"
    features = f"{shape.cepstra} MFCCs" if shape.cepstra else f"{shape.bands} mel bands"
    speech = "synthetic speech" if corpus.synthetic else "speech"
    amount = f"{hours:.1f} h of {speech}, {len(corpus.speakers):,} speakers"
    return Card(
        architecture=f"{kind} of width {shape.width} over {features}, {parameters:,} parameters",
        training_data=f"{amount} ({corpus.name})",
        source="robustbench-spk train",
        languages=tuple(sorted({clip.label("language") for clip in corpus.clips} - {""})),
        augmentation=", ".join(job.recipe.stress) or "none",
        trained_with=tuple(dict.fromkeys(family for chain in chains for family in chain.families)),
    )
