"""Measure each field's noise and the scales of its signal, from lines through the grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidsl.data.records import Run
from pidsl.data.values import is_lazy
from pidsl.numerics.stencils import rough_part, roughness

LINES = 64
LONGEST_LINE = 4096
ROUGH_ORDER = 6
CLEARLY = 1.3  # beyond the scatter of two estimates of one noise level
NEGLIGIBLE = 1e-4  # noise below this share of a field's deviation biases nothing


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Along one axis. Wavenumbers are in radians a sample."""

    cutoff: float  # where the signal sinks into the noise
    waves: np.ndarray
    signal: np.ndarray  # its power at each of those, and 0 beyond the cutoff
    colour: np.ndarray  # the noise's share of power at each
    tail: float  # the white noise that would give the power at the shortest waves


@dataclass(frozen=True, eq=False)
class Survey:
    """One field of one run."""

    samples: np.ndarray  # at the same points for every field of the run
    mean: float
    deviation: float
    noise: float  # its standard deviation, or that of the errors that a clean field seems to have
    white: bool  # whether that is true noise, which biases powers of the field
    spectra: tuple[Spectrum, ...]

    @property
    def range(self) -> tuple[float, float]:
        return float(np.nanmin(self.samples)), float(np.nanmax(self.samples))

    @property
    def noise_share(self) -> float:
        return self.noise / self.deviation if self.deviation else 0.0


Lines = list[np.ndarray]  # for each axis: (lines, points), or (lines, points, neighbours)
Positions = list[np.ndarray]  # for each axis: the indices at which some lines lie


def sample_lines(run: Run, across: int) -> dict[str, Lines]:
    """Lines along each axis. Those not along `across` come with their neighbours along it."""
    shape = [len(grid) for grid in run.coordinates]
    wanted = [_positions(shape, axis, across) for axis in range(len(shape))]
    picked = {
        n: _pick_lazily(f, wanted) if is_lazy(f) else _pick(f, wanted)
        for n, f in run.fields.items()
    }
    if any(map(is_lazy, run.fields.values())):
        import dask

        [picked] = dask.compute(picked)
    return {
        n: [_arrange(block, a, across, shape) for a, block in enumerate(b)]
        for n, b in picked.items()
    }


def _positions(shape: list[int], axis: int, across: int) -> Positions:
    count = max(1, round(LINES ** (1 / max(1, len(shape) - 1))))
    positions = []
    for other, size in enumerate(shape):
        width = min(ROUGH_ORDER + 1, size) if other == across else 1
        starts = (
            np.linspace(0, size - width, min(count, size // width) + 2)[1:-1].round().astype(int)
        )
        spread = (starts[:, None] + np.arange(width)).ravel()
        middle = max(0, (size - LONGEST_LINE) // 2)
        positions.append(
            np.arange(middle, min(size, middle + LONGEST_LINE)) if other == axis else spread
        )
    return positions


def _pick(field: np.ndarray, wanted: list[Positions]) -> Lines:
    return [field[np.ix_(*positions)] for positions in wanted]


def _pick_lazily(field: Any, wanted: list[Positions]) -> Any:
    """Each chunk is read once for all axes, and not at all if no line crosses it."""
    import dask

    edges = [np.cumsum([0, *sizes]) for sizes in field.chunks]
    blocks, parts = field.to_delayed(), []
    for index in np.ndindex(blocks.shape):
        inside = [
            [(e[i] <= p) & (p < e[i + 1]) for p, e, i in zip(w, edges, index)] for w in wanted
        ]
        if any(all(mask.any() for mask in masks) for masks in inside):
            local = [
                [p[mask] - e[i] for p, mask, e, i in zip(w, masks, edges, index)]
                for w, masks in zip(wanted, inside)
            ]
            parts.append((inside, dask.delayed(_pick)(blocks[index], local)))
    return dask.delayed(_joined)(parts)


def _joined(parts: list[tuple[list[Positions], Lines]]) -> Lines:
    lines = [np.empty([len(mask) for mask in masks]) for masks in parts[0][0]]
    for inside, pieces in parts:
        for whole, masks, piece in zip(lines, inside, pieces):
            whole[np.ix_(*masks)] = piece
    return lines


def _arrange(block: np.ndarray, axis: int, across: int, shape: list[int]) -> np.ndarray:
    block = np.asarray(block, dtype=float)
    if axis == across:
        return np.moveaxis(block, axis, -1).reshape(-1, block.shape[axis])
    width, size = min(ROUGH_ORDER + 1, shape[across]), block.shape[axis]
    block = np.moveaxis(block, (axis, across), (-2, -1)).reshape(
        -1, size, block.shape[across] // width, width
    )
    return block.transpose(0, 2, 1, 3).reshape(-1, size, width)


def whitest_axis(
    run: Run, lines: Mapping[str, Lines], surveys: Mapping[str, Survey], axes: Sequence[int]
) -> int:
    """Of these axes, the first, unless the noise looks clearly larger along another.

    Noise that is smooth along an axis hides from differences along it, but not along the others.
    """

    def level(axis: int) -> float:
        total, weights = 0.0, _roughness_along(run, axis)
        for own in lines.values():
            block = own[axis] if own[axis].ndim == 2 else own[axis][:, :, 0]
            noise, white = _noise(block, weights)
            total += white * (noise / (np.nanstd(block) or np.inf)) ** 2
        return total

    # The spectra rule out most axes at no cost, though they cannot tell noise from a steep front.
    rough = lambda s, axis: s.spectra[axis].tail > max(CLEARLY * s.noise, NEGLIGIBLE * s.deviation)
    axes = [axes[0], *(a for a in axes[1:] if any(rough(s, a) for s in surveys.values()))]
    if not axes[1:]:
        return axes[0]
    levels = [level(axis) * (CLEARLY**2 if axis == axes[0] else 1) for axis in axes]
    return axes[int(np.argmax(levels))] if max(levels) > NEGLIGIBLE**2 else axes[0]


def _roughness_along(run: Run, axis: int) -> list[np.ndarray]:
    shape = [len(grid) for grid in run.coordinates]
    along = run.coordinates[axis][_positions(shape, axis, axis)[axis]]
    return [roughness(along, min(n, len(along) - 1)) for n in (ROUGH_ORDER, ROUGH_ORDER + 2)]


def _noise(samples: np.ndarray, weights: Sequence[np.ndarray]) -> tuple[float, bool]:
    """Noise looks the same under differences of any order; the rest of a signal keeps falling."""
    coarse, noise = (_level(rough_part(samples, w)) for w in weights)
    return noise, noise > 0.85 * coarse


def survey(run: Run, across: int, lines: Mapping[str, Lines]) -> dict[str, Survey]:
    """`across` is the axis along which noise is taken to be independent: time, as a rule."""
    shape = [len(grid) for grid in run.coordinates]
    grid = run.coordinates[across]
    weights = _roughness_along(run, across)
    every = roughness(grid, min(ROUGH_ORDER, len(grid) - 1))
    stacks = {
        axis: every[_positions(shape, axis, across)[across][:: every.shape[1]]]
        for axis in range(len(shape))
        if axis != across
    }
    return {name: _survey(own, across, weights, stacks) for name, own in lines.items()}


def _survey(
    lines: Lines, across: int, weights: Sequence[np.ndarray], stacks: Mapping[int, np.ndarray]
) -> Survey:
    samples = lines[across]
    known = samples[np.isfinite(samples)]
    mean, deviation = (float(known.mean()), float(known.std())) if known.size else (0.0, 0.0)
    noise, white = _noise(samples, weights)
    noise = max(noise, 1e-12 * max(deviation, abs(mean)), 1e-150)
    spectra = []
    for axis, block in enumerate(lines):
        if axis == across:
            spectra.append(_spectrum(block, None, noise))
            continue
        stack = np.tile(stacks[axis], (len(block) // len(stacks[axis]), 1))
        rough = np.einsum("lpn,ln->lp", block, stack)
        spectra.append(_spectrum(block[:, :, block.shape[2] // 2], rough, noise))
    return Survey(samples.ravel(), mean, deviation, noise, white, tuple(spectra))


def _level(rough: np.ndarray) -> float:
    """A root mean square that spikes do not move."""
    sizes = np.abs(rough[np.isfinite(rough)])
    if not sizes.size:
        return 0.0
    ranks = [sizes.size // 5, sizes.size // 2]
    low, middle = np.partition(sizes, ranks)[ranks]
    limit = min(6 * middle, 20 * low) if low else 6 * middle  # each is 4 to 5 sigma of a Gaussian
    return float(np.sqrt(np.mean(sizes[sizes <= limit] ** 2)))


def _power(lines: np.ndarray) -> np.ndarray:
    """The mean periodogram, scaled so that white noise has its variance at every wavenumber."""
    points = np.arange(lines.shape[1])
    known = np.isfinite(lines)
    if not known.all():
        usable = known.sum(axis=1) >= max(2, min(0.8 * len(points), known.sum(axis=1).max()))
        filled = [np.interp(points, points[k], v[k]) for v, k in zip(lines[usable], known[usable])]
        lines = np.array(filled or [0.0 * points])
    trend = np.linalg.qr(np.vander(points, 2).astype(float))[0]
    taper = np.sin(np.pi * (points + 0.5) / len(points)) ** 2
    tapered = (lines - lines @ trend @ trend.T) * taper
    return (np.abs(np.fft.rfft(tapered)) ** 2).mean(axis=0) / (taper**2).sum()


def _smoothed(power: np.ndarray, lines: int) -> np.ndarray:
    """Averaged over neighbouring wavenumbers, the more the fewer lines there are."""
    index = np.arange(len(power))
    reach = np.minimum(index // 2, max(1, 16 // lines) + index // 16)
    low, high = index - reach, np.minimum(index + reach + 1, len(power))
    tails = np.r_[np.cumsum(power[::-1])[::-1], 0]  # from the weak end, to keep its digits
    return (tails[low] - tails[high]) / (high - low)


def _spectrum(lines: np.ndarray, rough: np.ndarray | None, noise: float) -> Spectrum:
    power = _power(lines)
    waves = 2 * np.pi * np.arange(len(power)) / lines.shape[1]
    floor = np.full_like(power, noise**2)
    if rough is not None:
        floor = np.maximum(_smoothed(_power(rough), 2), 1e-3 * noise**2)
    ratio = _smoothed(power, len(lines)) / floor
    # The last wavenumber up to which the signal is, on the whole, above the noise.
    last = int(np.cumsum(np.r_[0, np.clip(np.log(ratio[1:] / 2 + 1e-300), -0.5, 3)]).argmax())
    signal = np.maximum(power - floor, 0) * (waves <= waves[last]) * (waves > 0)
    cutoff, tail = 2 * np.pi * (last + 0.5) / lines.shape[1], power[3 * len(power) // 4 :].mean()
    return Spectrum(cutoff, waves, signal, floor / floor.sum(), float(np.sqrt(tail)))
