"""The fingerprints that chains had in format 1 of `perturb`'s output.

Results that users computed for that audio are stored under them. Then, a test always heard every
other recording of a folder, the rooms ignored the seed, and every stress had version 1.
"""

from collections import defaultdict
from importlib.metadata import version

from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.perturb.base import Stress
from robustbench_spk.perturb.chain import Chain, Step
from robustbench_spk.perturb.noise import Noise
from robustbench_spk.perturb.noise_sources import Mixture

_ROOM_FAMILIES = ("reverb", "replay", "distance")


def fingerprints(chain: Chain, snr_reference: str) -> list[str]:
    """One for folders that were halved, and one for those with `split: false`."""
    return [
        fingerprint(
            [
                (
                    "test",
                    s.family,
                    _identity(s.stress, stride),
                    _version(s, snr_reference),
                    str(s.level),
                )
                for s in chain.steps
            ]
        )
        for stride in (2, 1)
    ]


def same_draws(chain: Chain, seed: int) -> bool:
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
