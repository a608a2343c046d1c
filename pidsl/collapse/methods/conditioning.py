"""Scale a table so that the fixed settings of the papers' methods suit any data."""

from fractions import Fraction

import numpy as np

from pidsl.collapse.span.space import Space
from pidsl.model.dimension import Dimension


def whitened_exponents(logs: np.ndarray, dimensions: np.ndarray) -> np.ndarray:
    """Columns of exponents, for groups whose logarithms are uncorrelated and of variance 1."""
    columns = [
        Dimension(tuple(Fraction(power).limit_denominator(1000) for power in column))
        for column in dimensions.T
    ]
    return Space([str(i) for i in range(len(columns))], columns, logs).to_exponents


def standardised(values: np.ndarray) -> np.ndarray:
    """Mean 0 and total variance 1. Columns keep their relative sizes."""
    values = values - values.mean(axis=0)
    return values / max(np.sqrt(values.var(axis=0).sum()), 1e-300)


def scaled_outputs(outputs: np.ndarray) -> np.ndarray:
    """Standardised, after a logarithm if that evens them out: else the largest few rows decide."""
    forms = [standardised(outputs)]
    if outputs.shape[1] == 1 and ((outputs > 0).all() or (outputs < 0).all()):
        forms.append(standardised(np.log(np.abs(outputs))))
    return min(forms, key=lambda form: abs((form**3).mean()))


def known_features(logs: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The logarithm of each known group that varies, with variance 1."""
    features = logs @ known
    spread = features.std(axis=0)
    return features[:, spread > 1e-6] / spread[spread > 1e-6]
