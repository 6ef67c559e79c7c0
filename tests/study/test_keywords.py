"""The Python functions show every option that they take, with its type and its help."""

import inspect

import pytest

import robustbench_spk as rb
from robustbench_spk.core.options import options_of
from robustbench_spk.frontends.architecture import Architecture
from robustbench_spk.study import keywords
from robustbench_spk.study.search_options import SearchOptions
from robustbench_spk.study.ship_options import ShipOptions
from robustbench_spk.study.study import SHARED_WITH_TRAINING
from robustbench_spk.training.options import TrainingData
from robustbench_spk.training.recipe import Recipe

RUN = options_of(rb.Study).keys()
TRAIN = options_of(TrainingData) | options_of(Architecture) | options_of(Recipe)
OPTIONS = {"RunKeywords": set(RUN), "TrainKeywords": {*TRAIN, *SHARED_WITH_TRAINING}}
OWN_OPTIONS = {
    "SearchKeywords": set(options_of(SearchOptions)),
    "ShipKeywords": set(options_of(ShipOptions)),
    "PerturbKeywords": set(),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_the_keywords_are_the_options(name):
    differing = getattr(keywords, name).__annotations__.keys() ^ OPTIONS[name]
    assert not differing, f"In study/keywords.py, add {differing} to {name}, or remove them."


@pytest.mark.parametrize("name", OWN_OPTIONS)
def test_other_keywords_are_a_commands_own_options_and_some_of_runs(name):
    assert getattr(keywords, name).__annotations__.keys() - RUN == OWN_OPTIONS[name]


@pytest.mark.parametrize("name", rb.__all__)
def test_no_public_function_hides_its_keywords(name):
    if inspect.isfunction(function := getattr(rb, name)):
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
        assert inspect.Parameter.VAR_KEYWORD not in kinds, "Use `Unpack` and `@documented`."


def test_help_gives_each_functions_own_meaning_and_default():
    assert inspect.signature(rb.evaluate).parameters["max_trials"].annotation == "int"
    assert f"seed: {options_of(rb.Study)['seed'].help} Default: 0." in rb.evaluate.__doc__
    assert f"seed: {options_of(Recipe)['seed'].help} Default: 0." in rb.train.__doc__
    assert "256 for tdnn" in " ".join(rb.train.__doc__.split())
    assert "--far" not in rb.search.__doc__
