"""States somewhat beyond the data, where a user would go next. Laws are compared there."""

from collections.abc import Iterable
from functools import cache
from typing import Any
from zlib import crc32

import numpy as np

from pidsl.discover.hypotheses.inner import NUDGE, ShapedTerm, inner_values, tangents
from pidsl.discover.hypotheses.learnt import LearntTerm
from pidsl.discover.selection.carriers import constants_of
from pidsl.discover.selection.ranking import Candidate
from pidsl.discover.study import Study, is_positive
from pidsl.model.model import Model
from pidsl.model.polynomial import Atom, Polynomial
from pidsl.shooting.equations import Evaluator
from pidsl.symbolic.library.terms import Term
from pidsl.symbolic.relations import Relations

POINTS = 400
BEYOND = 0.25  # of a field's range, on either side


def apart(differences: np.ndarray, law: np.ndarray) -> Any:
    """Relative to a law's own size. Where either is undefined, they are far apart."""
    return np.nan_to_num(np.linalg.norm(differences, axis=-1) / np.linalg.norm(law), nan=1)


class Probes:
    """Each field and derivative is drawn by itself, but for the identities that the data obeys."""

    def __init__(self, model: Model, study: Study, identities: Iterable[Polynomial]) -> None:
        self.study, self.runs = study, np.arange(POINTS) * len(study.params) // POINTS
        self._constants = [constants_of(model, params) for params in study.params]
        self._reduced = cache(Relations(identities).reduce)
        self.drawn: dict[Atom, np.ndarray] = {}
        self._evaluate = Evaluator(self.value)

    def value(self, atom: Atom) -> np.ndarray:
        if not atom.orders and atom.axis < 0:
            return np.array([run.get(atom.name, 1.0) for run in self._constants])[self.runs]
        if atom not in self.drawn:
            low, high = self.study.extent(atom)
            margin = BEYOND * (high - low) * bool(atom.orders)
            least = max(low / 2, 0) if atom.orders and is_positive(self.study, atom) else -np.inf
            rng = np.random.default_rng(crc32(repr((atom.name, atom.orders)).encode()))
            shares = (rng.permutation(POINTS) + 0.5) / POINTS
            self.drawn[atom] = np.interp(shares, (0, 1), (max(least, low - margin), high + margin))
        return self.drawn[atom]

    def law(self, candidate: Candidate) -> np.ndarray:
        """The right side, as (components * points)."""
        return candidate.solution.coefficients @ self.slopes(candidate)[: len(candidate.terms)]

    def slopes(self, candidate: Candidate) -> np.ndarray:
        """How the right side moves with each coefficient, and then with each inner constant:
        (numbers, components * points)."""
        subset, terms = np.array(candidate.solution.subset, dtype=int), candidate.terms
        carriers = (
            candidate.dictionary.multipliers(subset)[self.runs].T * candidate.dictionary.scale
        )
        column = lambda i, term: (self._term(candidate, term) * carriers[i]).ravel()
        columns = [column(i, term) for i, term in enumerate(terms)]
        inner = dict.fromkeys(inner_values(terms), 0.0)
        for i, name, nudged in tangents(terms):
            inner[name] += (
                (column(i, nudged) - columns[i]) / NUDGE * candidate.solution.coefficients[i]
            )
        slots = len(candidate.hypothesis.generator.task.target.slots)
        return np.array([*columns, *inner.values()]).reshape(-1, slots * POINTS)

    def _learnt(self, term: LearntTerm, atom: Atom) -> np.ndarray:
        """Well within the data. How little is known of it elsewhere is for its band to say."""
        arguments = map(self._evaluate, atom.arguments)
        inside = (
            np.clip(x, low + BEYOND * (high - low) / 2, high - BEYOND * (high - low) / 2)
            for x, (low, high) in zip(arguments, term.series.ranges)
        )
        return np.asarray(term.series(*inside, orders=atom.orders))

    def _term(self, candidate: Candidate, term: Term) -> np.ndarray:
        generator, evaluate = candidate.hypothesis.generator, self._evaluate
        if isinstance(term, ShapedTerm):
            own = term.values
            evaluate = Evaluator(
                lambda atom: own[atom.name] if atom.name in own else self.value(atom)
            )
        if isinstance(term, LearntTerm):
            evaluate = Evaluator(lambda a: self._learnt(term, a) if a.function else self.value(a))
        parts = [evaluate(self._reduced(term.components[i])) for i in generator.task.target.slots]
        if field := candidate.hypothesis.denominator:
            below = evaluate(self._reduced(Polynomial.of(generator.model.atom(field))))
            parts = [part / below for part in parts]
        return np.array([np.broadcast_to(part, POINTS) for part in parts])
