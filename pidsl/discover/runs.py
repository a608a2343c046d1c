"""What only several runs can tell: groups, scales, critical values, and runs that disagree."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pidsl.discover import uncertainty
from pidsl.discover.coefficients import Parameters
from pidsl.discover.fit import Fit
from pidsl.model.dimension import Exact
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.model.wording import listed, percent
from pidsl.results.discovery import Critical, Law, LawTerm
from pidsl.results.estimate import Estimate
from pidsl.symbolic.group import Exponents, Group
from pidsl.symbolic.library.carriers import carrier_node
from pidsl.symbolic.naming import named_groups
from pidsl.symbolic.nullspace import plus
from pidsl.symbolic.steady import steady_groups

DISAGREES = 5.0  # times the misfit of the typical run
LEAST_DISAGREEMENT = 0.02


def _values(parameters: Parameters, powers: Exponents) -> np.ndarray:
    return parameters.of(list(powers), np.array([[float(p) for p in powers.values()]]))[:, 0]


def _names(model: Model) -> list[str]:
    return [q.name for q in model.having(Role.PARAM, Role.CONST)]


def steady_notes(parameters: Parameters) -> Iterator[str]:
    model, names = parameters.model, _names(parameters.model)
    usable = [name for name in names if parameters.values[name].all()]
    if not parameters.varied or not usable:
        return
    logs = np.log(np.abs([parameters.values[name] for name in usable])).T
    for group in steady_groups(model, usable, logs):
        label = f"{group.name} = {group}" if group.title else str(group)
        value = np.median(_values(parameters, dict(group.powers)))
        yield (
            f"{label} never varied (it is {value:.4g}), so the law holds for that value only: "
            "any power of it could multiply a coefficient or a scale."
        )


def run_notes(fit: Fit) -> Iterator[str]:
    yield from filter(None, [hidden_parameter(fit)])
    yield from _disagreements(fit)
    yield from _tied_carriers(fit)


def _disagreements(fit: Fit) -> Iterator[str]:
    if len(fit.dictionary.rows) < 3:
        return
    target, residual, systematic = uncertainty.misfits(fit.dictionary, fit.best).T
    misfit = np.sqrt(systematic / np.maximum(target, 1e-300))
    typical = np.median(np.sqrt(residual / np.maximum(target, 1e-300)))
    limit = max(DISAGREES * np.median(misfit), LEAST_DISAGREEMENT, 2 * typical)
    odd = (misfit > limit) & (systematic > residual / 2)
    labels = (rows.label for rows in fit.dictionary.rows)
    if runs := sorted(f"{label} (by {m:.0%})" for label, m, o in zip(labels, misfit, odd) if o):
        yield f"The law of the other runs does not fit {listed(runs)}, which got little weight."


def hidden_parameter(fit: Fit) -> str | None:
    """If each run obeys the law's terms, but with coefficients that no carrier explains."""
    if len(fit.dictionary.rows) < 3 or fit.near_noise or not fit.chosen:
        return None
    terms, left = sorted(set(fit.dictionary.term[list(fit.best.subset)].tolist())), []
    for rows in (run.taking([*terms, -1]) for run in fit.dictionary.rows):
        values, noise = (part.reshape(-1, len(terms) + 1) for part in (rows.values, rows.noise))
        sizes = np.linalg.norm(values, axis=0) + 1e-300
        own = np.r_[-np.linalg.lstsq(values[:, :-1] / sizes[:-1], values[:, -1] / sizes[-1])[0], 1]
        residual, floor = (float(np.sum((part @ (own / sizes)) ** 2)) for part in (values, noise))
        left.append(uncertainty.excess(rows.independent, residual, floor))
    if np.sqrt(np.quantile(left, 0.9)) > fit.unexplained / 10 or rows.independent < 3 * len(terms):
        return None
    forms = listed([str(fit.terms[term].form) for term in terms])
    return (
        f"Each run obeys a law in {forms}, but its coefficients differ from run to run by about "
        f"{percent(fit.unexplained)} more than the parameters explain: one is missing or wrong."
    )


def _tied_carriers(fit: Fit) -> Iterator[str]:
    """The coefficients for which another product of the parameters fits about as well."""
    if fit.selection is None or not fit.study.parameters.varied:
        return
    dictionary, subset, loss = fit.dictionary, fit.best.subset, fit.selection.evidence.loss
    spell = lambda column: carrier_node(fit.generator.model, dictionary.powers(column))
    pairs = []
    for place, column in enumerate(subset):
        after = fit.selection.pool.extensions([subset[:place] + subset[place + 1 :]])[1][0]
        own = np.flatnonzero((dictionary.term == dictionary.term[column]) & np.isfinite(after))
        own = own[np.argsort(dictionary.cost[own], kind="stable")][:200]
        tied = [c for c in own if c != column and loss(after[c]) - loss(fit.best.least) < 4]
        if tied:
            form = fit.terms[dictionary.term[column]].form
            pairs.append(f"{spell(column)} from {spell(tied[0])} before {form}")
    if pairs:
        yield f"The runs span too narrow a range to tell {listed(pairs[:3])}."


def critical_values(law: Law, fit: Fit) -> Iterator[Critical]:
    """Where the two parts of a linear term's coefficient cancel, within the range of the runs."""
    parameters = fit.study.parameters
    for a, b in combinations(law.terms, 2):
        linear = all(
            sum(p for atom, p in m if atom.orders or atom.function) == 1
            for part in a.components
            for m in part.terms
        )
        if a.form != b.form or not linear or sum(t.form == a.form for t in law.terms) > 2:
            continue
        first, second = (_coefficient(law, term, parameters) for term in (a, b))
        if np.ptp(np.sign(first + second)) == 2 and (first * second < 0).all():
            yield from _crossings(law, a, b, np.log(-first / second), fit)


def _known(law: Law, term: LawTerm) -> dict[str, Exact]:
    return {name: power for name, power in term.carrier if name not in law.unknowns}


def _coefficient(law: Law, term: LawTerm, parameters: Parameters) -> np.ndarray:
    fitted = np.prod([law.values[n] ** float(p) for n, p in term.carrier if n in law.unknowns])
    return term.number.value * fitted * _values(parameters, _known(law, term))


def _crossings(law: Law, a: LawTerm, b: LawTerm, balance: np.ndarray, fit: Fit) -> list[Critical]:
    """In each named number that the balance is a power of, or else in the ratio of the carriers."""
    ratio = plus(_known(law, a), _known(law, b), -1)
    ratio = ratio if sum(ratio.values()) >= 0 else {name: -power for name, power in ratio.items()}
    places = [i for i, term in enumerate(fit.chosen) if term.form == a.form]
    slopes = np.array([1, -1]) / fit.best.coefficients[places]
    covariance = uncertainty.covariance(fit.dictionary, fit.best)[np.ix_(places, places)]
    spread = 2 * float(np.sqrt(max(0, slopes @ covariance @ slopes)))

    def crossing(group: Group) -> Iterator[Critical]:
        logs = np.log(np.abs(_values(fit.study.parameters, dict(group.powers))) + 1e-300)
        if (
            np.ptp(logs) > 1e-3 * np.ptp(balance)
            and np.corrcoef(logs, balance)[0, 1] ** 2 > 0.99999
        ):
            slope, intercept = map(float, np.polyfit(logs, balance, 1))
            value = float(np.exp(-intercept / slope))
            estimate = Estimate(value, value * spread / abs(slope))
            yield Critical(a.form, group.name or None, group.powers, estimate)

    named = [c for group in named_groups(law.model, _names(law.model)) for c in crossing(group)]
    return named[:3] or list(crossing(Group("", tuple(ratio.items()))))
