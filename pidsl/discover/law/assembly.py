"""Turn a candidate into a law: name its constants and give each number its interval."""

from collections.abc import Iterator, Mapping

import numpy as np

from pidsl.discover.hypotheses.inner import shaped
from pidsl.discover.hypotheses.learnt import LearntTerm
from pidsl.discover.law.covariance import covariances
from pidsl.discover.law.functions import gradients, learnt_function
from pidsl.discover.law.readings import Reading, place, read
from pidsl.discover.selection.ranking import Candidate
from pidsl.model.expression import Node, call, name
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.model.quantity import Role
from pidsl.model.tasks import Expression
from pidsl.model.units import si_unit
from pidsl.numerics.covariance import student
from pidsl.results.discovery import Constant, Law, LawTerm
from pidsl.results.estimate import Estimate
from pidsl.results.functions import LearntFunction
from pidsl.symbolic.group import declared_names
from pidsl.symbolic.library.carriers import fresh_names
from pidsl.symbolic.library.terms import Term

HARMLESS = 5e-3  # of the target: rounding a number may always move the right side by this


def assemble(
    candidate: Candidate, target: Expression, earlier: Mapping[str, float], rough: bool = False
) -> Law:
    """`earlier` holds the unknowns that the model's other laws have already fitted."""
    model, terms = candidate.hypothesis.generator.model, candidate.terms
    values, count = candidate.solution.coefficients, len(terms)
    spreads, bands = covariances(candidate, rough)
    fitted = len(spreads) + sum(map(len, bands.values()))
    widening = student(candidate.dictionary.independent - fitted) ** 2
    spreads = spreads * widening
    readings = read(candidate, list(map(Estimate, values, np.sqrt(np.diag(spreads)))), earlier)
    margins = np.sqrt(np.diag(spreads))
    # Rounding is harmless within a number's margin with all the others held still.
    alone = margins / np.sqrt(
        np.diag(np.linalg.pinv(np.nan_to_num(spreads / np.outer(margins, margins)), 1e-17))
    )
    leeways = np.fmax(alone, HARMLESS)
    numbers = _Numbers(values, spreads[:count, :count], leeways[:count], readings)
    constants = list(numbers.constants(model))
    taken = {*earlier, *(constant.name for constant in constants)}
    inner, signs = _inner_constants(model, terms, np.c_[margins, leeways][count:], taken)
    written, functions = [], list[LearntFunction]()
    for i in sorted(readings, key=lambda i: place(terms[i])):
        form, components = _renamed(terms[i], inner, signs)
        carrier, share = tuple(readings[i].powers.items()), abs(float(values[i]))
        number = numbers.before(i)
        if isinstance(term := terms[i], LearntTerm):
            function, sign = learnt_function(model, term, number.value, bands[term] * widening)
            functions, number = [*functions, function], Estimate(float(sign))
        written.append(LawTerm(form, components, carrier, number, share))
    transport = sum(place(term)[0] <= 1 for term in terms)  # a pressure stands before diffusion
    written[transport:transport] = gradients(candidate.hypothesis.generator)
    constants = sorted([*constants, *inner.values()], key=lambda c: (len(c.name), c.name))
    error, denominator = candidate.solution.residual**0.5, candidate.hypothesis.denominator
    return Law(model, target, tuple(written), tuple(constants), error, denominator, (*functions,))


class _Numbers:
    """An unknown takes the value that gives its largest term the coefficient 1 or -1.

    Margins are carried over in logarithms, where that is a linear change.
    """

    def __init__(
        self,
        values: np.ndarray,
        margins: np.ndarray,
        leeways: np.ndarray,
        readings: Mapping[int, Reading],
    ):
        self.readings, self.relative = readings, margins / np.outer(values, values)
        self.whole = [float(value) * readings[i].scale for i, value in enumerate(values)]
        self.defining = {r.unknown: i for i, r in reversed(list(readings.items())) if r.unknown}
        self.leeways = leeways / np.abs(values)

    def _estimate(self, value: float, slopes: np.ndarray, term: int) -> Estimate:
        margin = float(np.sqrt(max(0, slopes @ self.relative @ slopes)))
        return Estimate(1.0, margin, float(self.leeways[term] * abs(slopes[term]))).scaled(value)

    def before(self, term: int) -> Estimate:
        reading, unit = self.readings[term], np.eye(len(self.whole))
        if not reading.unknown:
            return self._estimate(self.whole[term], unit[term], term)
        first = self.defining[reading.unknown]
        power = float(reading.power / self.readings[first].power)
        value = self.whole[term] / abs(self.whole[first]) ** power
        return self._estimate(value, unit[term] - power * unit[first], term)

    def constants(self, model: Model) -> Iterator[Constant]:
        for key, term in self.defining.items():
            reading = self.readings[term]
            unit = si_unit(reading.dimension) if reading.dimension else model.quantities[key].unit
            root = 1 / float(reading.power)
            value = abs(self.whole[term]) ** root / unit.factor
            yield Constant(
                key, self._estimate(value, root * np.eye(len(self.whole))[term], term), unit
            )


def _inner_constants(
    model: Model, terms: list[Term], margins: np.ndarray, taken: set[str]
) -> tuple[dict[str, Constant], dict[str, int]]:
    """Each takes a declared unknown of its unit that is still free, or a new name. All but the
    user's own are positive, with their signs written into their terms."""
    own = {key: (term.inner[key], term.values[key]) for term in shaped(terms) for key in term.inner}
    spare = [
        q for q in model.having(Role.UNKNOWN) if q.name not in {*taken, *own} and not q.directed
    ]
    fresh, constants, signs = fresh_names({*declared_names(model), *taken}), {}, {}
    for (key, (inner, value)), spread in zip(own.items(), margins.tolist()):
        quantity = model.quantities.get(key)
        signs[key] = -1 if value < 0 and not quantity else 1
        if not quantity and (alike := [q for q in spare if q.dimension == inner.dimension]):
            spare.remove(quantity := alike[0])
        unit = quantity.unit if quantity else si_unit(inner.dimension)
        estimate = Estimate(
            signs[key] * value, *(each * (inner.spread or abs(value)) for each in spread)
        )
        estimate = estimate.scaled(1 / unit.factor)
        constants[key] = Constant(quantity.name if quantity else next(fresh), estimate, unit)
    return constants, signs


def _renamed(
    term: Term, constants: Mapping[str, Constant], signs: Mapping[str, int]
) -> tuple[Node, tuple[Polynomial, ...]]:
    def signed(node: Node) -> tuple[Node, int]:
        """A sign moves out through products and quotients."""
        if node.op == "name" and node.value in constants:
            return name(constants[node.value].name), signs[node.value]
        pairs = [signed(arg) for arg in node.args]
        if node.op in ("*", "inv"):
            whole = Node(node.op, tuple(arg for arg, _ in pairs))
            return whole, int(np.prod([sign for _, sign in pairs]))
        return Node(node.op, tuple(a if s > 0 else call("neg", a) for a, s in pairs), node.value), 1

    if not shaped([term]):
        return term.form, term.components
    new = {
        Atom(name=k): Polynomial.of(Atom(name=c.name)).scaled(signs[k])
        for k, c in constants.items()
    }
    form, sign = signed(term.form)
    return form if sign > 0 else call("neg", form), tuple(
        p.substitute(new.get) for p in term.components
    )
