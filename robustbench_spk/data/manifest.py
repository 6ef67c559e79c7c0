"""Manifests: CSV, TSV or JSON Lines with a row per clip. Common Voice's TSVs are of this kind."""

import csv
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.records import AudioRef, Corpus
from robustbench_spk.core.text import read_text
from robustbench_spk.data.inline import InlineManifest
from robustbench_spk.data.rows import make_clip, make_corpus, seconds
from robustbench_spk.data.text_tables import Row, canonical, json_objects, read_table

SYNONYMS = {
    "path": (
        *("file", "wav", "audio", "filename", "file_path", "audio_path", "audio_filepath"),
        *("wav_path", "audio_file", "wav_file", "wav_filename"),
    ),
    "speaker": (
        "speaker_id",
        "spk",
        "spk_id",
        "client_id",
        "speaker_name",
        "talker",
        "spkr",
        "subject",
        "subject_id",
        "participant",
        "reader",
        "actor",
        "person",
        "label",
    ),
    "id": ("utt", "utt_id", "utterance_id", "clip_id", "key"),
    "session": ("session_id", "video", "video_id", "chapter", "chapter_id"),
    "language": ("lang", "locale", "language_code"),
    "gender": ("sex",),
    "start": ("start_s", "start_sec", "start_seconds", "start_time", "begin", "onset", "offset"),
    "end": ("end_s", "end_sec", "end_seconds", "end_time", "stop"),
    "duration": ("dur", "duration_s", "duration_sec", "duration_seconds"),
}
_REQUIRED = ("path", "speaker")
_OTHER_TIMES = re.compile(r"(start|begin|onset|offset|end|stop)(_.*)?")
_NOT_SECONDS = 50
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")


def read_manifest(path: Path, text: str | None = None) -> Corpus:
    """The corpus in a manifest file, or in `text` as if that file held it."""
    text = read_text(path, "manifest") if text is None else text
    if path.suffix.lower() in (".jsonl", ".json", ".ndjson"):
        rows = list(_json_rows(path, text))
    else:
        rows = list(read_table(path, text, "manifest", SYNONYMS, _REQUIRED))
    for number, row in rows:
        if missing := [name for name in _REQUIRED if not row.get(name)]:
            raise UserError(f"Line {number} of '{path}' has no {missing[0]}. Fill it in.")
        row["path"] = row["path"].replace("\\", "/")
    absolute = [os.path.dirname(row["path"]) for _, row in rows if os.path.isabs(row["path"])]
    shared = os.path.commonpath(absolute) if absolute else ""
    root = path.parent
    if rows and not os.path.exists(root / rows[0][1]["path"]) and (root / "clips").is_dir():
        root /= "clips"  # Common Voice names its files relative to this folder.
    clips = []
    for number, row in rows:
        written = row.pop("path")
        audio = _audio(root / Path(written).expanduser(), row, f"Line {number} of '{path}'")
        # An id keys the clip's random draws, so it must not change when the folder moves.
        name = os.path.relpath(written, shared) if os.path.isabs(written) else written
        name = Path(name).as_posix() + (f"@{audio.start:g}" if audio.start else "")
        clips.append(make_clip(row.pop("id", "") or name, audio, row.pop("speaker"), row))
    return make_corpus(path, clips)


def _audio(file: Path, row: Row, where: str) -> AudioRef:
    """Takes the segment's times out of the row. A date is a label, not a time in the file."""
    if row.get("start") == "" and row.get("end"):
        raise UserError(f"{where} has an end but no start. Fill it in.")
    start_text, end_text = (
        "" if _DATE.match(row.get(key, "")) else row.pop(key, "") for key in ("start", "end")
    )
    if start_text and not end_text:
        end_text = row.pop("offset", "")  # Beside an onset, it is the end.
    for column, value in row.items():
        if (
            _OTHER_TIMES.fullmatch(column)
            and re.fullmatch(r"[\d.,:]+", value)
            and not _DATE.match(value)
        ):
            raise UserError(
                f"{where}: the column '{column}' looks like a time in the file. Give 'start' and "
                "'end' in seconds, or rename it."
            )
    start = seconds(start_text, where) if start_text else 0.0
    end = seconds(end_text, where) if end_text else None
    if start_text and row.get("duration"):
        duration = seconds(row["duration"], where)
        if end is None:
            end = start + duration
        elif duration and (per_second := (end - start) / duration) > _NOT_SECONDS:
            # SpeechBrain counts samples, and gives the duration of the whole file or the segment.
            raise UserError(
                f"{where}: the times seem to count samples ({per_second:.0f} for each second of "
                "its duration). Give 'start' and 'end' in seconds."
            )
    if end is not None and end <= start:
        raise UserError(f"{where}: the clip ends at {end:g} s, before its start at {start:g} s.")
    return AudioRef(file, start, end)


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, Row]]:
    for number, item in json_objects(path, text):
        values = [
            "" if isinstance(v, dict | list | None) else str(v).strip() for v in item.values()
        ]
        yield number, dict(zip(canonical(list(item), SYNONYMS), values, strict=True))


def manifest_text(frame: InlineManifest) -> str:
    """A data frame's manifest as CSV that can lie in any folder, with the same ids."""
    clips = read_manifest(frame.folder / "data frame", frame.text).clips
    rows = [
        {"id": clip.id, "path": clip.audio.path, "speaker": clip.speaker, **clip.labels}
        | (
            {"start": clip.audio.start, "end": clip.audio.end}
            if clip.audio.start or clip.audio.end
            else {}
        )
        for clip in clips
    ]
    text = io.StringIO()
    table = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    table.writeheader()
    table.writerows(rows)
    return text.getvalue()
