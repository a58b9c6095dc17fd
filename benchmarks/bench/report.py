"""Prints results as Markdown, a row at a time, so that a long run shows its progress."""

import math


def _cell(value: object) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return "-"
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(_cell, cells)) + " |", flush=True)


def table(title: str, *headings: str) -> None:
    print(f"\n## {title}\n")
    row(*headings)
    print("|" + "---|" * len(headings))


def several(values: list[float]) -> str:
    """Figures for one cell."""
    return ", ".join(map(_cell, values))
