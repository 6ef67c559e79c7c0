"""From rows of text to a corpus: the one place where labels are tidied and checked."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from robustbench_spk.core.errors import UserError, some, suggest
from robustbench_spk.core.records import AudioRef, Clip, Corpus
from robustbench_spk.data.text_tables import Row, column_name

_GENDERS = {
    **dict.fromkeys(["m", "male", "man", "male_masculine"], "m"),
    **dict.fromkeys(["f", "female", "woman", "female_feminine"], "f"),
    **dict.fromkeys(["na", "n/a", "nan", "null", "none", "u", "unknown", "?", "-"], ""),
}


def seconds(text: str, where: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = float("nan")
    if not 0 <= value < float("inf"):
        raise UserError(f"{where}: '{text}' is not a time in seconds.")
    return value


def make_clip(clip_id: str, audio: AudioRef, speaker: str, labels: Row) -> Clip:
    tidy = dict(labels)
    if gender := tidy.get("gender", "").lower():
        tidy["gender"] = _GENDERS.get(gender, gender)
    if language := tidy.get("language"):
        tidy["language"] = language.lower()
    audio = replace(audio, path=Path(os.path.abspath(audio.path)))
    return Clip(clip_id, audio, speaker, {key: value for key, value in tidy.items() if value})


def make_corpus(source: Path, clips: Sequence[Clip]) -> Corpus:
    if not clips:
        raise UserError(f"'{source}' lists no clips.")
    if twice := [name for name, count in Counter(c.id for c in clips).items() if count > 1]:
        raise UserError(f"'{source}' lists {some(twice)} more than once. Give each clip one row.")
    spellings = defaultdict(set)
    for clip in clips:
        spellings[clip.speaker.casefold()].add(clip.speaker)
    for names in spellings.values():
        if len(names) > 1:
            raise UserError(
                f"In '{source}', the speakers {some(sorted(names))} differ only in letter case. "
                "Spell one speaker one way, and give different speakers different names."
            )
    return Corpus("/".join(Path(os.path.abspath(source)).parts[-2:]), tuple(clips))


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
        patterns = [pattern.strip().lower() for pattern in wanted.split(",")]
        values = sorted({clip.label(column) for clip in clips})
        matches = {v for v in values if any(fnmatchcase(v.lower(), p) for p in patterns)}
        clips = [c for c in clips if (c.label(column) in matches) != name.rstrip().endswith("!")]
        if not clips:
            raise UserError(
                f"No row of '{corpus.name}' meets '{condition}'. It has {some(values)}."
            )
    return Corpus(corpus.name, tuple(clips))
