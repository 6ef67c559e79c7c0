"""The keyword arguments of the Python functions, for editors and type checkers.

Each option's help, default and limits are on its field in `Study`, or in the settings of `search`
and `train`. A test holds the names here equal to those fields. Which options of `run` the
commands `search`, `ship` and `perturb` take is said here, for the command line too.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from robustbench_spk.study.study import DataSource, Enhancers, Models, PathText, Specs, Stages


class DegradeKeywords(TypedDict, total=False):
    snr_reference: Literal["active", "clip"] | None
    babble: DataSource
    cache: PathText | None


class _StressKeywords(DegradeKeywords, total=False):
    trials: PathText | None
    enrol: PathText | None
    max_trials: int
    max_clips: int | None
    enrol_clips: int | Sequence[int]
    channel: int | str | None
    skip_unusable: bool
    stress: str | Specs
    side: Literal["test", "both"] | None
    repeats: int
    seed: int
    dev: DataSource | None
    dev_trials: PathText | None
    dev_enrol: PathText | None
    workers: int | None


class _RunAndSearchKeywords(_StressKeywords, total=False):
    data: DataSource
    minutes: float | None
    model: Models
    enhance: Enhancers
    backend: Stages
    norm: str | Sequence[str]
    denoise: Stages
    train: DataSource | Sequence[DataSource]
    train_where: str | Sequence[str]
    fit_stress: str | Sequence[str]
    draws: int
    pair_clips: int
    far: float | Sequence[float]
    breaking_eer: float
    breaking_miss: float
    p_target: float
    precision: Literal["float32", "bf16"]
    device: str
    scheduler: Any
    out: PathText | None


class _RunAndShipKeywords(_RunAndSearchKeywords, total=False):
    field: DataSource | None
    attack_trials: int
    rank_by: str
    group: str | Sequence[str]
    training_languages: str | Sequence[str]
    identify: float | str | None
    split_by: Literal["session", "file"]
    impostors: float
    scenario: str | Sequence[str]
    listen: bool


class RunKeywords(_RunAndShipKeywords, total=False):
    half: Literal["search", "held-out"] | None
    threshold: float | str | Sequence[str]
    threshold_on: str


class ShipKeywords(_RunAndShipKeywords, total=False):
    max_miss: float


class PerturbKeywords(_StressKeywords, total=False):
    threshold_on: str


class SearchKeywords(_RunAndSearchKeywords, total=False):
    threshold: float | str | Sequence[str]
    metric: Literal["eer", "miss"]
    budget: int
    little_harm: float | None
    between: Sequence[str]
    optimiser: Literal["tpe", "random"]


class TrainKeywords(TypedDict, total=False):
    data: DataSource | Sequence[DataSource]
    where: str | Sequence[str]
    dev: DataSource | None
    dev_trials: PathText | None
    out: PathText
    width: int
    bands: int
    top_hz: float
    cepstra: int | None
    stem_stride: int
    dimension: int
    remove: Literal["level", "power", "band-means"]
    range_db: float
    crops: int
    crop_seconds: float
    batch: int
    learning_rate: float
    margin: float
    speeds: float | Sequence[float]
    stress: str | Sequence[str]
    seed: int
    channel: int | str | None
    skip_unusable: bool
    device: str
    workers: int | None
    cache: PathText | None
