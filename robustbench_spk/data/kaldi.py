"""Kaldi data directories. A command in `wav.scp` is recognised or refused, never run."""

import re
import shlex
from pathlib import Path
from urllib.parse import quote

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.records import AudioRef, Corpus
from robustbench_spk.core.text import read_text
from robustbench_spk.data.rows import make_clip, make_corpus, seconds

# For each decoder, the options that change nothing here, and the values that they may take.
# Rates and widths are passed over only where they lose nothing at 16 kHz and 16 bits.
_RATE = r"(16000|16k|22050|24000|32000|44100|48000)"
_HARMLESS = {
    "flac": r"-[cds]+|--(decode|stdout|silent|totally-silent)",
    "sph2pipe": r"-f (wav|rif)|-p",
    "sox": rf"-t \w+|-r {_RATE}|-b (16|24|32)|-e signed(-integer)?|-c 1|-V\d?|-q|-R|-D|-L|-"
    rf"|rate ({_RATE}|-[vh])|{_RATE}|channels 1",
    "ffmpeg": r"-(v|loglevel) \w+|-f wav|-(acodec|c:a) pcm_(s16|s24|s32|f32)le|-ac 1|-ab \w+"
    rf"|-ar {_RATE}|-(nostdin|hide_banner|y|vn|i)|pipe:1?|-",
}
_CHANNEL = {"sph2pipe": r"-c ([12])", "sox": r"remix (\d+)"}


def as_key(name: str) -> str:
    """Kaldi's keys cannot hold white space, so it is percent-encoded."""
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def read_columns(path: Path) -> dict[str, str]:
    """A Kaldi table: the first word of each line, and the rest."""
    table: dict[str, str] = {}
    for number, line in enumerate(read_text(path, "Kaldi file").split("\n"), 1):
        if not (cells := line.split(maxsplit=1)):
            continue
        if len(cells) < 2:
            raise UserError(f"Line {number} of '{path}' has a name and nothing after it.")
        if table.setdefault(cells[0], cells[1].strip()) != cells[1].strip():
            raise UserError(f"Line {number} of '{path}' repeats '{cells[0]}'. Keep one.")
    return table


def located(name: str, folder: Path) -> Path:
    """Relative to the directory, or else, as in Kaldi's recipes, to the working directory."""
    return Path(name) if Path(name).exists() and not (folder / name).exists() else folder / name


def decode_only(command: str, folder: Path) -> AudioRef:
    """The file and channel that a plain decoding command reads."""
    try:
        plain = command.replace("2>/dev/null", "").strip().removesuffix("|")
        program, *words = shlex.split(plain)
    except ValueError as error:
        raise UserError(f"The command `{command}` cannot be read: {error}.") from error
    program = Path(program).name
    remedy = "Commands are never run: write the audio to files and list those."
    if program not in _HARMLESS:
        raise UserError(f"'{folder}' asks for the command '{program}'. {remedy}")
    if "|" in words:  # Later stages may only convert what the first one decoded.
        cut = words.index("|")
        if decode_only(shlex.join([*words[cut + 1 :], "stdin"]), folder).channel is None:
            words = words[:cut]
    channel, rest = None, []
    while words:
        pair = " ".join(words[:2])
        if program in _CHANNEL and (match := re.fullmatch(_CHANNEL[program], pair)):
            channel, words = int(match[1]) - 1, words[2:]
        elif len(words) > 1 and re.fullmatch(_HARMLESS[program], pair):
            words = words[2:]
        elif not re.fullmatch(_HARMLESS[program], word := words.pop(0)):
            rest.append(word)
    if len(rest) != 1 or rest[0].startswith("-") or "://" in rest[0]:
        raise UserError(
            f"In '{folder}', the '{program}' command does more than decode one file: "
            f"`{command}`. {remedy}"
        )
    return AudioRef(located(rest[0], folder), channel=channel)


def read_kaldi(folder: Path) -> Corpus:
    def optional(name: str) -> dict[str, str]:
        return read_columns(folder / name) if (folder / name).exists() else {}

    recordings = {
        name: decode_only(text, folder) if text.endswith("|") else AudioRef(located(text, folder))
        for name, text in read_columns(folder / "wav.scp").items()
    }
    audio, sessions = {}, {}
    for name, text in optional("segments").items():
        where = f"Segment '{name}' in '{folder}'"
        if len(cells := text.split()) != 3 or cells[0] not in recordings:
            raise UserError(f"{where} must give a recording of wav.scp, a start and an end.")
        start = seconds(cells[1], where)
        end = None if re.fullmatch(r"-1(\.0*)?", cells[2]) else seconds(cells[2], where)
        whole, sessions[name] = recordings[cells[0]], cells[0]
        audio[name] = AudioRef(whole.path, start, end, whole.channel)
    audio = audio or recordings
    speakers = read_columns(folder / "utt2spk")
    if odd := sorted(audio.keys() ^ speakers.keys()):
        raise UserError(f"In '{folder}', {some(odd)} lack either a speaker or audio.")
    genders, languages = optional("spk2gender"), optional("utt2lang")
    clips = [
        make_clip(
            name,
            ref,
            speakers[name],
            {
                "gender": genders.get(speakers[name], ""),
                "language": languages.get(name, ""),
                "session": sessions.get(name, ""),
            },
        )
        for name, ref in audio.items()
    ]
    return make_corpus(folder, clips)
