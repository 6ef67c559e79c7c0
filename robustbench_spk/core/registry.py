"""Named parts, imported only when used, and extended through entry points."""

import os
import sys
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from robustbench_spk.core.errors import UserError, reason, suggest


def _entry_points() -> Any:
    """Those of all installed packages. They are read again if a folder of packages has changed."""
    return _read(tuple((p, os.stat(p).st_mtime_ns) for p in sys.path if os.path.exists(p)))


@lru_cache(maxsize=1)
def _read(folders: object) -> Any:
    return entry_points()


@dataclass(frozen=True)
class Entry:
    """A registered part: its place (`MODULE:NAME`), a line about it, and its name in sentences."""

    target: str
    summary: str
    label: str = ""

    @property
    def module(self) -> str:
        return self.target.partition(":")[0]


@dataclass(frozen=True)
class Registry:
    """The parts of one kind: built in, or from the entry points `robustbench_spk.<group>`."""

    what: str
    group: str
    built_in: dict[str, Entry]
    has_variants: bool = False
    """Whether a colon after one of its names starts a variant, as in `plda:multi`, not a source."""

    def entries(self) -> dict[str, Entry]:
        plugins = {
            point.name: Entry(point.value, f"plug-in ({point.value})")
            for point in _entry_points().select(group=f"robustbench_spk.{self.group}")
            if point.name not in self.built_in
        }
        return self.built_in | plugins

    def label(self, name: str) -> str:
        """The name as a sentence gives it, such as "i-MAP" for `imap`."""
        return self.built_in[name].label or name if name in self.built_in else name

    def entry(self, name: str) -> Entry:
        entry = self.built_in.get(name) or self.entries().get(name)
        if entry is None:
            raise UserError(f"Unknown {self.what} '{name}'.{suggest(name, self.entries())}")
        return entry

    def load(self, name: str) -> Any:
        # It imports numpy, which `--help` and `list` do without.
        from robustbench_spk.core.provenance import check_code_unchanged

        entry = self.entry(name)
        try:
            found = resolve_name(entry.target)
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"The {self.what} '{name}' cannot be imported ({reason(error)}). "
                "Reinstall the package that provides it."
            ) from error
        check_code_unchanged(entry.module)
        return found
