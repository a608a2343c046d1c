"""What only several runs can tell: groups, scales, critical values, and runs that disagree."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pidsl.discover.selection import uncertainty
from pidsl.discover.selection.carriers import Parameters
from pidsl.discover.selection.ranking import Candidate
from pidsl.discover.selection.score import excess
from pidsl.model.dimension import Exact
from pidsl.model.model import Model
from pidsl.model.quantity import Role
from pidsl.numerics.linear import least_squares
from pidsl.results.discovery import Critical, Law, LawTerm
from pidsl.results.estimate import Estimate
from pidsl.results.findings import Finding
from pidsl.symbolic.group import Group
from pidsl.symbolic.library.carriers import carrier_node
from pidsl.symbolic.naming import named_groups
from pidsl.symbolic.nullspace import plus
from pidsl.symbolic.steady import steady_groups

DISAGREES = 5.0  # times the misfit of the typical run
LEAST_DISAGREEMENT = 0.02


def _names(model: Model) -> list[str]:
    return [q.name for q in model.having(Role.PARAM, Role.CONST)]


def steady_groups_of(parameters: Parameters) -> Iterator[Finding]:
    model, names = parameters.model, _names(parameters.model)
    usable = [name for name in names if parameters.values[name].all()]
    if not parameters.varied or not usable:
        return
    logs = np.log(np.abs([parameters.values[name] for name in usable])).T
    for group in steady_groups(model, usable, logs):
        label = f"{group.name} = {group}" if group.title else str(group)
        value = np.median(parameters.product(dict(group.powers)))
        yield Finding.of("steady", group=label, value=value)


def about_runs(leader: Candidate) -> Iterator[Finding]:
    yield from filter(None, [hidden_parameter(leader)])
    yield from _disagreements(leader)
    yield from _tied_carriers(leader)


def _disagreements(leader: Candidate) -> Iterator[Finding]:
    if len(leader.dictionary.rows) < 3:
        return
    target, residual, systematic = uncertainty.misfits(leader.dictionary, leader.solution).T
    misfit = np.sqrt(systematic / np.maximum(target, 1e-300))
    typical = np.median(np.sqrt(residual / np.maximum(target, 1e-300)))
    limit = max(DISAGREES * np.median(misfit), LEAST_DISAGREEMENT, 2 * typical)
    odd = np.flatnonzero((misfit > limit) & (systematic > residual / 2))
    if misfits := {leader.dictionary.rows[run].label: misfit[run] for run in odd.tolist()}:
        yield Finding.of("disagreeing", misfits=misfits)


def hidden_parameter(leader: Candidate) -> Finding | None:
    """If each run obeys the law's terms, but with coefficients that no carrier explains."""
    dictionary = leader.dictionary
    if len(dictionary.rows) < 3 or leader.near_noise or not leader.terms:
        return None
    terms, left = sorted(set(dictionary.term[list(leader.solution.subset)].tolist())), []
    for rows in (run.taking([*terms, -1]) for run in dictionary.rows):
        values, noise = (part.reshape(-1, len(terms) + 1) for part in (rows.values, rows.noise))
        own = np.r_[-least_squares(values[:, :-1], values[:, -1])[0], 1]
        own /= np.linalg.norm(values[:, -1]) + 1e-300
        left.append(
            excess(rows.independent, *(np.sum((part @ own) ** 2) for part in (values, noise)))
        )
    if np.sqrt(np.quantile(left, 0.9)) > leader.misfit / 10 or rows.independent < 3 * len(terms):
        return None
    forms = [str(leader.hypothesis.terms[term].form) for term in terms]
    return Finding.of("hidden_parameter", terms=forms, share=leader.misfit)


def _tied_carriers(leader: Candidate) -> Iterator[Finding]:
    """The coefficients for which another product of the parameters fits about as well."""
    search, dictionary, subset = leader.search, leader.dictionary, leader.solution.subset
    if not search.parameters.varied:
        return
    spell = lambda column: str(carrier_node(search.parameters.model, dictionary.powers(column)))
    tied = []
    for place, (column, term) in enumerate(zip(subset, leader.terms)):
        after = search.pool.extensions([subset[:place] + subset[place + 1 :]])[1][0]
        losses = search.evidence.loss(np.minimum(after, 1))
        own = dictionary.columns_of(dictionary.term[column])
        if len(own := own[(own != column) & (losses[own] - losses[column] < 4)]):
            tied.append((spell(column), spell(own[0]), str(term.form)))
    if tied:
        yield Finding.of("tied", carriers=tied)


def critical_values(law: Law, leader: Candidate) -> Iterator[Critical]:
    """Where the two parts of a linear term's coefficient cancel, within the range of the runs."""
    parameters = leader.search.parameters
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
            yield from _crossings(law, a, b, np.log(-first / second), leader)


def _known(law: Law, term: LawTerm) -> dict[str, Exact]:
    return {name: power for name, power in term.carrier if name not in law.unknowns}


def _coefficient(law: Law, term: LawTerm, parameters: Parameters) -> np.ndarray:
    fitted = np.prod([law.values[n] ** float(p) for n, p in term.carrier if n in law.unknowns])
    return term.number.value * fitted * parameters.product(_known(law, term))


def _crossings(
    law: Law, a: LawTerm, b: LawTerm, balance: np.ndarray, leader: Candidate
) -> list[Critical]:
    """In each named number that the balance is a power of, or else in the ratio of the carriers."""
    ratio = plus(_known(law, a), _known(law, b), -1)
    ratio = ratio if sum(ratio.values()) >= 0 else {name: -power for name, power in ratio.items()}
    places = [i for i, term in enumerate(leader.terms) if term.form == a.form]
    slopes = np.array([1, -1]) / leader.solution.coefficients[places]
    covariance = uncertainty.covariance(leader.dictionary, leader.solution)[np.ix_(places, places)]
    spread = 2 * float(np.sqrt(max(0, slopes @ covariance @ slopes)))

    def crossing(group: Group) -> Iterator[Critical]:
        logs = np.log(np.abs(leader.search.parameters.product(dict(group.powers))) + 1e-300)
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
