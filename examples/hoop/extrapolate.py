"""Draw extrapolate.png: three laws from the same twenty runs, on hoops unlike any of them."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import pidsl

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from examples.hoop.make_data import swing

HERE = Path(__file__).parent
MODELS = {
    "sin and cos": ("hoop.pi", "--"),
    "seventh order": ("hoop_degree7.pi", "-."),
    "cubic": ("hoop_degree3.pi", ":"),
}
# Each parameter lies outside its range in the runs, whose beads start within 1.5 rad of the bottom.
HOOPS = {
    "A heavy bead on a slow hoop": (1.2, {"m": 0.1, "R": 0.4, "b": 0.09, "g": 15, "omega": 3}),
    "A fast hoop on the Moon": (0.4, {"m": 0.2, "R": 0.5, "b": 0.1, "g": 1.62, "omega": 3.8}),
    "The heavy bead, released higher": (2.2, {"m": 0.1, "R": 0.4, "b": 0.09, "g": 15, "omega": 3}),
}


def draw() -> Figure:
    laws = {label: pidsl.load(HERE / file).run()[0] for label, (file, _) in MODELS.items()}
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    for axes, (title, (release, hoop)) in zip(figure.subplots(1, 3), HOOPS.items()):
        t = np.linspace(0, 5, 400)
        columns = {name: (np.array([value]), "") for name, value in hoop.items()}
        [truth] = swing(columns, np.array([release]), t * hoop["m"] * hoop["g"] / hoop["b"])
        axes.plot(t, truth, color="0.8", linewidth=5, label="truth")
        for label, law in laws.items():
            phi = law.simulate(t, hoop, phi=release)["phi"]
            axes.plot(t, phi, MODELS[label][1], label=label)
            print(f"{title}, {label}: off by up to {np.abs(phi - truth).max():.1g} rad")
        axes.set(title=title, xlabel="t [s]", ylabel="φ [rad]")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


if __name__ == "__main__":
    draw().savefig(HERE / "extrapolate.png", dpi=110)
