"""Pools of recordings, ordered and split by content so that names and places do not matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from robustbench_spk.core.errors import UserError, existing
from robustbench_spk.core.fingerprints import fingerprint
from robustbench_spk.core.records import AudioRef, Samples
from robustbench_spk.dsp.audio import audio_files, read
from robustbench_spk.dsp.inspection import inspect_audio, refuse_unusable
from robustbench_spk.perturb.base import Resources
from robustbench_spk.perturb.profiles import Profile

_KEPT_SECONDS = 20


class FolderProfile(Profile):
    """`include` holds glob patterns; `split: false` gives the test every recording."""

    folder: Path
    include: tuple[str, ...] = ("*",)
    split: bool = True


@dataclass(frozen=True)
class Recording:
    name: str
    audio: AudioRef
    digest: str
    seconds: float

    def samples(self) -> Samples:
        return _kept(self) if self.seconds <= _KEPT_SECONDS else read(self.audio)


@lru_cache(maxsize=512)
def _kept(recording: Recording) -> Samples:
    return read(recording.audio)


@dataclass(frozen=True)
class Pool:
    recordings: tuple[Recording, ...]

    @property
    def identity(self) -> str:
        return fingerprint([recording.digest for recording in self.recordings])

    @property
    def digests(self) -> frozenset[str]:
        return frozenset(recording.digest for recording in self.recordings)

    @classmethod
    def of(
        cls, names: Sequence[str], refs: Sequence[AudioRef], resources: Resources, split: bool
    ) -> "Pool":
        """In order of content hash, the test takes every other recording and fitting the rest."""
        facts = inspect_audio(refs, resources.store)
        refuse_unusable(refs, facts, "Remove or repair them.")
        unique = {
            found.digest: Recording(name, ref, found.digest, found.seconds)
            for name, ref, found in zip(names, refs, facts, strict=True)
        }
        ordered = tuple(unique[digest] for digest in sorted(unique))
        if resources.role == "test":
            return cls(ordered[::2] if split else ordered)
        # Another folder of the test may hold some of this one's recordings.
        left = tuple(one for one in ordered[1::2] if one.digest not in resources.withheld)
        if not split or not left:
            raise UserError(
                f"The test uses every recording in '{refs[0].path.parent}', so none is left to fit "
                "on. Give a folder of several with splitting on, or fit on another kind of stress."
            )
        return cls(left)

    @classmethod
    def from_folder(
        cls, profile: FolderProfile, resources: Resources, channel: int | None = None
    ) -> "Pool":
        folder = existing(profile.folder, "folder of recordings")
        paths = audio_files(folder) if folder.is_dir() else [folder]
        paths = [path for path in paths if any(map(path.match, profile.include))]
        if not paths:
            raise UserError(f"'{folder}' holds no audio files. Name a folder of recordings.")
        root = folder if folder.is_dir() else folder.parent
        names = [path.relative_to(root).as_posix() for path in paths]
        refs = [AudioRef(path, channel=channel) for path in paths]
        return cls.of(names, refs, resources, profile.split)
