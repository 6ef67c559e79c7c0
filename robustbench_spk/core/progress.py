"""Progress bars and notices, always on stderr."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 20


def cores() -> int:
    """The cores this process may use, which on a cluster are fewer than the machine has."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield the items under a bar with the time left; in a log, write a line now and then."""
    console = Console(stderr=True)
    if console.is_terminal:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total=total, description=escape(label))
        return
    started = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - reported > _SECONDS_BETWEEN_LINES:
            left = round((now - started) / done * (total - done))
            notice(f"{label}: {done}/{total}, {left // 60}:{left % 60:02d} left")
            reported = now
