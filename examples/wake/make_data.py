"""Air flowing past a cylinder, from the compressible Navier-Stokes equations.

The box is periodic. A drag that acts only inside the cylinder stands for its wall, and a fringe
at the end of the box restores the free stream. Neither reaches the window that is recorded.
The solver's units are the diameter and the free stream's density, speed and temperature.
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.signal import resample

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.numerics import Box, march
from examples.recording import grid, noisy, save_netcdf

MU, K, CV, GAMMA = 1.85e-5, 0.0263, 718.0, 1.4  # air, in SI
DIAMETER, TEMPERATURE = 1e-3, 300.0
REYNOLDS = (
    70.0  # the density is chosen to give this at any Mach number; the soft body makes it nominal
)
PRANDTL = GAMMA * CV * MU / K

LENGTHS = (18.0, 9.0)
CENTRE = (2.5, 4.5)
WINDOW = {"x": slice(2.8, 7.8), "y": slice(-1.9, 1.9)}  # from the cylinder's centre
FREE_STREAM = np.array([1.0, 1.0, 0.0, 1.0])[:, None, None]  # rho, u, v, T
INTERVAL = 0.11  # between frames; a pair of vortices is shed in about 6


class Gas:
    """The equations on one grid, for the state (rho, u, v, T)."""

    def __init__(self, size: int, mach: float) -> None:
        self.box = Box(LENGTHS, (size, size // 2))
        self.mach = mach
        x, y = self.box.points
        # Gaussian edges vanish fast both in space and in the spectrum, so they leave no ripples.
        self.drag = 12 * np.exp(-((x - CENTRE[0]) ** 2 + (y - CENTRE[1]) ** 2) / 0.4**2)
        from_fringe = (x - 16 + LENGTHS[0] / 2) % LENGTHS[0] - LENGTHS[0] / 2
        self.fringe = 5 * np.exp(-((from_fringe / 1.1) ** 2))

    def rates(self, state: np.ndarray) -> np.ndarray:
        box, (dx, dy) = self.box, self.box.d
        fields = box.values(state)
        along_x, along_y = box.values(dx * state), box.values(dy * state)
        rho, u, v, T = fields
        (rho_x, u_x, v_x, T_x), (rho_y, u_y, v_y, T_y) = along_x, along_y
        expansion = u_x + v_y

        diffusion = box.lap * state[1:]
        diffusion[:2] += box.d * (dx * state[1] + dy * state[2]) / 3
        friction_x, friction_y, conduction = box.values(diffusion)
        dissipation = 2 * (u_x**2 + v_y**2) + (u_y + v_x) ** 2 - 2 / 3 * expansion**2
        heating = GAMMA * (conduction / PRANDTL + (GAMMA - 1) * self.mach**2 * dissipation)
        nu, gas_constant = 1 / (REYNOLDS * rho), 1 / (GAMMA * self.mach**2)

        rates = self.fringe * (FREE_STREAM - fields) - u * along_x - v * along_y
        rates[0] -= rho * expansion
        rates[1] += nu * friction_x - gas_constant * (T_x + T * rho_x / rho) - self.drag * u
        rates[2] += nu * friction_y - gas_constant * (T_y + T * rho_y / rho) - self.drag * v
        rates[3] += nu * heating - (GAMMA - 1) * T * expansion
        return box.spectrum(rates) * (box.fineness < 1)

    def run(self, start: np.ndarray, interval: float, frames: int) -> np.ndarray:
        box = self.box
        shortest = np.pi / box.axes[0][1]
        sound, heat = shortest * (1.3 + 1 / self.mach), shortest**2 * GAMMA / (PRANDTL * REYNOLDS)
        state = box.spectrum(start) * (box.fineness < 1)
        step = 2.5 / np.hypot(sound, heat)  # the stability limit of the Runge-Kutta method
        return box.values(
            march(state, 0.0, self.rates, interval=interval, frames=frames, max_step=step)
        )


def shedding(size: int, mach: float) -> np.ndarray:
    """A developed vortex street, grown cheaply on a coarse grid and refined to `size`."""
    coarse = Gas(128, mach)
    x, y = coarse.box.points
    state = FREE_STREAM * np.ones(coarse.box.shape)
    # A sideways gust behind the cylinder starts the shedding early.
    state[2] += 0.5 * np.exp(-((x - CENTRE[0] - 1.5) ** 2) - (y - CENTRE[1]) ** 2)
    state = coarse.run(state, interval=50, frames=2)[-1]
    return resample(resample(state, size, axis=1), size // 2, axis=2)


def make(
    *, mach: float = 0.5, size: int = 256, frames: int = 56, noise: float = 0, seed: int = 0
) -> xr.Dataset:
    """The window behind the cylinder, from a box of `size` by `size`/2 points."""
    gas = Gas(size, mach)
    # The stream carries the coarse grid's errors out of the window before recording starts.
    settled = gas.run(shedding(size, mach), interval=16, frames=2)[-1]
    rho, u, v, T = gas.run(settled, INTERVAL, frames).swapaxes(0, 1)

    speed = mach * np.sqrt(GAMMA * (GAMMA - 1) * CV * TEMPERATURE)
    density = REYNOLDS * MU / (speed * DIAMETER)
    x, y = (DIAMETER * (axis - centre) for axis, centre in zip(gas.box.axes, CENTRE))
    t = INTERVAL * DIAMETER / speed * np.arange(frames)
    data = grid(
        {"t": (t, "s"), "x": (x, "m"), "y": (y, "m")},
        rho=(density * rho, "kg/m^3"),
        u=(speed * u, "m/s"),
        v=(speed * v, "m/s"),
        T=(TEMPERATURE * T, "K"),
    )
    window = {axis: slice(DIAMETER * s.start, DIAMETER * s.stop) for axis, s in WINDOW.items()}
    return noisy(data.sel(window), noise, seed)


if __name__ == "__main__":
    save_netcdf(make(), Path(__file__).with_name("wake.nc"), bits=24)
