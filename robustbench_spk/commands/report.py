"""`report`: one dashboard from finished runs."""

from collections.abc import Sequence
from pathlib import Path

from robustbench_spk.core.errors import UserError
from robustbench_spk.report.merging import merged
from robustbench_spk.report.page import write_page
from robustbench_spk.results.folder import RunFolder


def write_report(runs: Sequence[Path], out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The page '{out}' must be a file that ends in .html.")
    write_page(merged([RunFolder.open(run) for run in runs]), out.expanduser())
