"""Weighted least squares for the numbers of a formula."""

from typing import NamedTuple

import numpy as np

from .terms import Groups, Sum, Term, differentiate, moved, walk

ROUND_OFF = 1e-12  # a misfit below this share of the target is no misfit


class Problem(NamedTuple):
    groups: Groups
    target: np.ndarray
    weight: np.ndarray

    @property
    def floor(self) -> float:
        return ROUND_OFF * rms(self.target * self.weight)


class Fit(NamedTuple):
    terms: Sum
    error: float  # infinite where the formula is undefined on some row
    residual: np.ndarray
    jacobian: np.ndarray  # a row for each number, free or not; weighted, as the residual is

    @property
    def free(self) -> np.ndarray:
        return np.concatenate([term.free for term in walk(self.terms)])


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(values @ values / len(values)))


def solve(columns: np.ndarray, target: np.ndarray, damping: np.ndarray | float = 0) -> np.ndarray:
    """Damped least squares, with the columns given as rows. Repeated columns do no harm."""
    gram = columns @ columns.T
    norms = np.sqrt(gram.diagonal()) + 1e-150
    gram /= norms * norms[:, None]
    gram.flat[:: len(gram) + 1] = 1 + 3e-14 + damping
    return np.linalg.solve(gram, columns @ target / norms) / norms


def project(terms: Sum, problem: Problem) -> Fit:
    """The formula with its outermost coefficients, in which it is linear, at their best."""
    blocks = [differentiate(term, problem.groups) * problem.weight for term in terms]
    values = np.array([block[0] for block in blocks])
    residual = problem.target * problem.weight - values.sum(axis=0)
    linear = np.array([term.free[0] for term in terms])
    scales = np.ones(len(terms))
    for _ in range(2):  # the second pass mends what the first loses to cancellation
        change = solve(values[linear], residual)
        scales[linear] += change
        residual = residual - change @ values[linear]
    jacobian = np.concatenate([block * scale for block, scale in zip(blocks, scales)])
    scaled = tuple(
        Term(np.concatenate([term.numbers[:1] * scale, term.numbers[1:]]), term.free, term.calls)
        for term, scale in zip(terms, scales)
    )
    error = rms(residual)
    defined = np.isfinite(error) and np.isfinite(np.vdot(jacobian, jacobian))
    return Fit(scaled, error if defined else np.inf, residual, jacobian)


def fit(terms: Sum, problem: Problem, steps: int = 20, patience: float = 3e-3) -> Fit:
    """Levenberg-Marquardt with variable projection, until a step gains less than `patience`."""
    best = project(terms, problem)
    free, floor, damping = best.free, problem.floor, 1e-4
    outermost = {id(term) for term in terms}
    damped = np.concatenate(
        [np.arange(len(term.numbers)) >= (id(term) in outermost) for term in walk(terms)]
    )
    while steps > 0 and floor / 100 < best.error < np.inf and damping < 1e2:
        step = np.zeros(len(free))
        step[free] = solve(best.jacobian[free], best.residual, damping * damped[free])
        trial = project(moved(best.terms, step, problem.groups), problem)
        gain = 1 - trial.error / best.error
        steps -= gain < 0.3  # steps are free while the fit races to an exact answer
        if gain > 0:
            best = trial
        if abs(gain) < patience and damping < 1e-3 or gain < 0.3 and best.error < floor:
            break
        damping = damping / 10 if gain > 0 else max(damping * 20, 1e-7)
    return best
