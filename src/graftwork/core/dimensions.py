"""Rules of physical units that operators share.

A dimension is the vector of a unit's exponents. NaN marks a formula that is inconsistent.
"""

import numpy as np

Dimension = np.ndarray


def alike(a: Dimension, b: Dimension) -> Dimension:
    return a if np.abs(a - b).sum() < 1e-9 else a * np.nan


def pure(a: Dimension) -> Dimension:
    return alike(np.zeros_like(a), a)


def raised(a: Dimension, b: Dimension, exponent: float) -> Dimension:
    """`exponent` is NaN unless it is a constant."""
    return pure(b) + (pure(a) if np.isnan(exponent) else a * exponent)
