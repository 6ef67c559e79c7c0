"""The commands `list`, `check` and `cache`."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

from robustbench_spk.cli.options import takes
from robustbench_spk.cli.printing import paragraph, table_text
from robustbench_spk.commands.catalogue import card, catalogue
from robustbench_spk.core.errors import UserError
from robustbench_spk.study.study import Study


def list_names(
    model: Annotated[str | None, Argument(help="A model whose card to show instead.")] = None,
) -> None:
    """List the models, stress, suites, stages and metrics."""
    if model:
        for name, value in card(model).model_dump().items():
            text = " ".join(value) or "not stated" if isinstance(value, tuple) else str(value)
            print(paragraph(text, f"{name.replace('_', ' '):<15}"))
        return
    for topic, entries in catalogue().items():
        print(topic)
        for name, summary in entries.items():
            print(paragraph(summary, f"  {name:<25} "))
        print()


@takes(Study, ["model", "data", "channel", "device", "cache"])
def check(**settings: Any) -> None:
    """Look for faults in a model or a corpus. Exits with 1 if one would spoil a run."""
    from robustbench_spk.commands import check as command

    findings = command.check(settings)
    rows = ([finding.subject, finding.status, finding.detail] for finding in findings)
    print(table_text(["check", "result", "detail"], rows, text_columns=3))
    if any(finding.status == "failed" for finding in findings):
        raise Exit(1)


@takes(Study, ["cache"])
def cache(
    action: Annotated[str, Argument(help="What to do: show, prune or clear.")] = "show",
    older_than: Annotated[
        float | None, Option(min=0, help="Prune the entries that are at least this many days old.")
    ] = None,
    max_mb: Annotated[
        float | None,
        Option(min=0, help="Prune the oldest entries until the rest fit in this many MB."),
    ] = None,
    **settings: Any,
) -> None:
    """Show the cache's size, or prune it."""
    from robustbench_spk.commands.cache import cache_usage

    limited = older_than is not None or max_mb is not None
    if action not in ("show", "prune", "clear") or limited != (action == "prune"):
        raise UserError(
            "Write `cache`, `cache clear`, or `cache prune` with --older-than or --max-mb."
        )
    found = cache_usage(settings.get("cache"), older_than, 0 if action == "clear" else max_mb)
    print(f"{found.folder}: {found.entries:,} entries, {found.bytes / 1e6:.1f} MB")
    if found.unpacked_bytes:
        size = f"{found.unpacked_bytes / 1e6:.1f} MB"
        print(f"Audio unpacked from Parquet and Arrow files, which pruning deletes: {size}")
    if found.download_bytes:
        print(
            f"Downloaded corpora there, which pruning leaves: {found.download_bytes / 1e6:.0f} MB"
        )
