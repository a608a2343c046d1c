"""Panels as SVG, for the report: to load and run matplotlib takes longer than most fits."""

import math
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from pidsl.model.expression import number
from pidsl.model.model import Model
from pidsl.present.panels import AREA_OPACITY, RASTER, Label, Panel, Scale, Series
from pidsl.present.text import Text

# In pixels: the plotting area, the margins around it, and the size of text.
WIDTH, HEIGHT = 330, 260
ABOVE, RIGHT, BELOW, LEFT = 30, 24, 48, 40
LETTER, LINE = 7, 16
BAR, TICKS = 30, 7
FAR = 1e4  # pixels, beyond which a point is as good as at infinity
STROKES = {"dots": 4.5, "line": 1.3, "ring": 1.8, "bars": 0.6 * BAR}


class _Ruler:
    """Where values lie along one axis."""

    def __init__(self, scale: Scale, values: np.ndarray, start: float, end: float) -> None:
        self.scale, self.start, self.end = scale, start, end
        shown = self._warped(np.array(scale.limits) if scale.limits else values)
        if scale.limits and np.isfinite(shown).all() and np.ptp(shown):
            self.low, self.high = shown
            return
        shown = shown[np.isfinite(shown)] if np.isfinite(shown).any() else np.zeros(1)
        margin = max(0.05 * np.ptp(shown), 1e-9 * np.abs(shown).max()) if np.ptp(shown) else 0
        margin = margin or abs(shown[0]) / 2 or 1
        self.low, self.high = shown.min() - margin, shown.max() + margin

    def _warped(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.log10(values) if self.scale.log else np.asarray(values, float)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        share = (self._warped(values) - self.low) / (self.high - self.low)
        return np.clip(self.start + (self.end - self.start) * share, -FAR, FAR).round(1)

    def ticks(self) -> Sequence[tuple[float, Label]]:
        if self.scale.ticks:
            return self.scale.ticks
        if not self.scale.log:
            values = _round_numbers(self.low, self.high)
        elif self.high - self.low < 2:
            values = _round_numbers(10**self.low, 10**self.high)
        else:
            values = [10.0**e for e in _round_numbers(self.low, self.high) if e == round(e)]
        return [(value, (number(value),)) for value in values]


def _round_numbers(low: float, high: float) -> list[float]:
    """A few multiples of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10((high - low) / TICKS))
    step = next(m * power for m in (1, 2, 5, 10, 20) if m * power * TICKS >= high - low)
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def as_svg(model: Model, panel: Panel) -> str:
    height = max(HEIGHT, BAR * len(panel.y.ticks))
    x = _Ruler(panel.x, np.concatenate([s.x for s in panel.series]), 0, WIDTH)
    y = _Ruler(panel.y, np.concatenate([s.y for s in panel.series]), height, 0)
    written = lambda label: "".join(c if isinstance(c, str) else Text(model)(c) for c in label)
    across, up = (
        [(float(ruler(np.array(v))), written(text).removeprefix("1×")) for v, text in ruler.ticks()]
        for ruler in (x, y)
    )
    left = LEFT + LETTER * max((len(text) for _, text in up), default=0)
    keys = [series for series in panel.series if series.label]
    size = left + WIDTH + RIGHT, ABOVE + height + BELOW + LINE * (len(keys) + bool(panel.legend))
    marks = "".join([*(f"M{at} {height}v4" for at, _ in across), *(f"M0 {at}h-4" for at, _ in up)])
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" ',
        f'viewBox="{-left} {-ABOVE} {size[0]} {size[1]}" font-family="sans-serif" font-size="12">',
        f'<svg width="{WIDTH}" height="{height}">',  # which clips what lies beyond the limits
        *(part for series in panel.series for part in _series(series, x(series.x), y(series.y))),
        f'</svg><path d="M0 0V{height}H{WIDTH}{marks}" fill="none" stroke="black"/>',
        *(_text(text, at, height + LINE + 2, "middle") for at, text in across),
        *(_text(text, -LETTER, at + 4, "end") for at, text in up),
        _text(panel.title, 0, -12),
        _text(written(panel.x.label), WIDTH / 2, height + BELOW - 10, "middle"),
        '<g transform="rotate(-90)">',
        _text(written(panel.y.label), -height / 2, LINE - left, "middle"),
        "</g>",
        *_legend(written(panel.legend), keys, height + BELOW + LINE / 2),
    ]
    return "".join([*parts, "</svg>"])


def _legend(heading: str, keys: Sequence[Series], top: float) -> Iterator[str]:
    yield _text(heading, 0, top + 4)
    for row, series in enumerate(keys, bool(heading)):
        ends = np.array([0, LINE] if series.kind == "line" else [LINE / 2])
        yield from _series(series, ends, np.full(len(ends), top + LINE * row))
        yield _text(series.label, LINE + LETTER, top + LINE * row + 4)


def _series(series: Series, x: np.ndarray, y: np.ndarray) -> Iterator[str]:
    """`x` and `y` are in pixels."""
    # A point on its predecessor's pixel is left out, so a long record makes no long page.
    pixels = np.column_stack([x, y]).round()
    moved = np.diff(pixels, axis=0, prepend=np.nan).any(axis=1)
    known = np.isfinite(x + y)
    for colour in np.unique(series.colour):
        points = np.column_stack([x, y])[known & moved & (series.colour == colour)]
        match series.kind:
            case "area":
                corners = " ".join(f"{a},{b}" for a, b in points)
                yield f'<polygon points="{corners}" fill="{colour}" opacity="{AREA_OPACITY}"/>'
                continue
            case "dots" | "cells":
                spots = np.unique(points.round() @ [1, 1j])
                path = "".join(f"M{spot.real:g} {spot.imag:g}h0" for spot in spots)
            case "line":
                moves = np.where(np.r_[False, known[:-1]][known & moved], "L", "M")
                path = "".join(f"{move}{a} {b}" for move, (a, b) in zip(moves, points))
            case "ring":
                path = "".join(f"M{a - 7} {b}a7 7 0 0 0 14 0a7 7 0 0 0 -14 0" for a, b in points)
            case "bars":
                path = "".join(f"M0 {b}H{a}" for a, b in points)
        cap = {"dots": "round", "cells": "square"}.get(series.kind, "butt")
        width = STROKES.get(series.kind) or round(1.1 * np.ptp(y) / RASTER, 1)
        stroke = f'stroke="{colour}" stroke-width="{width}" stroke-linecap="{cap}"'
        yield f'<path d="{path}" fill="none" {stroke}/>'
    yield from (_text(text, a + 4, b + 4) for text, a, b in zip(series.texts, x, y))


def _text(text: str, x: float, y: float, anchor: str = "start") -> str:
    text = escape("".join(filter(str.isprintable, text)))
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{text}</text>'
