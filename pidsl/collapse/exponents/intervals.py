"""The exponents before snapping, with their intervals, in the form of the exact groups."""

from collections.abc import Mapping, Sequence

import numpy as np

from pidsl.collapse.exponents.answer import Answer
from pidsl.collapse.span.projection import Orientation, SpanFit
from pidsl.collapse.span.space import Space, orthonormal
from pidsl.numerics.covariance import sandwich, student
from pidsl.numerics.greedy import first_independent
from pidsl.results.estimate import Estimate
from pidsl.symbolic.group import Group

NUDGE = 1e-3
Intervals = Mapping[str, Mapping[str, Estimate]]


def free_exponents(
    space: Space, answers: Sequence[Answer], groups: Sequence[Group], outputs: Sequence[Group]
) -> Intervals:
    """One exponent of each group is held, since any power of a group is as good as the group."""
    exact = space.vectors(dict(group.powers) for group in groups)
    moving = ~space.steady(exact)
    names = [g.name for g, m in zip(groups, moving) if m] + [output.name for output in outputs]
    exact = exact[moving]
    scalings = space.vectors(dict(output.powers) for output in outputs)
    scalings /= np.array([float(output.powers[0][1]) for output in outputs]).reshape(-1, 1)
    order = np.argsort(-np.abs(exact).sum(axis=0) * space.logs.std(axis=0), kind="stable")
    held = order[first_independent(exact.T[order], len(exact), 1e-6)]

    def exponents(shapes: Sequence[Orientation]) -> np.ndarray:
        rows = _onto_spans(space, answers, shapes, exact)
        rows = exact[:, held] @ np.linalg.pinv(rows[:, held]) @ rows
        free = np.array([_scaling(space, *parts) for parts in zip(answers, shapes, scalings)])
        free = free.reshape(len(scalings), len(space.names))
        free += (scalings - free)[:, held] @ np.linalg.pinv(rows[:, held]) @ rows
        return np.vstack([rows, free])

    shapes = [answer.free.shape for answer in answers]
    centre = exponents(shapes)
    variance = np.zeros_like(centre)
    for i, answer in enumerate(answers):
        for shape in _nudged(answer.free) if answer.raw is None else ():
            variance += ((exponents([*shapes[:i], shape, *shapes[i + 1 :]]) - centre) / NUDGE) ** 2
    margins = (
        student(len(space.logs) - shapes[0].freedom - 1) * np.sqrt(variance) * (variance > 1e-20)
    )
    shown = (np.abs(centre) > 1e-9) | (margins > 0)
    return {
        name: {
            n: Estimate(float(v), float(m))
            for n, v, m, s in zip(space.names, row, margin, keep)
            if s
        }
        for name, row, margin, keep in zip(names, centre, margins, shown)
        if margin.any() or (answers[0].raw is not None and name in names[: len(exact)])
    }


def _onto_spans(
    space: Space, answers: Sequence[Answer], shapes: Sequence[Orientation], exact: np.ndarray
) -> np.ndarray:
    """Each exact group, moved the shortest way into the fitted span."""
    if len(answers) == 1 and (raw := answers[0].raw) is not None:
        # Not through the whitened span, which would hide how far a soft constraint let them stray.
        rows = np.vstack([exact[: -len(raw)], raw, space.steady_groups])  # the known come first
        return exact @ np.linalg.pinv(rows) @ rows
    parts = [np.hstack([s.span, space.whiten(a.plain).T]) for a, s in zip(answers, shapes)]
    columns = np.hstack(parts)
    frame = np.linalg.svd(columns, full_matrices=False)[0][:, : len(exact)]
    points = space.whiten(exact)
    return exact + (points @ frame @ frame.T - points) @ space.to_exponents.T


def _scaling(space: Space, answer: Answer, shape: Orientation, exact: np.ndarray) -> np.ndarray:
    """The output's exponents, moved by what its fitted trend holds outside the groups."""
    inside = orthonormal(np.hstack([shape.span, space.whiten(answer.plain).T]))
    rest = shape.trend - space.whiten(answer.base - exact)
    rest = (rest - inside @ (inside.T @ rest)) * bool(shape.loose.shape[1])
    return exact - space.to_exponents @ rest


def _nudged(fit: SpanFit) -> list[Orientation]:
    """The shape, moved a little of one standard error along each independent direction."""
    if not fit.shape.freedom:
        return []
    state = fit.state()
    covariance = sandwich(state.jacobian(), fit.left_out)
    variances, directions = np.linalg.eigh(covariance)
    steps = directions * np.sqrt(np.maximum(variances, 0))
    return [state.turned(NUDGE * step) for step in steps.T]
