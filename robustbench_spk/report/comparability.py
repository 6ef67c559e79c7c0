"""Whether two runs may be set side by side, and if not, the cause."""

from collections.abc import Iterator
from typing import Any

from robustbench_spk.core.errors import UserError, some
from robustbench_spk.core.options import flag
from robustbench_spk.results import tables
from robustbench_spk.results.folder import RunFolder

_TRIAL_OPTIONS = ("trials", "enrol", "max_clips", "enrol_clips", "max_trials", "seed")
_AUDIO_LIBRARIES = {
    "av": {"codec", "loss"},
    "soundfile": {"codec"},
    "pyroomacoustics": {"reverb", "distance", "replay"},
}
"""The libraries whose version is part of a condition's key, and the families that use each."""


def shared_conditions(first: RunFolder, other: RunFolder) -> dict[str, str]:
    """For each condition of `other` that `first` has too, by content, the name it has there."""
    pair = _pair(first, other)
    if first.info["hashes"]["audio"] != other.info["hashes"]["audio"]:
        sampled = any(run.info["study"].get("max_clips") for run in (first, other))
        causes = _other_options(first, other, "max_clips", "seed") if sampled else ()
        refusal = f"{pair} have different test clips, so their figures cannot be compared."
        raise UserError(" ".join([refusal, *causes]))
    if first.info["hashes"]["trials"] != other.info["hashes"]["trials"]:
        raise UserError(f"{pair} have different trials. {_why_other_trials(first, other)}")
    keys = _condition_keys(first)
    names = {key: name for name, key in keys.items()}
    shared = {}
    for name, key in _condition_keys(other).items():
        if key in names:
            shared[name] = name if keys.get(name) == key else names[key]
        elif name in keys:
            cause = _why_other_audio(_Heard(first, name), _Heard(other, name))
            raise UserError(f"{pair} have different audio under '{name}'. {cause}")
    return shared


def refuse_other_settings(first: RunFolder, other: RunFolder) -> None:
    """Refuse runs whose metrics would differ for one and the same system."""
    causes = list(_other_options(first, other, "p_target"))
    rates = [run.info["study"]["far"][0] for run in (first, other) if "far" in run.info["study"]]
    if len(set(rates)) > 1:
        causes.append(
            f"They differ in the first false-accept rate ({rates[0]:g} and {rates[1]:g} %): run "
            "both with the same --far."
        )
    if causes:
        raise UserError(f"{_pair(first, other)} measure differently. {' '.join(causes)}")
    refuse_other_thresholds(first, other)


def refuse_other_thresholds(first: RunFolder, other: RunFolder) -> None:
    """Refuse thresholds that were set on other speakers or audio: one model's would differ too."""
    runs = first, other
    refusal = f"{_pair(*runs)} set their thresholds on different data"
    development = [run.info["hashes"]["development"] for run in runs]
    if development[0] != development[1]:
        having = [run.path for run, found in zip(runs, development, strict=True) if found]
        cause = (
            f"only '{having[0]}' had development speakers"
            if len(having) == 1
            else "their development clips or trials differ"
        )
        raise UserError(f"{refusal}: {cause}. Run both with the same --dev.")
    (rule, audio), (other_rule, other_audio) = map(_threshold_audio, runs)
    if audio.keys() == other_audio.keys() and (rule == other_rule or len(audio) == 1):
        return
    if rule != other_rule:
        raise UserError(
            f"{refusal}: '{rule}' and '{other_rule}'. Run both with the same --threshold-on."
        )
    unshared = [(audio | other_audio)[key] for key in sorted(audio.keys() ^ other_audio.keys())]
    raise UserError(
        f"{refusal}: only one of them used {some(unshared)} for that. Run both with the same "
        "--stress, or set the thresholds on one condition that both have."
    )


def _pair(first: RunFolder, other: RunFolder) -> str:
    return f"'{first.path}' and '{other.path}'"


def _condition_keys(run: RunFolder) -> dict[str, str]:
    return {entry["condition"]: entry["key"] for entry in run.info["conditions"]}


def _threshold_audio(run: RunFolder) -> tuple[str, dict[str, str]]:
    """What the run calls the audio that set its thresholds, and that audio's names by key."""
    rule = next(iter(run.rows(tables.OPERATING_POINTS).threshold_on), "clean")
    keys, conditions = _condition_keys(run), run.table(tables.CONDITIONS)
    used = conditions[conditions.audio == rule]
    if used.empty:  # It names no condition, so it takes in all but the attacks.
        used = conditions[~conditions.family.str.startswith("attack")]
    # Audio that is only scored on a selection of trials has no key but that selection's.
    pairs = zip(used.condition, used.audio, strict=True)
    return rule, {keys.get(audio, keys[name]): audio for name, audio in pairs}


def _other_options(first: RunFolder, other: RunFolder, *names: str) -> Iterator[str]:
    """A sentence for each of these options that both runs record, with different values."""
    studies = first.info["study"], other.info["study"]
    for name in names:
        if all(name in study for study in studies) and studies[0][name] != studies[1][name]:
            one, another = ("none" if study[name] is None else study[name] for study in studies)
            yield f"They differ in {flag(name)} ({one} and {another}): run both with the same."


def _why_other_trials(first: RunFolder, other: RunFolder) -> str:
    listed = [run.info["study"].get("trials") for run in (first, other)]
    options = ("trials", "enrol") if any(listed) else _TRIAL_OPTIONS
    if causes := list(_other_options(first, other, *options)):
        return " ".join(causes)
    if any(listed):
        return f"The list '{listed[0]}' changed between them. Repeat the earlier run."
    if first.info["hashes"]["labels"] != other.info["hashes"]["labels"]:
        return "Trials are made from the clips' labels, and those changed. Repeat the earlier run."
    return "Their releases of robustbench-spk make trials differently. Repeat the earlier run."


class _Heard:
    """What one run records about one condition. Runs before format 3 have no `parts`."""

    def __init__(self, run: RunFolder, name: str) -> None:
        self.run = run
        self.about = run.table(tables.CONDITIONS).set_index("condition").loc[name]
        (entry,) = (entry for entry in run.info["conditions"] if entry["condition"] == name)
        self.parts: dict[str, Any] = entry.get("parts", {})
        self.families = set(self.about.family.split("+"))
        drawn = run.rows(tables.PERTURBATIONS)
        self.draws = drawn[drawn.condition == self.about.audio].dropna(axis="columns", how="all")

    @property
    def options(self) -> list[str]:
        """The study's options that its audio depends on."""
        attacked = "attack" in self.families
        bearing = {
            "seed": self.about.audio != "clean",
            "side": self.about.audio != "clean",
            "repeats": self.about.repeats > 1,
            "snr_reference": attacked or any(column.endswith("snr_db") for column in self.draws),
            "attack_trials": attacked,
        }
        return [name for name, bears in bearing.items() if bears]

    @property
    def sources(self) -> set[str]:
        """The names of the recordings or rooms that were drawn."""
        return {name for drawn in self.draws.get("source", []) for name in str(drawn).split("|")}


def _why_other_audio(first: _Heard, other: _Heard) -> str:
    """The first cause found. Each changes the parts that are looked at after it too."""
    both, runs = (first, other), (first.run, other.run)
    recorded = first.parts.keys() & other.parts.keys()
    changed = {name for name in recorded if first.parts[name] != other.parts[name]}
    if "steps" in changed:
        return (
            f"That name stands for {first.parts['steps']} in one and {other.parts['steps']} in "
            "the other. Rename one."
        )
    if causes := list(_other_options(*runs, *dict.fromkeys(first.options + other.options))):
        return " ".join(causes)
    if first.about.selection and len({run.info["hashes"]["labels"] for run in runs}) > 1:
        return "It selects trials by the clips' labels, and those changed. Repeat the earlier run."
    split = [heard for heard in both if "kept for fitting" in heard.about.note]
    if len(split) == 1:
        return (
            f"'{split[0].run.path}' split its folder of recordings: {split[0].about.note}. Fit on "
            "another folder with --fit-stress, or split it in both runs with `split: true` in a "
            "profile."
        )
    if "recordings" in changed:
        counts = " and ".join(str(heard.parts["n_recordings"]) for heard in both)
        return (
            f"Its recordings differ in content ({counts} of them). Run both on the same files, "
            "or on the same --babble."
        )
    if "attack_source" in changed:
        return "The attack was made for different models. Run both with the same source."
    if "settings" in changed:
        return "Its profile has other settings. Run both with the same profile."
    if "versions" in changed:
        versions = " and ".join("+".join(heard.parts["versions"]) for heard in both)
        return _other_libraries(first, other) or (
            f"The code or library that makes this stress changed (versions {versions}). Repeat "
            "the earlier run."
        )
    if "attacked_trials" in changed:
        return "Their releases attack different samples of the trials. Repeat the earlier run."
    if len(releases := {heard.parts.get("drawn_by", "") for heard in both}) > 1:
        return f"One has the draws of release {max(releases)}, and not today's. Make it again."
    if recorded:  # It is the one part of a key that is left.
        return "The code of the plug-in that makes this stress changed. Repeat the earlier run."
    return _other_libraries(first, other) or _why_by_draws(first, other)


def _other_libraries(first: _Heard, other: _Heard) -> str:
    """Names those that the condition is made with, if their versions differ."""
    ours, theirs = first.run.info["versions"], other.run.info["versions"]
    found = [
        f"{name} ({ours[name]} and {theirs[name]})"
        for name, families in _AUDIO_LIBRARIES.items()
        if families & first.families and name in ours and theirs.get(name, ours[name]) != ours[name]
    ]
    cause = f"They had different versions of {', '.join(found)}. Repeat the earlier run."
    return cause if found else ""


def _why_by_draws(first: _Heard, other: _Heard) -> str:
    """What the draws suggest, where the parts of a key were not recorded."""
    if unshared := sorted(first.sources ^ other.sources):
        return (
            f"Its recordings differ: only one run played {some(unshared)}. Run both on the same "
            "files."
        )
    what = "a recording, a profile" if first.sources else "its profile"
    what += ", the attack's source model" if "attack" in first.families else ""
    return (
        f"Their options agree, so {what} or the code of the stress changed; the older run does not "
        "record which. Repeat it."
    )
