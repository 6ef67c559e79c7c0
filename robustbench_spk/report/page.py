"""Assemble the dashboard: one HTML file with its styles, scripts, Plotly and data inside."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

from robustbench_spk.core.files import bundled, write_text
from robustbench_spk.report.merging import Results
from robustbench_spk.report.payload import payload

_LINKED = re.compile(r'<link rel="stylesheet" href="(.+?)">|<script src="(.+?)"></script>')


def _plotly() -> str:
    """Read from the package without importing it, which takes most of a second."""
    package = find_spec("plotly")
    assert package and package.origin
    return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")


def write_page(results: Results, path: Path) -> None:
    source = bundled("dashboards")
    # With every "<" escaped, no name from a user's file can end the script that holds it.
    data = json.dumps(payload(results), separators=(",", ":"), allow_nan=False).replace(
        "<", "\\u003c"
    )

    def inlined(link: re.Match[str]) -> str:
        style, script = link.groups()
        if style:
            return f"<style>\n{(source / style).read_text('utf-8')}</style>"
        if script == "data.json":
            return f'<script id="data" type="application/json">{data}</script>'
        code = _plotly() if script == "plotly.min.js" else (source / script).read_text("utf-8")
        return f"<script>\n{code}\n</script>"

    write_text(path, _LINKED.sub(inlined, (source / "index.html").read_text("utf-8")))
