"""The `Study`: every option of `run`, declared once.

The command line's help is made from this file, so it imports nothing that is slow to load.
"""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, cast

from pydantic import Field, ValidationError, field_validator, model_validator

from robustbench_spk.core.errors import UserError
from robustbench_spk.core.options import Option, flag, option, options_of, repeats
from robustbench_spk.core.text import Settings, problems
from robustbench_spk.data.inline import InlineManifest
from robustbench_spk.study.keywords import PerturbKeywords
from robustbench_spk.study.spellings import as_words, tidied

if TYPE_CHECKING:
    import pandas as pd

    # What a caller may pass. Validation turns a path into text, and one value into a tuple.
    PathText = str | os.PathLike[str]
    DataSource: TypeAlias = PathText | pd.DataFrame | InlineManifest
    DataSources: TypeAlias = DataSource | Sequence[DataSource]
    Code = str | os.PathLike[str] | Callable[..., Any]
    Models = Code | Sequence[Code] | Mapping[str, Code]
    Enhancers: TypeAlias = str | Callable[..., Any] | Sequence[str | Callable[..., Any]]
    Stages: TypeAlias = Any
    """One or several of a spec, a function and an object with the methods of its kind."""
    Texts = Sequence[str]
    Specs = Sequence[str] | Mapping[str, str]
    Rates = float | Sequence[float]
    Sizes = int | Sequence[int]
else:
    PathText = str
    DataSource = str | InlineManifest
    DataSources = tuple[DataSource, ...]
    Models = Enhancers = tuple[str | Callable[..., Any], ...]
    Stages = tuple[Any, ...]
    Texts = Specs = tuple[str, ...]
    Rates = tuple[Annotated[float, Field(gt=0, lt=100)], ...]
    Sizes = tuple[Annotated[int, Field(ge=1, le=1000)], ...]

DATA, STRESS, FITTING, ANALYSIS, RUNNING = "Data", "Stress", "Fitting", "Analysis", "Running"
_data, _stress, _systems, _fitting, _analysis, _running = (
    partial(option, panel) for panel in (DATA, STRESS, "Systems", FITTING, ANALYSIS, RUNNING)
)
_file = partial(option, key="content", path=True)


class Study(Settings):
    """What to test, on what, and under which stress. Its fields are the options of `run`.

    Where an option repeats, give a list or one value. Data may be a path or a data frame with the
    columns of a manifest. A model or an enhancer may be a spec, a callable or a `torch.nn.Module`,
    and `model` and `stress` may be dicts by names of your choice.

    >>> study = Study(data="demo:test", model="tdnn-small", stress=["noise:white@20,10"])
    >>> study.command()
    'robustbench-spk run --data demo:test --model tdnn-small --stress noise:white@20,10 --out DIR'
    """

    # With no value assigned, so that a type checker sees that it is required.
    data: Annotated[
        DataSource,
        Option("The test speech: a manifest or a corpus.", DATA, "PATH", "content", path=True),
    ]
    trials: PathText | None = _file(
        DATA, None, "A trial list. Without one, trials are made.", "FILE"
    )
    enrol: PathText | None = _file(
        DATA, None, "An enrolment map: a name, then its clips.", "FILE", needs="trials"
    )
    max_trials: int = _data(
        100_000,
        "Most trials to make, where no list gives them.",
        "N",
        "content",
        ge=10,
        le=50_000_000,
    )
    max_clips: int | None = _data(
        None, "An even sample of so many clips of --data, --dev and --field.", "N", "content", ge=10
    )
    minutes: float | None = _data(
        None, "Take the largest such sample that fits this time.", "N", "content", gt=0
    )
    enrol_clips: Sizes = _data(
        (1,), "Clips in each enrolment of made trials. Several are compared.", "N,..."
    )
    half: Literal["search", "held-out"] | None = _data(
        None, "Only these speakers, as `search` splits them.", "search|held-out", "content"
    )
    channel: str | None = _data(
        None, "The channel to read where files have several.", "N|mix", "content"
    )
    skip_unusable: bool = _data(False, "Leave out unusable audio.", None, "content")

    model: Models = _systems((), "A name, a folder or KIND:SOURCE.", "NAME", "content")
    model_names: Texts = ()
    """The keys of `model`, where that was given as a dict."""
    enhance: Enhancers = _systems(
        (), "A speech enhancer to try before the models.", "SPEC", "content"
    )
    backend: Stages = _systems(
        (), "A back end from `list`, or python:FILE:NAME.", "NAME", "content"
    )
    norm: Texts = _systems((), "A score normalisation.", "NAME", "content")
    denoise: Stages = _systems(
        (), "An embedding stage: NAME, NAME:REGIME or python:FILE:NAME.", "NAME", "content"
    )

    stress: Specs = _stress((), "FAMILY:KIND@LEVELS, chained by +, or a suite.", "SPEC", "content")
    side: Literal["test", "both"] | None = _stress(
        None,
        "Test one deployment only: degrade the test clips, or the enrolments too.",
        "test|both",
    )
    snr_reference: Literal["active", "clip"] | None = _stress(
        None, "The SNR's speech level, if not the active one.", "active|clip", "content"
    )
    babble: DataSource = _file(STRESS, "demo:train", "Talkers for babble.", "PATH")
    field: DataSource | None = _file(
        STRESS, None, "Real recordings from your deployment, with or without speakers.", "PATH"
    )
    repeats: int = _stress(1, "Draws of the stress to pool, on the same trials.", ge=1, le=100)
    attack_trials: int = _stress(
        200, "Most trials to attack, half of each kind.", "N", "content", ge=20, le=100_000
    )
    seed: int = _stress(0, "Seeds every draw, and the trials that are made.")

    train: DataSources = _file(FITTING, (), "Other speakers to fit on.", "PATH")
    train_where: Texts = _fitting(
        (), "Keep rows with COLUMN=VALUE.", "FILTER", "content", needs="train"
    )
    fit_stress: Texts = _fitting(
        (),
        "The stress that `multi` and `unseen` stages are fitted on, if not the test's.",
        "SPEC",
        "content",
        needs="train",
    )
    draws: int = _fitting(4, "Degraded versions of each training clip.", ge=1, le=100)
    pair_clips: int = _fitting(2000, "Most training clips to degrade.", ge=2)
    dev: DataSource | None = _file(
        FITTING, None, "Development speakers, who set thresholds.", "PATH"
    )
    dev_trials: PathText | None = _file(
        FITTING, None, "The trial list of --dev.", "FILE", needs="dev"
    )
    dev_enrol: PathText | None = _file(
        FITTING, None, "The enrolment map of --dev.", "FILE", needs="dev_trials"
    )

    far: Rates = _analysis((1.0,), "False-accept rates in % to set thresholds for.", "PCT,...")
    threshold_on: str = _analysis(
        "clean",
        "What sets those thresholds: a condition, `all` pooled, the `worst`, or `field`.",
        "NAME",
    )
    threshold: Texts = _analysis(
        (), "Your own threshold, in place of that of the first --far.", "[SYSTEM=]X"
    )
    rank_by: str = _analysis("eer_pct", "The metric of the leaderboard and the verdicts.", "METRIC")
    breaking_eer: float = _analysis(
        15, "The EER in % at which a system breaks.", "PCT", gt=0, lt=50
    )
    breaking_miss: float = _analysis(
        25, "The lock-out in % at which a system breaks.", "PCT", gt=0, lt=100
    )
    p_target: float = _analysis(0.01, "The target prior of the DCF.", "P", gt=0, lt=1)
    group: Texts = _analysis((), "A column to break results down by.", "COLUMN")
    training_languages: Texts = _analysis((), "The models' languages, for language:seen.", "CODE")
    identify: str | None = _analysis(None, "Add identification, split as 0.7 or 5-fold.", "SPLIT")
    split_by: Literal["session", "file"] = _analysis(
        "session", "What identification keeps on one side.", "session|file"
    )
    impostors: float = _analysis(
        0.2, "The share of speakers never enrolled, for the open set.", "SHARE", ge=0, lt=1
    )
    scenario: Texts = _analysis((), "A changed enrolment, such as files@80,40.", "SPEC")
    listen: bool = _analysis(False, "Put one clip's audio in the page.", None, "none")

    precision: Literal["float32", "bf16"] = _running(
        "float32", "The number format of the networks.", "float32|bf16"
    )
    device: str = _running("auto", "The device: auto, cpu, cuda[:N] or mps.", "NAME", "none")
    workers: int | None = _running(None, "Cores to use, if not all.", "N", "none", ge=1, le=1024)
    scheduler: Any = _running(None, "A Dask scheduler.", "ADDRESS", "none")
    cache: PathText | None = _running(None, "The cache folder.", "DIR", "none", path=True)
    out: PathText | None = option(None, None, "The folder to write.", "DIR", "none", path=True)

    if not TYPE_CHECKING:  # A type checker should see the fields as the arguments.

        def __init__(self, /, **settings: Any) -> None:
            try:
                super().__init__(**settings)
            except ValidationError as error:
                raise UserError(problems(error, type(self))) from error

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        return tidied(settings, REPEATING)

    @field_validator(
        "half", "side", "snr_reference", "precision", "device", "split_by", mode="before"
    )
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _every_option_has_effect(self) -> "Study":
        for name, declared in options_of(type(self)).items():
            if declared.needs and getattr(self, name) and not getattr(self, declared.needs):
                raise ValueError(f"{flag(name)} has no effect without {flag(declared.needs)}")
        if self.minutes and self.max_clips:
            raise ValueError("--minutes chooses --max-clips, so give only one of them")
        if max(self.enrol_sizes) > 1 and self.trials:
            raise ValueError(
                "--enrol-clips is for trials that are made. With --trials, give --enrol"
            )
        return self

    @property
    def enrol_sizes(self) -> tuple[int, ...]:
        """The distinct values of `enrol_clips`, in the order given."""
        return tuple(dict.fromkeys(cast(Sequence[int], self.enrol_clips)))

    def changed(self, **settings: Any) -> "Study":
        """A copy with some settings replaced."""
        return Study(**self.given() | settings)

    def given(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        fields = type(self).model_fields
        return {name: value for name, value in self if value != fields[name].default}

    def described(self) -> dict[str, Any]:
        """All settings as JSON, with a name in place of Python code or a data frame."""

        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return [plain(item) for item in value]
            if value is None or isinstance(value, str | int | float):
                return value
            if isinstance(value, InlineManifest):
                return repr(value)
            return f"<{getattr(value, '__name__', type(value).__name__)}>"

        return {name: plain(value) for name, value in self if name != "scheduler"}

    def command(self, verb: str = "run", further: Sequence[str] = ()) -> str:
        """The command line that gives these results, with any further words."""
        settings = self.described()
        if self.model_names:
            named = zip(settings["model"], self.model_names, strict=True)
            settings["model"] = [f"{spec},name={name}" for spec, name in named]
        shown = {name: settings[name] for name in self.given() if name not in _NOT_IN_COMMANDS}
        return shlex.join(["robustbench-spk", verb, *further, *as_words(shown), "--out", "DIR"])


REPEATING = {name for name, field in Study.model_fields.items() if repeats(field)}
"""The options that take several values."""

OF_MACHINE = {name for name, own in options_of(Study).items() if own.key == "none"} - {"listen"}
"""The options that say where a study runs, and so are not saved with it."""
_NOT_IN_COMMANDS = {*OF_MACHINE, "model_names"}

SHARED_WITH_TRAINING = ("channel", "skip_unusable", "device", "workers", "cache")
"""The options that `train` takes too."""

SHARED_WITH_PERTURB = (*PerturbKeywords.__annotations__, "out")
"""The options that `perturb` takes too."""
