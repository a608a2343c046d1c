"""For one target: the groups that it depends on, and how to make it dimensionless."""

from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from pidsl.collapse.exponents.snap import Catalogue, snap_span, snap_trend
from pidsl.collapse.span.projection import Orientation, SpanFit, SpanProblem, assess, refine
from pidsl.collapse.span.robust import robust_fit
from pidsl.collapse.span.search import MOST_GROUPS, SpanSearch, best_fit, clearly_worse
from pidsl.collapse.span.space import Space, orthonormal
from pidsl.model.tasks import Collapse

COMPONENTS = 6  # of whole curves, in the search


@dataclass(frozen=True, eq=False)
class SpanQuestion:
    """Exponents are rows, with an entry for each input."""

    space: Space
    values: np.ndarray  # the target, as (rows, columns)
    scalings: Catalogue  # the products that may multiply the target; the first is the plainest
    groups: Catalogue
    known: np.ndarray
    fixed: bool = False  # the user chose the scaling
    dimensions: np.ndarray | None = None  # the true ones, a column for each input
    errors: np.ndarray | None = None  # the stated error of each value, as a share of it


@dataclass(frozen=True, eq=False)
class Answer:
    scaling: np.ndarray
    groups: np.ndarray  # beyond the known ones
    plain: np.ndarray  # those of them that enter only as a power
    fit: SpanFit  # with these exact exponents
    free: SpanFit  # with any exponents
    base: np.ndarray  # the scaling that the fits' trends start from
    raw: np.ndarray | None = None  # the exponents that another method found


def principal_axes(values: np.ndarray, most: int) -> np.ndarray:
    """Orthonormal columns that span whole curves. Uncentred, so that a run's scale factors out."""
    if values.shape[1] == 1:
        return np.ones((1, 1))
    unit = values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-300)
    energies, axes = np.linalg.eigh(unit.T @ unit)
    axes = axes[:, ::-1][:, : min(most, max(1, (energies > 1e-12 * energies[-1]).sum()))]
    return axes * np.sign(np.cos(np.arange(len(axes))) @ axes + 1e-12)


def answer(question: SpanQuestion, task: Collapse) -> Answer:
    if task.method != "projection":
        return _by_other_method(question, task)
    if task.groups is None:
        return by_projection(question, None)
    forced = by_projection(question, task.groups)
    if task.groups - len(question.known) < 1 or task.groups < 2:
        return forced
    # A power law fixes no span of several groups, but its named numbers are the ones wanted.
    chosen = by_projection(question, None)
    as_many = len(chosen.groups) == len(forced.groups)
    return chosen if as_many and not clearly_worse(chosen.fit, forced.fit) else forced


def _pose(question: SpanQuestion, scaling: np.ndarray) -> tuple[SpanProblem, np.ndarray]:
    space = question.space
    scores = question.values @ principal_axes(question.values, COMPONENTS)
    known = orthonormal(space.whiten(question.known[~space.steady(question.known)]).T)
    # Centred on the rows with an output, or a trend could shrink them all and call it a fit.
    points = space.points - (space.points[scores.any(axis=1)].mean(axis=0) if scores.any() else 0)
    return SpanProblem.of(points, scores, space.logs @ scaling, question.errors), known


def by_projection(question: SpanQuestion, count: int | None) -> Answer:
    space, base = question.space, question.scalings.vectors[0]
    problem, known = _pose(question, base)
    divisors = replace(question.scalings, vectors=base - question.scalings.vectors)
    loose = np.eye(space.size)[:, : 0 if question.fixed and count is not None else None]
    size = None if count is None else count - len(question.known) + known.shape[1]
    search = SpanSearch(known, loose, space.whiten(divisors.vectors[:3]), size)
    free = robust_fit(problem, lambda rows: best_fit(rows, search))
    fit, groups = snap_span(space, free, question.groups, question.known)
    affordable = min(MOST_GROUPS, (len(problem) - 2) // 2)
    most = 0 if count is not None else max(int(len(problem) > 12), affordable - fit.shape.size)
    fit, divisor, plain = snap_trend(space, fit, divisors, question.groups, most)
    return Answer(base - divisor, np.vstack([groups, plain]), plain, fit, free, base)


def _by_other_method(question: SpanQuestion, task: Collapse) -> Answer:
    """The papers' methods take the output and the number of groups as given, and find exponents."""
    space, scaling, count = question.space, question.scalings.vectors[0], task.groups
    if count is None or not (question.fixed or not scaling.any()):
        first = by_projection(question, count)
        scaling, count = first.scaling, len(first.groups) + len(question.known)
        if not len(first.groups):
            return first
    problem, known = _pose(question, scaling)
    count = min(count - len(question.known), space.size - known.shape[1])
    if count < 1:
        return by_projection(question, len(question.known))
    method = import_module(f"pidsl.collapse.methods.{task.method}")
    outputs = problem.transformed(np.zeros(space.size), 1)
    raw = method.find_exponents(
        space.logs, outputs, question.dimensions, count, question.known.T, task.constrained
    ).T
    span = orthonormal(np.hstack([known, space.whiten(raw).T]))
    shapes = (
        Orientation(span, np.zeros(space.size), power, known.shape[1], span[:, :0])
        for power in ((0, 1) if problem.positive else (1,))
    )
    free = min((assess(problem, shape) for shape in shapes), key=lambda fit: fit.loss)
    # On clean data the loss jumps with where the basis falls. Exact groups need only match the
    # worst of the spans that these methods cannot tell apart, and not a lucky one.
    nudges = np.random.default_rng(0).normal(scale=1e-3, size=(6, *span.shape))
    near = (assess(problem, replace(free.shape, span=orthonormal(span + n))) for n in nudges)
    bar = replace(free, left_out=max(free, *near, key=lambda fit: fit.loss).left_out)
    fit, groups = snap_span(space, bar, question.groups, question.known)
    return Answer(scaling, groups, groups[:0], refine(fit, 3), free, scaling, raw)
