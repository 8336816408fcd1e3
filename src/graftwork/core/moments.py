"""Weighted means and spreads of the rows of a matrix."""

import numpy as np

from graftwork.core.jit import kernel, summing


@summing
def _standardise_row(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    mean = variance = 0.0
    for row in range(len(values)):
        mean += weights[row] * values[row]
    for row in range(len(values)):
        values[row] -= mean
    for row in range(len(values)):
        variance += weights[row] * values[row] * values[row]
    return mean, variance


@kernel
def _standardise(matrix: np.ndarray, weights: np.ndarray, moments: np.ndarray) -> None:
    for index in range(len(matrix)):
        values = matrix[index]
        mean, variance = _standardise_row(values, weights)
        if 1e-26 * mean * mean + 1e-290 < variance < np.inf:
            spread = np.sqrt(variance)
            inverse = 1.0 / spread
            for row in range(len(values)):
                values[row] *= inverse
        else:
            spread = np.inf
            for row in range(len(values)):
                values[row] = 0.0
        moments[0, index], moments[1, index] = mean, spread


def standardise(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each row mean 0 and deviation 1 in place; return the old means and deviations.

    The weights add up to 1. A row that is constant or not finite becomes 0, with infinite spread.
    """
    moments = np.empty((2, len(matrix)))
    _standardise(matrix, weights, moments)
    return moments
