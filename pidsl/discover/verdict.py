"""Decide whether a fit is a law, and if it is not, say why."""

import numpy as np

from pidsl.discover.fit import Fit
from pidsl.discover.identities import NEAR, imbalances
from pidsl.discover.layout import Layout
from pidsl.discover.rows import constants_of
from pidsl.discover.runs import hidden_parameter
from pidsl.model.model import Model
from pidsl.model.numeric import evaluate_monomial
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.tasks import Expression

EXPLAINED = 0.8  # of the part of the target that is not noise
LEAST_R2 = 0.5
SCATTER = 0.1  # between runs: more than this is no error in measuring their parameters
ROUND_OFF = 1e-11


def vanishing(fit: Fit, target: Expression) -> float | None:
    """How nearly the target's own parts cancel, as those of div(V) can, if they do."""
    parts = [target.components[i] for i in target.slots]
    explained = fit.best.subset and fit.levels[0] < 1 - EXPLAINED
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
    if best.subset and best.residual - best.noise < (1 - EXPLAINED) * signal and r2 > LEAST_R2:
        return None
    cause = "a field may be missing, or the law may need `functions` or `terms`"
    cause = f"the data may be too noisy, {cause}" if signal < 0.95 else cause
    return (
        f"No sum of the library's terms explains {target}. "
        f"The best accounts for {max(r2, 0):.0%} of it: {cause}."
    )


def _is_round_off(fit: Fit) -> bool:
    """The rounding errors of a constant field can fit one another perfectly."""
    model, parts = fit.generator.model, fit.generator.task.target.components
    return all(
        np.abs(rows.values[..., -1]).max() <= ROUND_OFF * _size(model, rows.layout, parts)
        for rows in fit.dictionary.rows
    )


def _size(model: Model, layout: Layout, parts: tuple[Polynomial, ...]) -> float:
    """What the target would be if each field changed by its whole size within a window."""
    constants = constants_of(model, layout)
    widths = [np.ptp(w.grid) / len(w.grid) * max(1, w.half) or 1.0 for w in layout.windows]

    def size(atom: Atom) -> float:
        if not atom.orders:
            return abs(constants[atom.name]) if atom.axis < 0 else widths[atom.axis]
        survey = layout.surveys[atom.name]
        return (abs(survey.mean) + survey.deviation) / np.prod(np.power(widths, atom.orders))

    plain = (tuple(f for f in m if not f[0].function) for part in parts for m in part.terms)
    with np.errstate(all="ignore"):
        return float(np.nan_to_num([evaluate_monomial(m, size) for m in plain], posinf=0).max())
