"""How well the data fixes the numbers of a law, those inside its terms too."""

import numpy as np

from pidsl.discover.hypotheses.inner import NUDGE, inner_values, tangents
from pidsl.discover.selection import uncertainty
from pidsl.discover.selection.dictionary import Dictionary
from pidsl.discover.selection.ranking import Candidate
from pidsl.discover.selection.score import solve


def covariance(candidate: Candidate, rough: bool = False) -> np.ndarray:
    """Of the coefficients, and then of the inner constants, each in its own scale."""
    dictionary, solution, terms = candidate.dictionary, candidate.solution, candidate.terms
    if not (nudged := tangents(terms)):
        return uncertainty.covariance(dictionary, solution, rough)
    names, count = list(inner_values(terms)), len(terms)
    generator, study = candidate.hypothesis.generator, candidate.search.study
    systems = study.systems(generator, [*terms, *(term for *_, term in nudged)])
    multipliers = dictionary.multipliers(np.array(solution.subset))
    for run, carriers in enumerate(multipliers):
        mixture = np.zeros((count + len(nudged) + 1, count + len(names) + 1))
        mixture[:count, :count], mixture[-1, -1] = np.diag(carriers), 1 / dictionary.scale
        for row, (i, name, _) in enumerate(nudged, count):
            slope = solution.coefficients[i] * carriers[i] / NUDGE
            mixture[[row, i], count + names.index(name)] += slope, -slope
        systems[run] = systems[run].combined(mixture)
    linear = Dictionary.of_columns(systems, dictionary.weights)
    found = uncertainty.covariance(linear, solve(linear, tuple(range(len(linear)))), rough)
    return np.asarray(found / np.outer(linear.norm, linear.norm))
