"""A function that the fit has switched off is no part of a law."""

import numpy as np
import pandas as pd
import sympy as sp

import pidsl


def test_the_addition_of_velocities_holds_no_cosine_of_nearly_zero():
    c, u, w = np.random.default_rng(34).uniform(1, 5, (3, 400))
    table = pd.DataFrame({"c": c, "u": u, "w": w, "v": (u + w) / (1 + u * w / c**2)})
    [result] = pidsl.parse("param v, c, u, w [m/s]\ncollapse v").run(table)
    assert result.law.rhs.is_rational_function() and not result.law.atoms(sp.Float)
