"""Results on standard output."""

import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence

from rich.console import Console, RenderableType

from writer_features.text import printable
lazy from writer_features.collection.summary import Summary

PIPE_WIDTH = 200  # In a file, a table should not wrap.


def show(*parts: RenderableType) -> None:
    """Each string is one line, whatever characters the names in it hold."""
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else PIPE_WIDTH)
    for part in parts:
        console.print(printable(part) if isinstance(part, str) else part, soft_wrap=isinstance(part, str))


def show_json(data: object) -> None:
    print(json.dumps(data, indent=2, default=str), flush=True)


def skipped_lines(skipped: Mapping[str, str]) -> Sequence[str]:
    heading = [f"Skipped {len(skipped)} {'page' if len(skipped) == 1 else 'pages'}:"] if skipped else []
    common = [
        f"  In all, {count:,} times: {reason}" for reason, count in Counter(skipped.values()).items() if count > 1
    ]
    return heading + [f"  {name}: {reason}" for name, reason in skipped.items()] + common


def listed_lines(heading: str, entries: Sequence[str], *, most: int | None = None) -> list[str]:
    shown = [*entries[:most], *["…"] * (len(entries[:most]) < len(entries))]
    return [f"{heading} ({len(entries):,}):", *(f"  {entry}" for entry in shown)] if entries else []


def weights_line(weights: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items())


def summary_lines(summary: Summary) -> list[str]:
    model = summary.model + f", from {summary.fitted_on:,} pages" * bool(summary.fitted_on)
    advice = ["The collection has outgrown its model. Run `writer-features collection refit`."] * summary.outgrown
    advice += filter(None, [summary.advice])
    kept = listed_lines("Kept, but not searched", [f"{name}: {reason}" for name, reason in summary.skipped.items()])
    kept += listed_lines("Kept, though they hold one image", [" = ".join(names) for names in summary.duplicates])
    others = f" Other hands on them: {summary.other_hands:,}." * bool(summary.other_hands)
    return [*kept, f"Pages: {summary.pages:,}.{others} Named writers: {summary.writers:,}. Model: {model}.", *advice]
