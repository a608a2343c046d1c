"""The best law's rows, laid out over space."""

import numpy as np

from pidsl.discover.fields.study import WeakStudy
from pidsl.discover.selection import uncertainty
from pidsl.discover.selection.ranking import Candidate
from pidsl.results.maps import FieldMap


def field_map(leader: Candidate, study: WeakStudy) -> FieldMap:
    """Of the run that the law fits worst."""
    dictionary, solution, generator = (
        leader.dictionary,
        leader.solution,
        leader.hypothesis.generator,
    )
    sizes, residuals, _ = uncertainty.misfits(dictionary, solution).T
    run = int(np.argmax(residuals / np.maximum(sizes, 1e-300)))
    design = dictionary.design(run, solution.subset) * dictionary.scale
    pairs = np.stack([design[..., -1], design[..., :-1] @ solution.coefficients], axis=-1)
    components = slots = generator.task.target.slots
    if generator.potentials:
        tests = (test for test in generator.model.chart.gradient_tests if set(test) <= set(slots))
        components = [-1 if test[1:] else test[0] for test in tests]
    centres = study.projection.rows[run].centres
    return FieldMap.through_worst(generator.model.axes, centres, pairs, components)
