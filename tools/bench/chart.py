"""Draws the benchmark's ratios as bars, in SVG."""

import math
from xml.sax.saxutils import escape

LEFT, WIDTH, ROW, TOP = 170, 720, 30, 62
COLOURS = ("#1f6feb", "#a5adb8")


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="11" fill="{colour}"/>'


def draw(names: list[str], rows: list[tuple[str, list[float]]]) -> str:
    """Each row is a label and a ratio for each name. The axis is logarithmic, from a quarter."""
    longest = math.log2(4 * max(max(ratios) for _, ratios in rows))

    def length(ratio: float) -> float:
        return max(1, math.log2(4 * ratio) / longest * (WIDTH - LEFT - 50))

    height = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="12" fill="#24292f">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        text(LEFT, 18, "Time of the derivative over the objective's (logarithmic; less is better)"),
    ]
    for at, name in enumerate(names):
        parts += [bar(LEFT + 100 * at, 30, 11, COLOURS[at]), text(LEFT + 100 * at + 16, 40, name)]
    for at, (label, ratios) in enumerate(rows):
        top = TOP + ROW * at - 6
        parts.append(text(LEFT - 8, top + 15, label, "end"))
        for side, ratio in enumerate(ratios):
            y = top + 12 * side
            parts.append(bar(LEFT, y, length(ratio), COLOURS[side]))
            parts.append(text(LEFT + length(ratio) + 4, y + 10, f"{ratio:.1f}"))
    return "\n".join([*parts, "</svg>\n"])
