"""Choose how each run is looked at: by windows on its grid, or by tiles over its points."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pidsl.data.records import Cloud, Run
from pidsl.model.chart import GLOBE, SPHERICAL
from pidsl.model.errors import PidslError
from pidsl.model.model import Model
from pidsl.model.progress import tracked
from pidsl.weak.grid.integration import GridIntegrals
from pidsl.weak.grid.layout import GridLayout, lay_out, supported_order
from pidsl.weak.scattered.integration import TileIntegrals
from pidsl.weak.scattered.tiling import Tiling, tile

Discretisation = GridLayout | Tiling
SLACK = 1e-6  # of a range: the rounding of coordinates that were saved with few digits


def discretise(
    model: Model,
    runs: Sequence[Run | Cloud],
    orders: tuple[int, ...],
    pointwise: bool,
    tally: Counter[str],
) -> list[Discretisation]:
    """`orders` holds the highest derivative along each axis. `tally` counts what was mended."""
    if pointwise and (clouds := [run for run in runs if isinstance(run, Cloud)]):
        cause = f"`method = stls` needs a grid, but the points of {clouds[0].label} are scattered"
        raise PidslError(cause, hint="the default method takes them")
    layouts = [
        tile(model, run, orders, len(runs), tally)
        if isinstance(run, Cloud)
        else lay_out(model, run, orders, pointwise, len(runs), tally)
        for run in tracked(runs, "runs")
    ]
    for layout in layouts:
        _check_bounds(model, layout)
    return layouts


def integrals_of(layout: Discretisation) -> GridIntegrals | TileIntegrals:
    return GridIntegrals(layout) if isinstance(layout, GridLayout) else TileIntegrals(layout)


def highest_order(model: Model, runs: Sequence[Run | Cloud]) -> tuple[int, str, int]:
    """The highest derivative in space that the runs allow, the shortest axis, and its length."""
    grids = (run.coordinates for run in runs if isinstance(run, Run))
    lengths = ((len(grid), axis) for each in grids for axis, grid in zip(model.space, each))
    length, axis = min(lengths, default=(10**9, ""))
    return supported_order(length), axis, length


def _check_bounds(model: Model, layout: Discretisation) -> None:
    """Beyond the range of a curved coordinate, its metric factors would be wrong or infinite."""
    chart = model.chart
    for axis, place, (low, high) in zip(chart.axes, chart.places, layout.bounds):
        slack = SLACK * (high - low)
        where = f"in {layout.run.label}, {axis} runs from"
        if axis not in chart.angles:
            if chart.curved and place == 0 and low < -slack:
                cause = f"{where} {low:.4g} to {high:.4g} in SI, but a radius is not negative"
                raise PidslError(cause, hint=f"keep one side, as in `where {axis} >= 0`")
            continue
        least, most = -4 * np.pi, 4 * np.pi
        if place == 1 and chart.kind in (GLOBE, SPHERICAL):
            least, most = (-np.pi / 2, np.pi / 2) if chart.kind == GLOBE else (0, np.pi)
        if low < least - slack or high > most + slack:
            cause = f"{where} {low:.4g} to {high:.4g} rad, beyond the range of such an angle"
            hint = (
                f"for degrees, say so in the file, or declare `space {axis} [deg]` on its own line"
            )
            raise PidslError(cause, hint=hint)
