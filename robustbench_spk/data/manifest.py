"""Manifests: a table or JSON with a row per clip. Common Voice's TSVs are of this kind."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.progress import notice
from robustbench_spk.core.records import SAMPLE_RATE, Clip, Corpus
from robustbench_spk.data.arrow_tables import EMBEDDED
from robustbench_spk.data.inline import InlineManifest
from robustbench_spk.data.locations import data_root, locator
from robustbench_spk.data.rows import UNKNOWN_SPEAKER, make_clip, make_corpus
from robustbench_spk.data.stretches import convert_sample_times, drop_times_of_source, stretch
from robustbench_spk.data.text_tables import (
    SEPARATORS,
    Row,
    canonical,
    is_comment,
    is_json,
    json_objects,
    manifest_content,
    read_table,
    split_line,
)
from robustbench_spk.dsp.audio import SUFFIXES
from robustbench_spk.dsp.decoding import rate_and_seconds

SYNONYMS = {
    "path": (
        *("file", "wav", "audio", "filename", "file_path", "audio_path", "audio_filepath"),
        *("wav_path", "audio_file", "wav_file", "wav_filename", "audio_file_name"),
    ),
    "speaker": (
        *("speaker_id", "spk", "spk_id", "client_id", "speaker_name", "talker", "spkr", "subject"),
        *("subject_id", "participant", "reader", "actor", "person", "label"),
    ),
    "id": ("utt", "utt_id", "utterance_id", "clip_id", "key"),
    "session": ("session_id", "video", "video_id", "chapter", "chapter_id"),
    "language": ("lang", "locale", "language_code"),
    "gender": ("sex",),
    "start": (
        *("start_s", "start_sec", "start_seconds", "start_time", "begin", "begin_time", "onset"),
        "offset",
    ),
    "end": ("end_s", "end_sec", "end_seconds", "end_time", "stop"),
    "duration": ("dur", "duration_s", "duration_sec", "duration_seconds"),
    "vad": ("spans", "speech_spans", "speech_segments", "speech_timestamps", "vad_segments"),
    "audio_channel": (),
}
_REQUIRED = ("path", "speaker")
_PLACEHOLDER = re.compile(r"(\$?\{\w+\}|\$\w+)/+")

Rows = list[tuple[int, Row]]
"""The rows of a manifest, each with the number of its line."""


def read_manifest(path: Path, text: str | None = None, needs_speakers: bool = True) -> Corpus:
    """The corpus in a manifest file, or in `text` as if that file held it."""
    text = manifest_content(path) if text is None else text
    listed = _list_rows(path, text, needs_speakers)
    rows = listed or read_rows(path, text, _REQUIRED if needs_speakers else ("path",))
    for number, row in rows:
        if not (needs_speakers or row.get("speaker")):
            row["speaker"] = UNKNOWN_SPEAKER
        if missing := [name for name in _REQUIRED if not row.get(name)]:
            raise UserError(f"Line {number} of '{path}' has no {missing[0]}. Fill it in.")
        row["path"] = row["path"].replace("\\", "/")
    absolute = [os.path.dirname(row["path"]) for _, row in rows if os.path.isabs(row["path"])]
    shared = os.path.commonpath(absolute) if absolute else ""
    # A placeholder stands for the data root, and so does the start of a list with no header.
    marks = [_PLACEHOLDER.match(row["path"]) for _, row in rows]
    names: dict[bool, list[str]] = {True: [], False: []}
    for (_, row), mark in zip(rows, marks, strict=True):
        row["path"] = row["path"][mark.end() :] if mark else row["path"]
        names[bool(mark or listed)].append(row["path"])
    from_root, from_list = locator(names[True], path, data_root()), locator(names[False], path)
    located = [
        ((from_root if mark or listed else from_list)(row["path"]), row, f"Line {n} of '{path}'")
        for (n, row), mark in zip(rows, marks, strict=True)
    ]
    convert_sample_times(located)
    return make_corpus(path, [_clip(*place, shared) for place in located])


def _clip(file: Path, row: Row, where: str, shared_folder: str) -> Clip:
    written = row.pop("path")
    if EMBEDDED in row:
        written = row.pop(EMBEDDED)
        drop_times_of_source(file, row, where)
    if row.pop("_in_samples", ""):
        rate, _ = rate_and_seconds(file) or (SAMPLE_RATE, 0)
        times = [key for key in ("start", "end") if row.get(key, "").isdecimal()]
        row |= {key: repr(int(row[key]) / rate) for key in times}
    audio = stretch(file, row, where)
    # An id keys the clip's random draws, so it must not change when the folder moves.
    name = os.path.relpath(written, shared_folder) if os.path.isabs(written) else written
    name = Path(name).as_posix() + (f"@{audio.start:g}" if audio.start else "")
    name += f"#{audio.channel + 1}" if audio.channel else ""
    return make_clip(row.pop("id", "") or name, audio, row.pop("speaker"), row)


def read_rows(path: Path, text: str, required: Sequence[str]) -> Rows:
    """The rows of JSON, or of a table whose header has the required columns, under our names."""
    if is_json(text):
        return list(_json_rows(path, text))
    return list(read_table(path, text, "manifest", SYNONYMS, required))


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, Row]]:
    for number, item in json_objects(path, text):
        named = dict(zip(canonical(list(item), SYNONYMS), item.values(), strict=True))
        if isinstance(part := named.get("path"), dict):
            # SpeechBrain nests a segment, in samples; Hugging Face nests the path alone.
            nested = dict(zip(canonical(list(part), SYNONYMS), part.values(), strict=True))
            named |= nested | {"_in_samples": "yes" if nested.keys() & {"start", "end"} else ""}
        if isinstance(named.get("vad"), list):
            named["vad"] = json.dumps(named["vad"])
        cells = (
            "" if isinstance(v, dict | list | None) else str(v).strip() for v in named.values()
        )
        yield number, dict(zip(named, cells, strict=True))


def _list_rows(path: Path, text: str, needs_speakers: bool) -> Rows:
    """The rows of a list with no header: a speaker and a path on each line, in either order.

    Where speakers may be unknown, the paths may stand alone.
    """
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip(" \t,;")]
    lines = [(number, line) for number, line in lines if not is_comment(line)]
    if not lines or is_json(text):
        return []
    first = lines[0][1].strip()
    is_path = not re.search(r"[\s,;|]", first) or os.path.isfile(path.parent / first)
    if not needs_speakers and _is_audio(first) and is_path:
        return [(number, {"path": line.strip()}) for number, line in lines]
    for separator in (*SEPARATORS, " "):
        sounds = [_is_audio(cell) for cell in split_line(lines[0][1][:10_000], separator) if cell]
        if sounds in ([True, False], [False, True]):
            break
    else:
        return []
    columns, rows = _REQUIRED if sounds[0] else _REQUIRED[::-1], []
    for number, line in lines:
        if len(cells := [cell for cell in split_line(line, separator) if cell]) != 2:
            raise UserError(f"Line {number} of '{path}' must hold a {' and a '.join(columns)}.")
        rows.append((number, dict(zip(columns, cells, strict=True))))
    _refuse_other_labels(path, [row for _, row in rows])
    notice(f"'{path}' has no header, so '{rows[0][1]['speaker']}' is taken as a speaker.")
    return rows


def _is_audio(cell: str) -> bool:
    return os.path.splitext(cell)[1].lower() in SUFFIXES


def _refuse_other_labels(path: Path, rows: Sequence[Row]) -> None:
    """Refuse a list whose labels are not speakers, such as wav.scp or VoxCeleb's iden_split.txt."""
    labels = {row["speaker"] for row in rows}
    in_paths = {found for row in rows for found in re.findall(r"\b(id\d{5})/", row["path"])}
    if len(labels) == len(rows) or len(labels) < len(in_paths):
        raise UserError(
            f"'{path}' has no header, and values such as '{rows[0]['speaker']}' do not look like "
            "speakers. If they are, add a first line that names the columns: path and speaker."
        )


def manifest_text(frame: InlineManifest) -> str:
    """A data frame's manifest as CSV that can lie in any folder, with the same ids."""
    place = frame.folder / "data frame"
    rows = [_row(clip) for clip in read_manifest(place, frame.text, needs_speakers=False).clips]
    text = io.StringIO()
    table = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    table.writeheader()
    table.writerows(rows)
    return text.getvalue()


def _row(clip: Clip) -> dict[str, object]:
    audio = clip.audio
    row: dict[str, object] = {"id": clip.id, "path": audio.path, "speaker": clip.speaker}
    row |= clip.labels
    if audio.spans:
        row["vad"] = json.dumps(audio.spans)
    elif audio.start or audio.end:
        row |= {"start": audio.start, "end": audio.end}
    if audio.mix or audio.channel is not None:
        row["audio_channel"] = "mix" if audio.channel is None else audio.channel + 1
    return row
