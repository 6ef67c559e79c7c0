"""From rows of text to a corpus: the one place where labels are tidied and checked."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from robustbench_spk.core.errors import UserError, some, suggest
from robustbench_spk.core.records import AudioRef, Clip, Corpus
from robustbench_spk.core.spelling import outline, printable, visible
from robustbench_spk.data.text_tables import Row, column_name

UNKNOWN_SPEAKER = "(unknown)"
"""The speaker of a clip that has none, where a reader is told to allow that."""

NO_VALUE = ("na", "n/a", "nan", "null", "none", "unknown", "?", "-")
"""What people and programs write for an empty cell."""

_GENDERS = {
    **dict.fromkeys(["m", "male", "man", "male_masculine"], "m"),
    **dict.fromkeys(["f", "female", "woman", "female_feminine"], "f"),
    **dict.fromkeys([*NO_VALUE, "u"], ""),
}
_SESSIONS = (
    re.compile(r"(^|/)id\d{5}/(?P<session>[^/]+)/\d{5}\.\w+$"),  # VoxCeleb's video, in a path
    re.compile(r"^id\d{5}-(?P<session>[\w-]{11})-\d{5}(-\d+)?$"),  # and in Kaldi's or lhotse's id.
    re.compile(r"id\d{5}[-/](?P<session>[a-z_]+-\d\d)-\d{3}\.\w+$"),  # CN-Celeb's video.
    re.compile(r"/(\d+)/(\d+)/(?P<session>\1-\2)-\d+\.\w+$"),  # LibriSpeech's chapter.
)


def seconds(text: str, where: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = float("nan")
    if not 0 <= value < float("inf"):
        raise UserError(f"{where}: '{text}' is not a time in seconds.")
    return value


def make_clip(
    clip_id: str, audio: AudioRef, speaker: str, labels: Row, recording: str = ""
) -> Clip:
    """A clip with tidied labels. A session not given comes from the names, or is `recording`."""
    audio = replace(audio, path=Path(os.path.abspath(audio.path)))
    tidy = {column: visible(value) for column, value in labels.items()}
    if not tidy.get("session"):
        tidy["session"] = _session_in(audio.path.as_posix(), clip_id, recording) or recording
    if gender := tidy.get("gender", "").lower():
        tidy["gender"] = _GENDERS.get(gender, gender)
    if language := tidy.get("language"):
        tidy["language"] = language.lower()
    if not (name := visible(speaker)):
        raise UserError(f"The speaker of '{clip_id}' is only invisible characters. Fill it in.")
    known = {column: value for column, value in tidy.items() if value}
    return Clip(printable(clip_id), audio, name, known)


def _session_in(*names: str) -> str:
    found = (pattern.search(name) for name in names for pattern in _SESSIONS)
    return next((printable(match["session"]) for match in found if match), "")


def make_corpus(source: Path, clips: Sequence[Clip]) -> Corpus:
    if not clips:
        raise UserError(f"'{source}' lists no clips.")
    if twice := [name for name, count in Counter(c.id for c in clips).items() if count > 1]:
        raise UserError(f"'{source}' lists {some(twice)} more than once. Give each clip one row.")
    spellings = defaultdict(set)
    for clip in clips:
        # A spreadsheet or pandas turns the label 7 into 7.0.
        spellings[re.sub(r"^(\d+)\.0$", r"\1", outline(clip.speaker))].add(clip.speaker)
    for names in spellings.values():
        if len(names) > 1:
            raise UserError(
                f"In '{source}', the speakers {some(sorted(names))} differ only in letter case, or "
                "in characters that look alike or a final '.0'. Spell one speaker one way, and "
                "give different speakers different names."
            )
    return Corpus(printable("/".join(Path(os.path.abspath(source)).parts[-2:])), tuple(clips))


def filtered(corpus: Corpus, conditions: Iterable[str]) -> Corpus:
    """The rows that meet every `COLUMN=PATTERN` or `COLUMN!=PATTERN`; `*` and `A,B` work."""
    clips = list(corpus.clips)
    columns = {"id", "speaker", *(key for clip in clips for key in clip.labels)}
    for condition in conditions:
        name, equals, wanted = condition.partition("=")
        if not equals:
            raise UserError(f"The filter '{condition}' must read COLUMN=VALUE, as in gender=f.")
        if (column := column_name(name)) not in columns:
            raise UserError(f"'{corpus.name}' has no column '{column}'.{suggest(column, columns)}")
        patterns = [visible(pattern).lower() for pattern in wanted.split(",")]
        values = sorted({clip.label(column) for clip in clips})
        matches = {v for v in values if any(fnmatchcase(v.lower(), p) for p in patterns)}
        clips = [c for c in clips if (c.label(column) in matches) != name.rstrip().endswith("!")]
        if not clips:
            raise UserError(
                f"No row of '{corpus.name}' meets '{condition}'. It has {some(values)}."
            )
    return Corpus(corpus.name, tuple(clips))
