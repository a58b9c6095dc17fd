"""Draws times as bars on a logarithmic scale, in a self-contained SVG."""

import math
from html import escape

WIDTH, LEFT, RIGHT, BAR, GAP = 760, 130, 70, 18, 14
COLOURS = {"Cresset": "#d9480f", "Heat": "#495057", "OpenTofu": "#868e96"}


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(title: str, groups: dict[str, dict[str, float]]) -> str:
    """`groups` holds, for each workload, each engine's seconds."""
    times = [seconds for bars in groups.values() for seconds in bars.values()]
    low, high = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times)))

    def x_of(seconds: float) -> float:
        return LEFT + (math.log10(seconds) - low) / max(high - low, 1) * (WIDTH - LEFT - RIGHT)

    y, marks = 36, [_text(12, 22, title, 'font-weight="bold" font-size="14"')]
    for workload, bars in groups.items():
        marks.append(_text(12, y + 14, workload, 'font-weight="bold"'))
        y += BAR + 2
        for engine, seconds in bars.items():
            colour = COLOURS.get(engine.split()[0], "#ced4da")
            box = f'x="{LEFT}" y="{y}" width="{x_of(seconds) - LEFT:.0f}" height="{BAR - 3}"'
            marks.append(f'<rect {box} fill="{colour}"/>')
            marks.append(_text(LEFT - 8, y + 12, engine, 'text-anchor="end"'))
            marks.append(_text(x_of(seconds) + 6, y + 12, f"{seconds:.3g} s"))
            y += BAR
        y += GAP
    grid = []
    for decade in (10.0**power for power in range(low, high + 1)):
        grid.append(f'<path d="M{x_of(decade):.0f} 54V{y}" stroke="#dee2e6"/>')
        grid.append(_text(x_of(decade), y + 14, f"{decade:g} s", 'text-anchor="middle"'))
    frame = f'viewBox="0 0 {WIDTH} {y + 26}" font-family="sans-serif" font-size="12"'
    paper = '<rect width="100%" height="100%" fill="white"/>'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>'
    return "\n".join([start, paper, *grid, *marks, "</svg>\n"])
