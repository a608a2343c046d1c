"""Decide whether a fit is a law, and if it is not, say why."""

import numpy as np

from pidsl.discover.fit import Fit
from pidsl.discover.identities import NEAR, imbalances
from pidsl.discover.runs import hidden_parameter
from pidsl.model.quantity import Role
from pidsl.model.tasks import Expression
from pidsl.weak.projection import natural_size

EXPLAINED = 0.95  # of the part of the target that is not noise
EXPLAINED_BY_CLOSURE = 0.8  # of a tensor, whose law is a model and not an equation of motion
LEAST_R2 = 0.5
SCATTER = 0.1  # between runs: more than this is no error in measuring their parameters
CANCELLING = 100.0  # times the target
ROUND_OFF = 1e-11


def vanishing(fit: Fit, target: Expression) -> float | None:
    """How nearly the target's own parts cancel, as those of div(V) can, if they do."""
    parts = [target.components[i] for i in target.slots]
    explained = fit.best.subset and fit.levels[0] < LEAST_R2 / 2
    if explained or min(len(part.terms) for part in parts) < 2:
        return None
    [imbalance] = imbalances(fit.generator.model, fit.study.layouts, [parts])
    return imbalance if imbalance < NEAR else None


def objection(fit: Fit, r2: float, wider: str | None) -> str | None:
    """`wider` is the objection that a better fit of a wider library raised, if any."""
    dictionary, best, target = fit.dictionary, fit.best, fit.generator.task.target
    signal = 1 - float(dictionary.target_noise @ dictionary.target_noise)
    if _is_round_off(fit):
        return f"{target} is zero throughout this data, so there is nothing to explain."
    if reason := (fit.unexplained > SCATTER and hidden_parameter(fit)) or wider:
        return reason
    if signal < LEAST_R2 / 2:
        return f"{target} cannot be told from the noise in this data."
    if not fit.terms:
        return f"No term has the unit and the direction of {target}; `pidsl library` shows why."
    needed = EXPLAINED_BY_CLOSURE if target.direction.rank == 2 else EXPLAINED
    left = best.residual - best.noise * (1 + dictionary.independent**-0.5)
    left = max(left, fit.unexplained**2)
    if best.subset and left < (1 - needed) * signal and r2 > LEAST_R2:
        return None if fit.selection else _overfitted(fit)
    cause = "a field may be missing, or the law may need `functions` or `terms`"
    if target.direction.rank < 2 and len(fit.generator.model.having(Role.FIELD)) > 1:
        cause += ", which alone can offer another field's rate of change"
    cause = f"the data may be too noisy, {cause}" if signal < 0.95 else cause
    return (
        f"No sum of the library's terms explains {target}. "
        f"The best accounts for {max(r2, 0):.0%} of it: {cause}."
    )


def _overfitted(fit: Fit) -> str | None:
    """A threshold keeps terms that are large only because they cancel."""
    values = np.abs(fit.best.coefficients)
    if len(values) < len(fit.dictionary.target) and values.max() < CANCELLING:
        return None
    return (
        f"The selection kept {len(values)} terms, which mostly cancel one another. Raise its "
        "threshold, lower `degree` or `order`, or use the default method."
    )


def _is_round_off(fit: Fit) -> bool:
    """The rounding errors of a constant field can fit one another perfectly."""
    model, parts = fit.generator.model, fit.generator.task.target.components
    return all(
        np.abs(rows.values[..., -1]).max() <= ROUND_OFF * natural_size(model, layout, parts)
        for rows, layout in zip(fit.dictionary.rows, fit.study.layouts)
    )
