"""Hard nonlinear regressions: the forms of NIST's 26 one-input problems, on data made here."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

FUNCTIONS = {"exp": np.exp, "cos": np.cos, "sin": np.sin, "atan": np.arctan, "pi": np.pi}
PEAKS = "b1*exp(-b2*x) + b3*exp(-(x - b4)^2/b5^2) + b6*exp(-(x - b7)^2/b8^2)"
DECAYS = "b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)"
CUBICS = "(b1 + b2*x + b3*x^2 + b4*x^3)/(1 + b5*x + b6*x^2 + b7*x^3)"
WAVE = " + b{}*cos(2*pi*x/{period}) + b{}*sin(2*pi*x/{period})"
WAVES = "b1" + "".join(WAVE.format(a, a + 1, period=p) for a, p in ((2, 12), (5, "b4"), (8, "b7")))


@dataclass(frozen=True)
class Form:
    right: str
    truth: tuple[float, ...]
    inputs: np.ndarray
    noise: float

    @property
    def model(self) -> str:
        """With every unit [1], which tells pidsl nothing about the sizes."""
        names = ", ".join(f"b{i + 1}" for i in range(len(self.truth)))
        return f"param x, y [1]\nunknown {names} [1]\nfit y = {self.right} with weights = equal"

    def __call__(self, x: np.ndarray, *values: float) -> np.ndarray:
        text = re.sub(r"b(\d)", r"b[\1 - 1]", self.right.replace("^", "**"))
        return eval(text, {**FUNCTIONS, "x": x, "b": values})  # the text is this file's own

    def data(self, seed: int) -> dict[str, np.ndarray]:
        noise = np.random.default_rng(seed).normal(0, self.noise, len(self.inputs))
        return {"x": self.inputs, "y": self(self.inputs, *self.truth) + noise}

    def squares(self, data: dict[str, np.ndarray], values: list[float]) -> float:
        with np.errstate(all="ignore"):
            return float(((self(data["x"], *values) - data["y"]) ** 2).sum())

    def least(self, data: dict[str, np.ndarray]) -> float:
        """The minimum that scipy reaches from the true values."""
        misfit = lambda values: self(data["x"], *values) - data["y"]
        exact = dict.fromkeys(("xtol", "ftol", "gtol"), 1e-15)
        with np.errstate(all="ignore"):
            found = least_squares(misfit, self.truth, x_scale=np.abs(self.truth), **exact)
        return 2 * found.cost


even, spread = np.linspace, np.geomspace
FORMS = {
    "Bennett5": Form("b1*(b2 + x)^(-1/b3)", (-2500, 47, 0.93), even(7.4, 12.3, 154), 2e-3),
    "BoxBOD": Form("b1*(1 - exp(-b2*x))", (210, 0.55), np.array([1, 2, 3, 5, 7, 10.0]), 17),
    "Chwirut1": Form("exp(-b1*x)/(b2 + b3*x)", (0.19, 0.006, 0.0105), even(0.5, 6, 214), 3.4),
    "Chwirut2": Form("exp(-b1*x)/(b2 + b3*x)", (0.17, 0.005, 0.012), even(0.5, 6, 54), 3.2),
    "DanWood": Form("b1*x^b2", (0.77, 3.9), even(1.3, 1.7, 6), 0.03),
    "Eckerle4": Form("b1/b2*exp(-((x - b3)/b2)^2/2)", (1.6, 4.1, 452), even(400, 500, 35), 7e-3),
    "ENSO": Form(WAVES, (10.5, 3.1, 0.5, 44, -1.6, 0.5, 27, 0.2, 1.5), even(1, 168, 168), 2.2),
    "Gauss1": Form(PEAKS, (99, 0.0105, 100, 67, 23, 72, 179, 18), even(1, 250, 250), 2.3),
    "Gauss2": Form(PEAKS, (99, 0.011, 102, 107, 24, 72, 153, 20), even(1, 250, 250), 2.3),
    "Gauss3": Form(PEAKS, (99, 0.011, 101, 112, 23, 74, 148, 20), even(1, 250, 250), 2.3),
    "Hahn1": Form(
        CUBICS, (1.1, -0.12, 4.1e-3, -1.4e-6, -5.8e-3, 2.4e-4, -1.2e-7), spread(14, 850, 236), 0.08
    ),
    "Kirby2": Form(
        "(b1 + b2*x + b3*x^2)/(1 + b4*x + b5*x^2)",
        (1.7, -0.14, 2.6e-3, -1.7e-3, 2.2e-5),
        even(10, 370, 151),
        0.16,
    ),
    "Lanczos1": Form(DECAYS, (0.095, 1, 0.86, 3, 1.56, 5), even(0, 1.15, 24), 1e-13),
    "Lanczos2": Form(DECAYS, (0.095, 1, 0.86, 3, 1.56, 5), even(0, 1.15, 24), 1e-6),
    "Lanczos3": Form(DECAYS, (0.095, 1, 0.86, 3, 1.56, 5), even(0, 1.15, 24), 3e-5),
    "MGH09": Form(
        "b1*(x^2 + x*b2)/(x^2 + x*b3 + b4)",
        (0.19, 0.19, 0.12, 0.14),
        1 / np.r_[0.25, 0.5, 1, 2:17:2],
        7e-3,
    ),
    "MGH10": Form("b1*exp(b2/(x + b3))", (5.6e-3, 6200, 345), even(50, 125, 16), 2.6),
    "MGH17": Form(
        "b1 + b2*exp(-x*b4) + b3*exp(-x*b5)",
        (0.38, 1.9, -1.5, 0.013, 0.022),
        even(0, 320, 33),
        1.4e-3,
    ),
    "Misra1a": Form("b1*(1 - exp(-b2*x))", (240, 5.5e-4), even(78, 760, 14), 0.1),
    "Misra1b": Form("b1*(1 - (1 + b2*x/2)^(-2))", (340, 3.9e-4), even(78, 760, 14), 0.08),
    "Misra1c": Form("b1*(1 - (1 + 2*b2*x)^(-0.5))", (640, 2.1e-4), even(78, 760, 14), 0.06),
    "Misra1d": Form("b1*b2*x/(1 + b2*x)", (440, 3e-4), even(78, 760, 14), 0.07),
    "Rat42": Form("b1/(1 + exp(b2 - b3*x))", (72, 2.6, 0.067), even(9, 79, 9), 1.2),
    "Rat43": Form("b1/(1 + exp(b2 - b3*x))^(1/b4)", (700, 5.3, 0.76, 1.3), even(1, 15, 15), 28),
    "Roszman1": Form(
        "b1 - b2*x - atan(b3/(x - b4))/pi", (0.2, -6.2e-6, 1200, -180), -spread(460, 4900, 25), 5e-3
    ),
    "Thurber": Form(CUBICS, (1290, 1490, 583, 75, 0.97, 0.4, 0.05), even(-3, 2.2, 37), 14),
}
