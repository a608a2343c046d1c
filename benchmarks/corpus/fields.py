"""Exact solutions of a partial differential equation, and fresh fields somewhat beyond them."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from benchmarks.corpus.systems import Arrays, System, compiled, jet, split, widened
from examples.numerics import Box, march

WAVELENGTHS = {1: 4, 2: 2}  # in the periodic box, by the number of space axes
POINTS = {1: 128, 2: 32}
FRAMES = {1: 80, 2: 32}
STRETCH = 1.25  # of the band of the fresh fields
PROBES = 8


def box_of(system: System, refined: int = 1, stretch: float = 1) -> Box:
    count = len(system.space)
    length = WAVELENGTHS[count] * system.wavelength / stretch
    return Box((length,) * count, (refined * POINTS[count],) * count)


def derivative(box: Box, axes: str, coarse: bool = False) -> np.ndarray:
    """The spectral multiplier of a derivative such as "xxy"; if coarse, of central differences."""
    multiplier = np.ones(box.lap.shape, complex)
    for axis, d, points in zip("xy", box.d, box.axes):
        h, order = points[1], axes.count(axis)
        first, second = (np.sinh(d * h) / h, 2 * np.sinh(d * h / 2) / h) if coarse else (d, d)
        multiplier *= first ** (order % 2) * second ** (order - order % 2)
    return multiplier


def solve(system: System, rng: np.random.Generator, coarse: bool, narrow: bool) -> list[Arrays]:
    """One run, over (t, x) or (t, x, y). A narrow one starts from little more than one wave."""
    refined, states = 1 if coarse else 2, list(system.rates)
    box = box_of(system, refined)
    times = np.linspace(0, system.duration, FRAMES[len(system.space)])
    jets = {s.name for rate in system.rates.values() for s in rate.free_symbols} - {"x", "y"}
    multipliers = {name: derivative(box, split(name)[2], coarse) for name in jets}
    linear, rest = zip(*(_linear_part(system, state, multipliers) for state in states))
    rates, points = compiled(rest), dict(zip(system.space, box.points))

    def nonlinear(spectra: np.ndarray) -> np.ndarray:
        def lookup(name: str) -> np.ndarray:
            if name in points:
                return points[name]
            return box.values(multipliers[name] * spectra[states.index(_state(name))])

        values = [np.broadcast_to(rate, box.shape) for rate in rates(lookup)]
        return box.spectrum(np.array(values, float)) * (box.fineness < 2 / 3)

    start = [_spanning(_start(box, system.wavelength, rng, narrow), e) for e in system.ranges]
    linear = np.array([np.broadcast_to(part, box.lap.shape) for part in linear])
    steps = {"interval": times[1], "frames": len(times), "max_step": system.step}
    history = box.values(march(box.spectrum(np.array(start)), linear, nonlinear, **steps))
    history = history[(..., *[slice(None, None, refined)] * len(system.space))]
    axes = dict(zip(system.space, box_of(system).axes))
    return [{"t": times, **axes, **dict(zip(states, history.swapaxes(0, 1)))}]


def _state(name: str) -> str:
    return jet(*split(name)[:2])


def _linear_part(system: System, state: str, multipliers: Arrays) -> tuple[np.ndarray, sp.Expr]:
    """The multiplier of a rate's terms that are linear in its own state, and the other terms."""
    linear, rest = np.zeros((), complex), []
    for term, number in system.rates[state].as_coefficients_dict().items():
        if term.is_Symbol and _state(term.name) == state:
            linear = linear + float(number) * multipliers[term.name]
        else:
            rest.append(number * term)
    return linear, sp.Add(*rest)


def _start(box: Box, wavelength: float, rng: np.random.Generator, narrow: bool) -> np.ndarray:
    broad = box.random_field(wavelength, rng)
    wave = np.sin(2 * np.pi * (box.points[0] / wavelength + rng.random()))
    return wave + 0.01 * broad if narrow else broad


def _spanning(values: np.ndarray, ends: Sequence[float]) -> np.ndarray:
    return np.interp(values, (values.min(), values.max()), ends)


def beyond(system: System, run: Arrays, rng: np.random.Generator) -> Arrays:
    """Fields with the run's spectrum and new phases, over a range half as wide again.

    They lie on the box `box_of(system, stretch=STRETCH)`, which widens their band.
    """
    box, probes = box_of(system), {}
    for state in system.rates:
        amplitude = np.sqrt(np.mean(np.abs(box.spectrum(run[state])) ** 2, axis=0))
        phases = np.exp(1j * np.angle(box.spectrum(rng.normal(size=(PROBES, *box.shape)))))
        fresh = box.values(amplitude * phases * (box.lap != 0) * (box.fineness < 1))
        probes[state] = _spanning(fresh, widened(run[state]))
    return probes | dict(zip(system.space, box.points))
