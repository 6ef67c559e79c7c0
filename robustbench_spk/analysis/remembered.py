"""Remember the analyses of scores that were seen before, so that a rerun is quick."""

from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from robustbench_spk.core.fingerprints import array_fingerprint, file_fingerprint, fingerprint
from robustbench_spk.core.store import Store
from robustbench_spk.metrics.base import metric_fingerprints

T = TypeVar("T")

_PACKAGES = ("analysis", "attacks", "metrics", "tabulation")


@cache
def _code_fingerprint() -> str:
    """Analyses are keyed on their own source, so a changed formula is never served stale."""
    root = Path(__file__).parents[1]
    files = [file for package in _PACKAGES for file in sorted((root / package).glob("*.py"))]
    code = [file_fingerprint(file) for file in files]
    return fingerprint(code, metric_fingerprints())


def analysed(store: Store, what: object, arrays: Iterable[Any], compute: Callable[[], T]) -> T:
    """A JSON value, computed once. `what` and `arrays` must hold everything that it depends on."""
    key = fingerprint(_code_fingerprint(), what, array_fingerprint(arrays))
    return store.remembered(key, compute)
