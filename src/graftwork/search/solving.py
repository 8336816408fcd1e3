"""The small linear systems of ridge regression."""

import numpy as np
from scipy.linalg.lapack import dposv

JITTER = 1e-13  # keeps equal terms from making a system singular


def solve(gram: np.ndarray, ridge: np.ndarray, right: np.ndarray) -> np.ndarray:
    if not len(gram):
        return right
    _, solution, failed = dposv(gram + np.diag(ridge + JITTER), right)
    return np.zeros_like(right) if failed else solution


def solve_signed(
    gram: np.ndarray, ridge: np.ndarray, right: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """With each unknown of its sign, or else 0. A sign of 0 allows any, and NaN none."""
    is_active = ~np.isnan(signs)
    while True:
        solution, own = np.zeros(len(right)), np.flatnonzero(is_active)
        solution[own] = solve(gram[np.ix_(own, own)], ridge[own], right[own])
        wrongness = np.nan_to_num(-solution * signs)
        if wrongness.max(initial=0.0) <= 0:
            return solution
        is_active[wrongness.argmax()] = False
