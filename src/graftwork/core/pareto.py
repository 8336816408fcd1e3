"""Non-dominated sorting on two objectives."""

import numpy as np

from graftwork.core.jit import kernel


@kernel
def _peel(order: np.ndarray, sizes: np.ndarray, smallest: np.ndarray, fronts: np.ndarray) -> None:
    n_fronts = 0
    for item in order:
        low, high = 0, n_fronts  # each front's smallest size so far never falls from front to front
        while low < high:
            middle = (low + high) // 2
            if smallest[middle] <= sizes[item]:
                low = middle + 1
            else:
                high = middle
        smallest[low], fronts[item] = sizes[item], low
        n_fronts = max(n_fronts, low + 1)


def fronts(order: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each item's front, from 0. An item dominates those later in `order` that are no smaller."""
    result = np.empty(len(sizes))
    _peel(order, sizes, np.empty_like(sizes), result)
    return result
