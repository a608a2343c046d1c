import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pidsl
from examples.burgers.make_data import NU, make

ps = pytest.importorskip("pysindy")
from sklearn.base import clone  # noqa: E402

from pidsl.integrations.pysindy import ConsistentLibrary  # noqa: E402

SPRING = "time t [s]\nfield x [m]\nparam m [kg]\nparam k [N/m]\nparam c [kg/s]\n"
BURGERS = "space x [m]\ntime t [s]\nfield u [m/s] along x\nunknown nu [m^2/s]\ndiscover dt(u)"
T = np.linspace(0, 5, 501)


def sindy(library, threshold):
    differences = ps.FiniteDifference(order=4, axis=-2)
    return ps.SINDy(ps.STLSQ(threshold=threshold, alpha=0), library, differences)


def terms(fitted, row):
    return {n: c for n, c in zip(fitted.get_feature_names(), fitted.coefficients()[row]) if c}


def swing(m, k, c):
    rate = lambda _, s: [s[1], -(k * s[0] + c * s[1]) / m]
    return solve_ivp(rate, (0, 5), [1, 0], t_eval=T, rtol=1e-10, atol=1e-12).y.T


def test_an_ode_over_runs_with_params_as_controls():
    params = np.random.default_rng(0).uniform(0.5, 2, (5, 3))
    columns = ["x", "x_t", "m", "k", "c"]
    library = ConsistentLibrary(pidsl.parse(SPRING), "diff(x, t, 2)", columns=columns, carriers=3)
    controls = [np.tile(row, (len(T), 1)) for row in params]
    fitted = sindy(clone(library), 0.05).fit([swing(*row) for row in params], 0.01, u=controls)
    assert terms(fitted, 0) == pytest.approx({"x_t": 1}, rel=1e-4)
    assert terms(fitted, 1) == pytest.approx({"k*x/m": -1, "c*x_t/m": -1}, rel=1e-4)
    simulated = fitted.simulate([1, 0], T[:100], u=lambda t: np.array([3, 5, 0.2]))
    np.testing.assert_allclose(simulated, swing(3, 5, 0.2)[:100], atol=1e-3)


def test_a_pde_gives_its_unknown_as_a_coefficient():
    data = make()
    u, t = data.u.transpose("x", "t").values[..., None], data.t.values
    library = ConsistentLibrary(pidsl.parse(BURGERS), values={"x": data.x.values})
    fitted = sindy(library, 0.005).fit(u, t)
    assert terms(fitted, 0) == pytest.approx({"u*u_x": -1, "u_xx": NU}, rel=0.01)
    assert fitted.predict(u).shape == u.shape and fitted.score(u, t) > 0.999


def test_each_component_of_a_vector_has_its_terms_on_an_uneven_grid():
    model = pidsl.parse("space x, y [m]\ntime t [s]\nfield V = (u, v) [m/s]\nconst nu = 2 [m^2/s]")
    lines = {"x": np.linspace(1, 2, 12) ** 2, "y": np.linspace(0, 1, 14)}
    x, y, t = np.meshgrid(*lines.values(), [1.0, 2], indexing="ij")
    library = ConsistentLibrary(model, "dt(V)", values=lines, options={"order": 2, "degree": 2})
    features = np.asarray(library.fit_transform(np.stack([x**2 * y * t, x * y**3], axis=-1)))
    feature = dict(zip(library.get_feature_names(), np.moveaxis(features, -1, 0)))
    np.testing.assert_allclose(
        feature["(u*v_x + v*v_y)"], x * x * y**4 * t + 3 * x * x * y**5, 0, 1e-6
    )
    np.testing.assert_allclose(feature["(nu*u_xx + nu*v_xy)"], 4 * y * t + 6 * y**2, 0, 1e-6)


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "needs x"), ({"values": {"x": range(7)}}, "shape"), ({"columns": ["U"]}, "mean u")],
)
def test_bad_input_is_named(settings, said):
    with pytest.raises(pidsl.PidslError, match=said):
        ConsistentLibrary(pidsl.parse(BURGERS), **settings).fit_transform(np.ones((9, 8, 1)))
