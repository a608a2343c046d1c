import numpy as np
import pytest
from scipy.stats import norm

from pidsl.numerics.noise import description_length, likeliest_noise

SIGNAL = np.geomspace(0.01, 100, 400)


@pytest.mark.parametrize(
    "kind, floor, share", [("constant", 0.3, 0), ("proportional", 0, 0.1), ("mixed", 0.1, 0.1)]
)
def test_the_noise_that_made_the_residuals_is_chosen(kind, floor, share):
    truth = np.hypot(floor, share * SIGNAL)
    noise = likeliest_noise(np.random.default_rng(0).normal(0, truth), SIGNAL)
    assert noise.kind == kind
    assert noise.deviations(SIGNAL) == pytest.approx(truth, rel=0.25)


def test_the_length_is_minus_the_log_likelihood():
    residuals = np.random.default_rng(0).normal(0, 2, len(SIGNAL))
    noise = likeliest_noise(residuals, SIGNAL)
    assert noise.length == pytest.approx(-norm.logpdf(residuals, 0, noise.floor).sum())
    assert noise.length == pytest.approx(description_length(residuals, noise.floor))


def test_an_exact_zero_does_not_make_the_noise_proportional():
    draws = np.random.default_rng(0).normal(0, 1, (100, 20))
    kinds = [likeliest_noise(np.r_[0, draw], np.arange(21.0)).kind for draw in draws]
    assert kinds.count("constant") >= 90
