"""Commands in a `wav.scp` that only decode a file. They are recognised or refused, never run."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.records import SAMPLE_RATE, AudioRef
from robustbench_spk.data.locations import locator
from robustbench_spk.dsp.decoding import rate_and_seconds

# For each decoder, the options that change nothing here, and the values that they may take.
_HARMLESS = {
    "cat": r"-",
    "flac": r"-[cds]+|--(decode|stdout|silent|totally-silent)",
    "sph2pipe": r"-f (wav|rif)|-p",
    "sox": r"-t \w+|-b (16|24|32)|-e signed(-integer)?|-c 1|-V\d?|-q|-R|-D|-L|-|channels 1",
    "ffmpeg": r"-(v|loglevel) \w+|-f wav|-(acodec|c:a) pcm_(s16|s24|s32|f32)le|-ac 1|-ab \w+"
    r"|-(nostdin|hide_banner|y|vn|i)|pipe:1?|-",
}
_RATE = {"sox": r"(?:-r|rate(?: -[vh])?) (\d+)(k?)", "ffmpeg": r"-ar (\d+)(k?)"}
# How each names a channel, and the number of its first.
_CHANNEL = {
    "sph2pipe": (r"-c ([12])", 1),
    "sox": (r"remix (\d+)", 1),
    "ffmpeg": (r"-map_channel 0\.0\.(\d+)", 0),
}
_REMEDY = "Commands are never run: write the audio to files and list those."


@dataclass
class _Source:
    """A file as its list names it, with the channel and the rate that a command asks for.

    `names` holds the words that are no known option. A plain decoding has just one: the file.
    """

    names: list[str]
    channel: int | None = None
    rate: int = SAMPLE_RATE


def listed_audio(entries: Sequence[str], listing: Path) -> list[AudioRef]:
    """The file and channel of each entry: a path, or a plain decoding command that ends in `|`."""
    folder = listing.parent
    sources = [_decoding(e, folder) if e.endswith("|") else _Source([e]) for e in entries]
    locate = locator([source.names[0] for source in sources], listing)
    audio = [AudioRef(locate(source.names[0]), channel=source.channel) for source in sources]
    for text, source, ref in zip(entries, sources, audio, strict=True):
        # A rate under our own loses nothing only if the file has no higher one.
        header = rate_and_seconds(ref.path) if source.rate < SAMPLE_RATE else None
        if header and header[0] > source.rate:
            raise UserError(
                f"In '{folder}', a command lowers the rate of '{ref.path.name}' from "
                f"{header[0]} to {source.rate} Hz: `{text}`. {_REMEDY}"
            )
    return audio


def _decoding(command: str, folder: Path) -> _Source:
    try:
        words = shlex.split(command.replace("2>/dev/null", "").strip().removesuffix("|"))
    except ValueError as error:
        raise UserError(f"The command `{command}` cannot be read: {error}.") from error
    cuts = [-1, *(at for at, word in enumerate(words) if word == "|"), len(words)]
    first, *later = stages = [_stage(words[a + 1 : b], folder) for a, b in pairwise(cuts)]
    channels = [stage.channel for stage in stages if stage.channel is not None]
    one_file = len(first.names) == 1 and not re.match(r"-|.*://", first.names[0])
    if not one_file or len(channels) > 1 or any(stage.names for stage in later):
        raise UserError(
            f"In '{folder}', the '{Path(words[0]).name}' command does more than decode one file: "
            f"`{command}`. {_REMEDY}"
        )
    return _Source(first.names, next(iter(channels), None), min(stage.rate for stage in stages))


def _stage(words: list[str], folder: Path) -> _Source:
    """What one program of a pipe asks for."""
    program, words = Path(words[0] if words else "").name, words[1:]
    if program not in _HARMLESS:
        raise UserError(f"'{folder}' asks for the command '{program}'. {_REMEDY}")
    stage, (names_channel, first_channel) = _Source([]), _CHANNEL.get(program, (None, 0))
    while words:
        for size in (3, 2, 1):  # An option with its values, the longest reading first.
            option = " ".join(words[:size])
            if names_channel and (match := re.fullmatch(names_channel, option)):
                stage.channel = int(match[1]) - first_channel
            elif program in _RATE and (match := re.fullmatch(_RATE[program], option)):
                stage.rate = min(stage.rate, int(match[1]) * (1000 if match[2] else 1))
            elif not re.fullmatch(_HARMLESS[program], option):
                continue
            break
        else:
            stage.names.append(words[0])
        words = words[size:]
    return stage
