"""How well the data fixes the numbers of a law, those inside its terms too."""

import numpy as np

from pidsl.discover.hypotheses.inner import NUDGE, inner_values, tangents
from pidsl.discover.hypotheses.learnt import LearntTerm, learnt
from pidsl.discover.selection import uncertainty
from pidsl.discover.selection.dictionary import Dictionary
from pidsl.discover.selection.ranking import Candidate
from pidsl.discover.selection.score import solve
from pidsl.symbolic.library.terms import Term


def covariance(candidate: Candidate, rough: bool = False) -> np.ndarray:
    """Of the coefficients, and then of the inner constants, each in its own scale."""
    return covariances(candidate, rough)[0]


def covariances(candidate: Candidate, rough: bool) -> tuple[np.ndarray, dict[Term, np.ndarray]]:
    """That of the numbers, and for each learnt term that of its modes' weights, in SI."""
    dictionary, solution, terms = candidate.dictionary, candidate.solution, candidate.terms
    if not tangents(terms) and not learnt(terms):
        return uncertainty.covariance(dictionary, solution, rough), {}
    modes = [
        (i, mode) for i, t in enumerate(terms) if isinstance(t, LearntTerm) for mode in t.parts
    ]
    linear, numbers = _linearised(candidate, modes), len(terms) + len(inner_values(terms))
    shapes = sorted({i for i, _ in modes})
    free = [c for c in range(len(linear)) if c not in shapes and linear.usable[c]]
    found = np.zeros((len(linear),) * 2)
    found[np.ix_(free, free)] = uncertainty.covariance(linear, solve(linear, tuple(free)), rough)
    # A learnt term's coefficient moves as far as its modes do along the term itself.
    moves, columns = np.eye(len(linear)), linear.columns(np.arange(len(linear))[None])[0]
    own = {i: [numbers + k for k, (j, _) in enumerate(modes) if j == i] for i in shapes}
    for i, places in own.items():
        moves[i, places] = columns[:, i] @ columns[:, places]
    found = moves @ found @ moves.T / np.outer(linear.norm, linear.norm)
    scales = dictionary.scale / dictionary.norm[list(solution.subset)]
    bands = {terms[i]: found[np.ix_(own[i], own[i])] * scales[i] ** 2 for i in shapes}
    return found[:numbers, :numbers], bands


def _linearised(candidate: Candidate, modes: list[tuple[int, Term]]) -> Dictionary:
    """A column for each term, for the slope by each inner constant, and for each of the modes."""
    dictionary, solution, terms = candidate.dictionary, candidate.solution, candidate.terms
    names, count, nudged = list(inner_values(terms)), len(terms), tangents(terms)
    generator, study = candidate.hypothesis.generator, candidate.search.study
    wanted = [*terms, *(term for *_, term in nudged), *(mode for _, mode in modes)]
    systems = study.systems(generator, wanted)
    multipliers = dictionary.multipliers(np.array(solution.subset))
    for run, carriers in enumerate(multipliers):
        mixture = np.zeros((len(wanted) + 1, count + len(names) + len(modes) + 1))
        mixture[:count, :count], mixture[-1, -1] = np.diag(carriers), 1 / dictionary.scale
        for row, (i, name, _) in enumerate(nudged, count):
            slope = solution.coefficients[i] * carriers[i] / NUDGE
            mixture[[row, i], count + names.index(name)] += slope, -slope
        for place, (i, _) in enumerate(modes, -1 - len(modes)):
            mixture[place, place] = carriers[i]
        systems[run] = systems[run].combined(mixture)
    return Dictionary.of_columns(systems, dictionary.weights)
