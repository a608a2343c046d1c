"""The figures of a fit: each response with its curve and band, beside its residuals."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from pidsl.model.model import Model
from pidsl.present.fields import function_panel, map_panels
from pidsl.present.panels import BLUE, ORANGE, Panel, Scale, Series, Values, quantity, wide
from pidsl.results.fit import FitRecord, Portrait

RUN_COLOURS = BLUE, ORANGE, "#3b8f4e", "#b8393b", "#7d5ba6", "#8c6239", "#d45fa8", "#666666"
CROWDED = 0.15  # inputs whose median is below this share of their largest get a logarithmic axis


def fit_figures(record: FitRecord) -> Iterator[list[Panel]]:
    for _, alike in groupby(record.portraits, lambda portrait: portrait.response):
        yield _figure(record.model, list(alike))
    yield from ([function_panel(function)] for function in record.functions)
    for agreement, found in zip(record.agreements, record.maps):
        yield map_panels(record.model, agreement.response, found)


def _figure(model: Model, portraits: list[Portrait]) -> list[Panel]:
    first, left, right = portraits[0], [], []
    across = first.across or first.response
    for portrait, colour in zip(portraits, RUN_COLOURS):
        x = _shown(model, across, portrait.x)[0]
        left += _series(model, portrait, x, colour, colour if portraits[1:] else ORANGE)
        right.append(Series("dots", x, portrait.residuals, colour))
    x, label = _shown(model, across, np.concatenate([p.x for p in portraits]))
    y, up = _shown(model, first.response, np.concatenate([p.measured for p in portraits]))
    log = wide(x) and bool(np.nanmedian(x) < CROWDED * np.nanmax(x) or first.across is None)
    if first.across is None:
        label, up = ("fitted ", *label), ("measured ", *up)
    zero = Series("line", _ends(x), np.zeros(2), ORANGE)
    return [
        Panel("Data and fit", Scale(label, log), Scale(up, wide(y)), left),
        Panel("Residuals", Scale(label, log), Scale(("standard deviations",)), [*right, zero]),
    ]


def _series(model: Model, portrait: Portrait, x: np.ndarray, dots: str, line: str) -> list[Series]:
    up = lambda values: _shown(model, portrait.response, values)[0]
    series = [Series("dots", x, up(portrait.measured), dots, portrait.run or "")]
    if portrait.deviations is not None:
        bars = portrait.measured[:, None] + portrait.deviations[:, None] * [-1, 1, np.nan]
        series.append(Series("line", np.repeat(x, 3), up(bars.ravel()), dots))
    if portrait.across is None:
        return [*series, Series("line", _ends(x), _ends(x), line)]
    grid, fitted, margin = portrait.curve
    grid = _shown(model, portrait.across, grid)[0]
    edge = np.r_[fitted - margin, (fitted + margin)[::-1]]
    band = Series("area", np.r_[grid, grid[::-1]], up(edge), line)
    return [band, *series, Series("line", grid, up(fitted), line)]


def _shown(model: Model, key: str, values: np.ndarray) -> Values:
    """The side of an equation over fields is no declared quantity, and stays in SI."""
    return quantity(model, key, values) if key in model.owners else (values, (key,))


def _ends(values: np.ndarray) -> np.ndarray:
    return np.array([np.nanmin(values), np.nanmax(values)])
