"""Long polynomials and their ratios, which only data without noise can single out."""

import numpy as np

from .dictionary import lattice
from .fitting import Problem, rms
from .terms import Call, Sum, Term, evaluate, scaled

LONGEST = 14  # terms in a relation


def sparse_solution(columns: np.ndarray, target: np.ndarray) -> dict[int, float]:
    """The few columns that add up to the target exactly, with their coefficients.

    Greedy selection picks wrong neighbours at first, so it runs far past the length of any law.
    Once the true columns are all in, the residual vanishes, and the others' coefficients with it.
    """
    norms = np.linalg.norm(columns, axis=1) / np.linalg.norm(target)
    columns = np.nan_to_num(columns / norms[:, None], posinf=0, neginf=0)
    rest, residual = columns / np.linalg.norm(target), target
    chosen: list[int] = []
    while not rms(residual) < 1e-12 * rms(target):
        lengths = np.einsum("ij,ij->i", rest, rest)
        if len(chosen) > min(len(target) // 2, 80) or not lengths.max() > 1e-22:
            return {}
        chosen.append(int(np.argmax((rest @ residual) ** 2 / (lengths + 1e-22))))
        direction = rest[chosen[-1]] / np.sqrt(lengths[chosen[-1]] + 1e-300)
        residual = residual - (direction @ residual) * direction
        rest -= np.outer(rest @ direction, direction)
    while chosen:  # drop the column that is least missed, until one is
        orthogonal, triangle = np.linalg.qr(columns[chosen].T)
        inverse = np.linalg.pinv(triangle, rcond=0)
        shares = inverse @ (target @ orthogonal)
        missed = abs(shares) / np.linalg.norm(inverse, axis=1)
        if missed.min() > 1e-11 * np.linalg.norm(target):
            break
        del chosen[missed.argmin()]
    return {i: shares[n] / norms[i] for n, i in enumerate(chosen)}


def relation(
    problem: Problem,
    centre: np.ndarray,
    above: int,
    below: int,
    call: Call | None = None,
    extra: Sum = (),
) -> Sum:
    """The target as P/(1 + Q), from the linear equation P - Q * target = target; or nothing.

    P is drawn from `above` monomials around the exponents `centre`, and Q from `below` around 1.
    In P a `call` takes part as one more group would, and so do the `extra` terms as they are.
    """
    groups, target, _ = problem
    factor = evaluate((groups.constant(1).times(call),), groups) if call else np.ones(groups.rows)
    steps = lattice(groups.count, above)
    orders = (0, 1, 2, -1)[: 4 if groups.count == 1 else 3] if call else (0,)
    top = [(centre + step, n) for n in orders for step in steps]
    if call:  # the cross term of a square, as in interference, holds roots
        top += [(centre + step / 2, 1) for step in steps if (step % 2).any()]
    bottom = [(step, 0) for step in lattice(groups.count, below)[1:]]
    exponents, order = map(np.array, zip(*top, *bottom))
    columns = groups.monomials(exponents) * factor ** order[:, None]
    trend = abs(columns[0]) * np.median(abs(target / columns[0]))
    columns[len(top) :] *= -target
    weight = np.nan_to_num(1 / (abs(target) + trend), posinf=0)
    columns = np.vstack([columns, *(evaluate((term,), groups) for term in extra)])
    solution = sparse_solution(columns * weight, target * weight)
    numerator: list[Term] = []
    denominator = [groups.constant(1)]
    for index, coefficient in solution.items():
        if index >= len(exponents):
            numerator += scaled((extra[index - len(exponents)],), coefficient)
            continue
        term = groups.monomial(exponents[index], coefficient, free=True)
        term = term.times(call, order[index]) if call and order[index] else term
        (numerator if index < len(top) else denominator).append(term)
    if not numerator or len(solution) > LONGEST:
        return ()
    if len(denominator) == 1:
        return tuple(numerator)
    quotient = groups.constant(1).times(Call("bracket", tuple(numerator)))
    return (quotient.times(Call("bracket", tuple(denominator)), -1),)
