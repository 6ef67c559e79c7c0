"""`list`, `check` and `cache`."""

from typing import Annotated

from typer import Argument, Exit, Option

from robustbench_spk import api
from robustbench_spk.cli import options
from robustbench_spk.cli.options import option
from robustbench_spk.cli.printing import print_paragraph, print_table
from robustbench_spk.core.errors import UserError


def list_names(
    model: Annotated[str | None, Argument(help="Show this model's card instead.")] = None,
) -> None:
    """List the models, stress, suites, back ends and denoisers."""
    if model:
        for name, value in api.card(model).model_dump().items():
            text = " ".join(value) or "not stated" if isinstance(value, tuple) else str(value)
            print_paragraph(text, f"{name.replace('_', ' '):<15}")
        return
    for topic, entries in api.catalogue().items():
        print(topic)
        for name, summary in entries.items():
            print_paragraph(summary, f"  {name:<25} ")
        print()


def check(
    model: Annotated[str | None, option("The model to test.", None, "NAME")] = None,
    data: Annotated[str | None, option("The corpus to inspect.", None, "PATH")] = None,
    device: options.Device = None,
    cache: options.Cache = None,
) -> None:
    """Look for faults in a model or a corpus. Exits with 1 if one would spoil a run."""
    findings = api.check(**options.given(locals()))
    print_table(
        ["check", "result", "detail"], ([f.subject, f.status, f.detail] for f in findings), 3
    )
    if any(finding.status == "failed" for finding in findings):
        raise Exit(1)


def cache(
    action: Annotated[str, Argument(help="show, prune or clear")] = "show",
    older_than: Annotated[
        float | None, Option(min=0, help="Prune entries this many days old.")
    ] = None,
    max_mb: Annotated[
        float | None, Option(min=0, help="Prune the oldest down to this size.")
    ] = None,
    cache: options.Cache = None,
) -> None:
    """Show the cache's size, or prune it."""
    limited = older_than is not None or max_mb is not None
    if action not in ("show", "prune", "clear") or limited != (action == "prune"):
        raise UserError(
            "Write `cache`, `cache clear`, or `cache prune` with --older-than or --max-mb."
        )
    found = api.cache_usage(cache, older_than, 0 if action == "clear" else max_mb)
    print(f"{found['folder']}: {found['entries']:,} entries, {found['bytes'] / 1e6:.1f} MB")
    if found["download_bytes"]:
        print(
            "Downloaded corpora there, which pruning leaves: "
            f"{found['download_bytes'] / 1e6:.0f} MB"
        )
