"""Assemble the dashboard: one HTML file with its styles, modules, Plotly and data inside."""

import base64
import json
import posixpath
import re
from importlib.util import find_spec
from pathlib import Path

from robustbench_spk.core.files import bundled, write_text
from robustbench_spk.report.merging import Results
from robustbench_spk.report.payload import payload

_LINKED = re.compile(
    r'<link rel="stylesheet" href="(.+?)">|<script src="(.+?)"(?: type="module")?></script>'
)
_IMPORTED = re.compile(r'(?<= from ")\.\.?/[^"]+(?=";$)', re.MULTILINE)


def _plotly() -> str:
    """Read from the package without importing it, which takes most of a second."""
    package = find_spec("plotly")
    assert package and package.origin
    return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")


def _module_url(source: Path, name: str) -> str:
    """A module as a data URL. That has no folder, so its imports go by their names in the map."""

    def mapped(relative: re.Match[str]) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(name), relative[0]))

    code = _IMPORTED.sub(mapped, (source / name).read_text("utf-8"))
    encoded = base64.b64encode(f"{code}//# sourceURL={name}".encode()).decode()
    return f"data:text/javascript;charset=utf-8;base64,{encoded}"


def _modules(source: Path, entry: str) -> str:
    """An import map that holds every module, since a page on disk may not import files."""
    names = sorted(file.relative_to(source).as_posix() for file in source.rglob("*.js"))
    imports = json.dumps({"imports": {name: _module_url(source, name) for name in names}})
    return (
        f'<script type="importmap">{imports}</script>\n'
        f'<script type="module">import "{entry}";</script>'
    )


def write_page(results: Results, path: Path) -> None:
    source = bundled("dashboards")
    data = json.dumps(payload(results), separators=(",", ":"), allow_nan=False)
    # With every "<" escaped, no name from a user's file can end the script that holds it.
    data = data.replace("<", "\\u003c")

    def inlined(link: re.Match[str]) -> str:
        style, script = link.groups()
        if style:
            return f"<style>\n{(source / style).read_text('utf-8')}</style>"
        if script == "data.json":
            return f'<script id="data" type="application/json">{data}</script>'
        if script == "plotly.min.js":
            return f"<script>\n{_plotly()}\n</script>"
        return _modules(source, script)

    write_text(path, _LINKED.sub(inlined, (source / "index.html").read_text("utf-8")))
