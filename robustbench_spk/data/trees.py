"""Corpora that are folder trees: a folder per speaker, VoxCeleb, CN-Celeb and LibriSpeech."""

import os
import re
from fnmatch import fnmatch
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import AudioRef, Clip, Corpus
from robustbench_spk.core.text import plain_name, read_text
from robustbench_spk.data.rows import UNKNOWN_SPEAKER, make_clip, make_corpus
from robustbench_spk.data.text_tables import Row, read_table
from robustbench_spk.dsp.audio import audio_files

_VOXCELEB = {"speaker": ("voxceleb1_id", "voxceleb2_id"), "gender": ("sex",)}
_CN_CELEB = re.compile(r"id\d{5}-(enroll|[a-z_]+-\d+-\d+)")
_GROUPINGS = re.compile(r"train|dev|test|eval|valid(ation)?|enroll?|(fe)?male|clean|dr[1-8]", re.I)
_YEAR = r"(19|20)\d\d"
_NAMED_DATE = (
    r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|jan(uary)?|feb(ruary)?|mar(ch)?"
    r"|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
)
# The end of the path of a folder that is a day, a week, a month or a year.
_DATE = re.compile(
    rf"(?<!\d)({_YEAR}[-_. ]?[01]\d[-_. ]?[0-3]\d|\d\d?[-_.]\d\d?[-_.]{_YEAR})(?!\d)[^/]*$"
    rf"|/{_YEAR}([-_./][wq]?\d\d?){{0,2}}$"
    rf"|/[\d_. -]*(day|week|month|{_NAMED_DATE})[\d_. -]*$",
    re.I,
)

FOLDER_AS_SPEAKER = "folder_as_speaker"
"""The label of a clip that needed no speaker, and was given its folder's name as one."""


def read_tree(folder: Path, needs_speakers: bool = True) -> Corpus:
    folder = Path(os.path.abspath(folder))
    files = audio_files(folder)
    if not files:
        raise UserError(f"'{folder}' holds no manifest, wav.scp or audio files.")
    if all(
        file.stem.startswith(f"{file.parent.parent.name}-{file.parent.name}-") for file in files
    ):
        return make_corpus(folder, _librispeech(folder, files))
    if all(re.fullmatch(r"id\d{5}", file.parent.parent.name) for file in files):
        return make_corpus(folder, _voxceleb(folder, files))
    if all(_CN_CELEB.fullmatch(file.stem) for file in files):
        return make_corpus(folder, _cn_celeb(files))
    root = Path(os.path.commonpath([file.parent for file in files]))
    if not needs_speakers and not _could_be_speakers(root, files):
        names = {file.relative_to(root).as_posix(): AudioRef(file) for file in files}
        return make_corpus(folder, [make_clip(*own, UNKNOWN_SPEAKER, {}) for own in names.items()])
    labels = {} if needs_speakers else {FOLDER_AS_SPEAKER: "yes"}
    return make_corpus(folder, _folder_per_speaker(root, files, labels))


def _could_be_speakers(root: Path, files: list[Path]) -> bool:
    """False if some files lie loose, most folders are dates, or each holds one recording."""
    if any(file.parent == root for file in files):
        return False
    folders = {root / file.relative_to(root).parts[0] for file in files}
    n_dates = sum(bool(_DATE.search(folder.as_posix())) for folder in folders)
    return len(folders) < len(files) and 2 * n_dates <= len(folders)


def _nearby(folder: Path, name: str) -> list[Path]:
    """Metadata files in the folder, one level below it or up to two above."""
    pattern = f"{name}*"  # They may be compressed.
    places = (
        folder.glob(f"*/{pattern}"),
        *(p.glob(pattern) for p in (folder, *folder.parents[:2])),
    )
    return [path for found in places for path in sorted(found) if fnmatch(plain_name(path), name)]


def _librispeech(folder: Path, files: list[Path]) -> list[Clip]:
    genders: dict[str, str] = {}
    for path in _nearby(folder, "SPEAKERS.TXT"):
        genders |= dict(re.findall(r"^ *(\d+) *\| *(\w)", read_text(path, "speaker list"), re.M))
    clips = []
    for file in files:
        speaker = file.parent.parent.name
        labels = {
            "session": f"{speaker}-{file.parent.name}",
            "gender": genders.get(speaker, ""),
            "language": "en" if genders else "",
            "subset": file.parents[2].name,
        }
        clips.append(make_clip(file.stem, AudioRef(file), speaker, labels))
    return clips


def read_voxceleb_speakers(path: Path) -> dict[str, Row]:
    """Read each speaker's labels from VoxCeleb's metadata, without those that name the person."""
    what = "VoxCeleb metadata"
    rows = read_table(path, read_text(path, what), what, _VOXCELEB, tuple(_VOXCELEB))
    kept = ("gender", "nationality", "set")
    return {row["speaker"]: {key: row.get(key, "") for key in kept} for _, row in rows}


def _voxceleb(folder: Path, files: list[Path]) -> list[Clip]:
    speakers: dict[str, Row] = {}
    for path in _nearby(folder, "vox[12]_meta.csv"):
        speakers |= read_voxceleb_speakers(path)
    clips = []
    for file in files:
        speaker, video, _ = parts = file.parts[-3:]
        labels = {"session": video, **speakers.get(speaker, {})}
        clips.append(make_clip("/".join(parts), AudioRef(file), speaker, labels))
    return clips


def _cn_celeb(files: list[Path]) -> list[Clip]:
    """The clips of CN-Celeb's `eval` folder, where a file's name starts with the speaker."""
    clips = []
    for file in files:
        speaker, genre, *_ = file.stem.split("-")
        # An enrolment is joined from several videos, and is a session of its own.
        labels = {"session": genre} if genre == "enroll" else {"genre": genre}
        clips.append(make_clip(file.stem, AudioRef(file), speaker, labels))
    return clips


def _folder_per_speaker(root: Path, files: list[Path], labels: Row) -> list[Clip]:
    """SPEAKER/clip or SPEAKER/SESSION/clip, below the deepest folder that holds everything."""
    paths = [file.relative_to(root) for file in files]
    if loose := [path for path in paths if len(path.parts) == 1]:
        raise UserError(
            f"'{root / loose[0]}' is not in a speaker's folder. Give each of two or more speakers "
            "a folder, or list the files in a manifest with the columns path and speaker."
        )
    if sets := sorted({path.parts[0] for path in paths if _GROUPINGS.fullmatch(path.parts[0])}):
        raise UserError(
            f"'{root / sets[0]}' looks like a data set, not a speaker. Name the folder that holds "
            "the speakers' folders, or list the files in a manifest."
        )
    if deep := [path for path in paths if len(path.parts) > 2]:
        speaker, *session, _ = deep[0].parts
        notice(
            f"In '{root}', '{speaker}' is taken as a speaker and '{'/'.join(session)}' "
            "as a session."
        )
    clips = []
    for path in paths:
        speaker, *session, _ = path.parts
        own = labels | {"session": "/".join(session)}
        clips.append(make_clip(path.as_posix(), AudioRef(root / path), speaker, own))
    return clips
