"""What rate laws are made of, beyond polynomials. Units decide which of these may stand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from itertools import combinations, product
from operator import mul
from typing import Any

import numpy as np

from pidsl.discover.hypotheses.hypothesis import Hypothesis, priced
from pidsl.discover.hypotheses.inner import Family, Inner, ShapedTerm
from pidsl.discover.study import SeriesStudy, Study, is_positive
from pidsl.model import expression
from pidsl.model.components import Expander
from pidsl.model.dimension import DIMENSIONLESS, Dimension, Exact
from pidsl.model.expression import Node, call, name, number, power, total
from pidsl.model.model import Model
from pidsl.model.polynomial import ONE, POWER, Atom, Polynomial
from pidsl.model.quantity import Quantity, Role
from pidsl.model.units import si_unit
from pidsl.symbolic.library.factors import Factor
from pidsl.symbolic.library.terms import Generator, Term

MOST_TERMS = 250  # the lightest
MOST_FAMILIES = 100
INNER_COST = 6.0  # as much as a light term, so a shape does not outbid a polynomial as long
FAR = 10  # a field whose middle is this many half-ranges from zero has collinear powers
HALF = Fraction(1, 2)


@dataclass(frozen=True, eq=False)
class Shape:
    """A function of one field or two. Its weight counts as a product's factors do."""

    node: Node
    of: tuple[Factor, ...]
    dimension: Dimension
    weight: float
    inner: dict[str, Inner] = field(default_factory=dict)
    starts: Sequence[Sequence[float]] = ()  # for each inner constant; the first's lie closest
    own: bool = False  # whether its own field may multiply it


def rate_laws(plain: Hypothesis, study: SeriesStudy) -> tuple[dict[Term, float], list[Family]]:
    """The terms with no inner constant, and the families of those with some.

    A term is a shape, alone or times a field; or a product of two shapes with no constant.
    """
    generator = plain.generator
    products = sorted(_products(generator, study), key=_weight)
    expand = Expander(_with_inner(generator.model, [shapes[-1] for shapes in products]))
    terms, weights, starts = list[Term](), list[float](), dict[Term, Any]()
    seen = {term.components for term in plain.terms}
    for shapes in products:
        room = (
            MOST_FAMILIES - len(starts)
            if shapes[-1].inner
            else MOST_TERMS + len(starts) - len(terms)
        )
        if room and (term := _term(generator, expand, shapes)) and term.components not in seen:
            seen.add(term.components)
            terms, weights = [*terms, term], [*weights, _weight(shapes)]
            if last := shapes[-1].inner:
                starts[term] = [
                    dict(zip(last, values[::-1])) for values in product(*shapes[-1].starts[::-1])
                ]
    light = [term for term in plain.terms if term.weight <= 2]  # these come first, by any count
    costs = priced([*light, *terms], [*(term.weight for term in light), *weights])
    families = [
        Family(t, starts[t], costs[t] + INNER_COST * len(t.inner))
        for t in terms
        if isinstance(t, ShapedTerm)
    ]
    return {term: costs[term] for term in terms if term not in starts}, families


def _products(generator: Generator, study: SeriesStudy) -> Iterator[tuple[Shape, ...]]:
    factors = [factor for factor in generator.factors if factor.node.op == "name"]
    if (direction := generator.task.target.direction).rank or direction.odd:
        alike = [f for f in factors if generator.model.quantities[f.name].direction == direction]
        yield from ((shape,) for shape in _central(alike))
        return
    variables = [_Variable(generator, study, f) for f in factors if not f.rank and not f.axial]
    fields = [Shape(v.node, (v.factor,), v.dimension, 1) for v in variables]
    fixed = [shape for v in variables for shape in v.fixed()] + list(_differences(variables))
    shapes = fixed + [shape for v in variables for shape in v.free()]
    yield from ((shape,) for shape in shapes)
    yield from ((f, shape) for shape in shapes for f in fields if _may_multiply(f, shape))
    yield from (pair for pair in combinations(fixed, 2) if _may_multiply(*pair))


def _central(vectors: Sequence[Factor]) -> Iterator[Shape]:
    """A vector, or the difference of two, times a power of its length: gravity, drag, friction."""
    nodes: list[tuple[Node, tuple[Factor, ...]]] = [(_node(f), (f,)) for f in vectors]
    pairs = (pair for pair in combinations(vectors, 2) if pair[0].dimension == pair[1].dimension)
    for node, of in nodes + [(_minus(_node(a), _node(b)), (a, b)) for a, b in pairs]:
        for p in range(-4, 2):
            whole = expression.product([power(call("abs", node), p), node]) if p else node
            yield Shape(whole, of, of[0].dimension ** (1 + p), len(of) + bool(p))


def _node(factor: Factor) -> Node:
    return reduce(lambda node, _: call("dt", node), range(factor.time), factor.node)


def centred_powers(plain: Hypothesis, study: Study) -> dict[Term, float]:
    """The library's terms about the middle of the data, for fields that lie far from zero."""
    generator, model = plain.generator, plain.generator.model
    centres = {}
    for factor in generator.factors:
        if factor.node.op == "name" and not model.quantities[factor.name].directed:
            low, high = study.extent(atom := model.atom(factor.name))
            free = model.any_unknown or model.owners[factor.name].dimension.dimensionless
            if free and abs(low + high) > FAR * (high - low) > 0:
                digits = 1 - int(np.ceil(np.log10(high - low)))
                centres[atom] = Polynomial.of(atom) - ONE.scaled(round((low + high) / 2, digits))
    found = {}
    for term, cost in plain.library.items() if centres else ():
        if term.weight and len(term.components[0].terms) == len(term.components) == 1:
            [factors] = term.components[0].terms
            about = lambda x: Atom(POWER, argument=centres[x].key) if x in centres else x
            moved = Polynomial({tuple(sorted((about(x), p) for x, p in factors)): 1})
            if moved != term.components[0]:
                form = expression.written(moved, model.axes)
                found[replace(term, form=form, components=(moved,))] = cost + 1
    return found


def _weight(shapes: Sequence[Shape]) -> float:
    return sum(shape.weight for shape in shapes)


def _may_multiply(a: Shape, b: Shape) -> bool:
    """Shapes of different fields. Of one field, only where a shape says so, and sin times cos."""
    own = set(a.of) & set(b.of)
    return not own or b.own or (a.node.op, b.node.op, a.of) == ("sin", "cos", b.of)


def _term(generator: Generator, expand: Expander, shapes: Sequence[Shape]) -> Term | None:
    missing, form = generator.task.target.dimension, expression.product(s.node for s in shapes)
    for shape in shapes:
        missing = missing / shape.dimension
    carriers = generator.carriers.find(missing, {})
    if not len(carriers) and not generator.model.any_unknown:
        return None
    whole = np.ravel(reduce(mul, (expand(shape.node) for shape in shapes)))
    parts = form, tuple(whole), missing, carriers, sum((s.of for s in shapes), ())
    return ShapedTerm(*parts, inner=shapes[-1].inner) if shapes[-1].inner else Term(*parts)


def _with_inner(model: Model, shapes: Sequence[Shape]) -> Model:
    inner = {key: each.dimension for shape in shapes for key, each in shape.inner.items()}
    declared = {k: Quantity(k, Role.UNKNOWN, si_unit(d), components=(k,)) for k, d in inner.items()}
    return replace(model, quantities={**model.quantities, **declared})


def _differences(variables: Sequence["_Variable"]) -> Iterator[Shape]:
    for a, b in (
        pair for pair in combinations(variables, 2) if pair[0].dimension == pair[1].dimension
    ):
        between, both = _minus(a.node, b.node), (a.factor, b.factor)
        yield Shape(between, both, a.dimension, 1.5)
        if a.turns and b.turns:
            weight = max(a.periodic, b.periodic) + 0.5
            yield Shape(call("sin", between), both, DIMENSIONLESS, weight)
            yield Shape(call("cos", between), both, DIMENSIONLESS, weight + 1)


def _minus(a: Node, b: Node) -> Node:
    return total([a, call("neg", b)])


def _over(a: Node, b: Node) -> Node:
    return expression.product([a, call("inv", b)])


class _Variable:
    """A field or one of its rates, and the shapes that its unit and its range allow."""

    def __init__(self, generator: Generator, study: SeriesStudy, factor: Factor) -> None:
        self.model, self.factor, self.dimension = generator.model, factor, factor.dimension
        self.node, self.shapes = _node(factor), 0
        [atom] = generator.expand(self.node).item().atoms()
        self.low, self.high = study.extent(atom)
        self.positive = is_positive(study, atom)
        # The sine of a number that leaps by radians between samples is noise.
        self.turns = self.dimension.dimensionless and study.stride(atom) < 1
        # The weight of its sine. An undeclared angle shows itself by spanning about a turn.
        angle = self.model.owners[atom.name].unit.radians != 0
        self.periodic = (
            1.0 if angle else 2.0 if self.high - self.low > np.pi or not self.positive else 3.0
        )

    def _shape(self, node: Node, power: Exact, weight: float) -> Shape:
        return Shape(node, (self.factor,), self.dimension**power, weight)

    def fixed(self) -> Iterator[Shape]:
        x = self.node
        if self.turns:
            yield from (self._shape(call(f, x), 0, self.periodic) for f in ("sin", "cos"))
            ratios = call("tan", x), _over(call("cos", x), call("sin", x))
            yield from (self._shape(ratio, 0, 3) for ratio in ratios)
        if self.dimension.dimensionless:
            yield self._shape(call("exp", call("neg", x)), 0, 3)
        powers: dict[Exact, float] = {5: 4}
        if self.positive:
            powers |= {HALF: 2, 3 * HALF: 3}
        else:  # dry and quadratic friction
            yield self._shape(call("sign", x), 0, 2 if self.factor.time else 3)
            yield self._shape(
                expression.product([call("abs", x), x]), 2, 2 if self.factor.time else 3
            )
            yield self._shape(call("abs", x), 1, 4)
        if self.low > 0:
            powers |= {-1: 2, -2: 2.5, -3: 3}
        yield from (self._shape(power(x, p), p, weight) for p, weight in powers.items())
        yield from (self._shape(_minus(x, level), 1, 1) for level in self._known_scales())
        for scale in self._known_scales() if self.positive else ():
            yield self._shape(_over(x, total([scale, x])), 0, 2)
            yield self._shape(call("log", _over(x, scale)), 0, 2)

    def _known_scales(self) -> list[Node]:
        known = self.model.having(Role.PARAM, Role.CONST)
        return [name(q.name) for q in known if q.dimension == self.dimension and not q.directed]

    def free(self) -> Iterator[Shape]:
        declared = any(q.dimension == self.dimension for q in self.model.having(Role.UNKNOWN))
        if not (self.model.any_unknown or self.dimension.dimensionless or declared):
            return
        x, size, span = self.node, max(-self.low, self.high), self.high - self.low
        if not span > 0:
            return
        scales, widths = size * np.geomspace(0.03, 2, 7), span * np.geomspace(0.06, 1, 4)
        # Beyond these bounds a shape is a power of its field, which the library has anyway.
        scale = Inner(self.dimension, bounds=(size / 300, 5 * size))
        width, pure = Inner(self.dimension, bounds=(-3 * span, 3 * span)), Inner(DIMENSIONLESS)
        one, family = number(1), self._family
        square = lambda k: total([power(k, 2), power(x, 2)])
        if self.positive:
            yield family(lambda k: call("inv", total([k, x])), -1, 1.5, (scale, scales), own=True)
            hill = lambda k, n: call("inv", total([one, call("^", _over(x, k), n)]))
            middles = size * np.geomspace(0.06, 1.2, 9)
            yield family(hill, 0, 3, (scale, middles), (pure, (-4, 4)), own=True)
        if self.low > 0:
            level = Inner(self.dimension)
            yield family(lambda k: call("log", _over(x, k)), 0, 1.5, (level, scales[2:]), own=True)
            arrhenius = lambda k: call("exp", call("neg", _over(k, x)))
            yield family(arrhenius, 0, 3, (level, 10 * scales[1::2]))
        if self.positive and self.dimension.dimensionless:
            yield family(lambda n: call("^", x, n), 0, 3, (pure, (-1.5, -0.5, 0.3, 0.7, 1.4, 2.5)))
        yield family(lambda k: call("inv", square(k)), -2, 2, (scale, scales))
        yield family(lambda k: _over(power(x, 2), square(k)), 0, 2, (scale, scales))
        yield family(lambda k: _over(x, square(k)), -1, 3, (scale, scales))
        growth = lambda k: call("exp", _over(x, k))
        yield family(growth, 0, 2.5, (width, (*widths, *-widths)), own=True)
        yield family(lambda k: call("tanh", _over(x, k)), 0, 2.5, (scale, scales))
        period = Inner(self.dimension, bounds=(0, span / 4))  # the data shows most of a turn
        yield family(
            lambda k: call("sin", _over(x, k)), 0, 3, (period, span / np.arange(4, 20, 1.5))
        )
        sigmoid = lambda a, k: call("inv", total([one, call("exp", _over(_minus(a, x), k))]))
        centre = Inner(self.dimension, span / 3), self.low + span * np.linspace(0.1, 0.9, 5)
        yield family(sigmoid, 0, 3, centre, (width, (*widths[:2], *-widths[:2])))

    def _family(
        self,
        make: Callable[..., Node],
        power: int,
        weight: float,
        *inner: tuple[Inner, Any],
        own: bool = False,
    ) -> Shape:
        """The names of inner constants cannot be declared, and so clash with none."""
        self.shapes += 1
        keys = [f"{self.node}#{self.shapes}.{i}" for i in range(len(inner))]
        shape = self._shape(make(*map(name, keys)), power, weight)
        kinds, starts = zip(*inner)
        return replace(shape, inner=dict(zip(keys, kinds)), starts=starts, own=own)
