"""Upgrade imported results whose audio `perturb` wrote in format 1.

They are stored under the keys that the audio had in release 0.1.0. Then, a test always heard
every other recording of a folder, the rooms ignored the seed, and every stress had version 1.
"""

from collections import defaultdict
from importlib.metadata import version

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.models.imported import ImportedFiles, imported_files
from robustbench_spk.models.model import Model
from robustbench_spk.perturb.base import Stress
from robustbench_spk.perturb.chain import Chain, Step
from robustbench_spk.perturb.noise import Noise
from robustbench_spk.perturb.noise_sources import Mixture
from robustbench_spk.study.plan import Plan

_ROOM_FAMILIES = ("reverb", "replay", "distance")


def adopt_older_results(plan: Plan, model: Model, imported: ImportedFiles) -> None:
    """Let today's keys find such results, and note in the plan where their audio differs."""
    older = {}
    for audio in plan.audio_by_model(model):
        if not (lacking := imported.lacking(audio.clips, audio.content_keys())):
            continue
        drawn, data = audio.degradation, audio.data
        chains = _fingerprints(audio.chain, plan.stress.expanded.snr_reference)
        identities = [f"{chain}/{drawn.seed}/{drawn.side}/{drawn.repeat}" for chain in chains]
        for clip in lacking:
            keys = [
                fingerprint(1, data.digests[clip], data.corpus.clips[clip].id, i)
                for i in identities
            ]
            if imported.adopt(audio.key(clip), keys):
                older[audio.chain.name] = audio.chain
    if not older:
        return
    plan.notes.append(
        f"The results of {model.name} under {some(list(older))} are for audio that release 0.1.0 "
        "wrote. Its noise was too loud on clips with rumble, and too faint on narrow-band clips."
    )
    redrawn = [name for name, chain in older.items() if not _same_draws(chain, plan.study.seed)]
    if redrawn and not all(map(imported_files, plan.models)):
        raise UserError(
            f"'{imported.source}' is for audio that release 0.1.0 drew, and the other models would "
            f"hear other audio under {some(sorted(redrawn))}. Run it alone, or repeat `perturb`."
        )
    plan.drawn_by.update(dict.fromkeys(redrawn, "0.1.0"))


def _fingerprints(chain: Chain, snr_reference: str) -> list[str]:
    """One for folders that were halved, and one for those with `split: false`."""

    def content(step: Step, stride: int) -> tuple[str, ...]:
        identity, release = _identity(step.stress, stride), _version(step, snr_reference)
        return "test", step.family, identity, release, str(step.level)

    return [fingerprint([content(step, stride) for step in chain.steps]) for stride in (2, 1)]


def _same_draws(chain: Chain, seed: int) -> bool:
    """Whether today's audio differs from that of format 1 by the level of its noise at most."""
    rooms = any(step.family in _ROOM_FAMILIES for step in chain.steps)
    return not chain.recordings and not (rooms and seed)


def _version(step: Step, snr_reference: str) -> str:
    rooms = f"1-{version('pyroomacoustics')}"
    versions = {
        "noise": f"1-{snr_reference}",
        "reverb": "1" if step.stress.sources else rooms,
        "microphone": "1",
        "length": "1",
        "replay": rooms,
        "distance": f"{rooms}-{snr_reference}",
        "audiomentations": f"1-{version('audiomentations')}",
    }
    return versions.get(step.family, step.stress.version)


def _identity(stress: Stress, stride: int) -> str:
    if not stress.sources:
        return stress.identity
    if isinstance(stress, Noise) and isinstance(mixture := stress.source, Mixture):
        by_talker = defaultdict(list)
        for recording, talker in zip(
            mixture.pool.recordings[::stride], mixture.talker[::stride], strict=True
        ):
            by_talker[talker].append(recording.digest)
        return fingerprint(mixture.count, list(by_talker.values()))
    if noise := getattr(stress, "noise", None):  # A distance.
        return fingerprint(_identity(noise, stride))
    halved = fingerprint(sorted(stress.sources)[::stride])
    # A transform of audiomentations has settings too; measured responses are their pool alone.
    return stress.identity_with(halved) if hasattr(stress, "identity_with") else halved
