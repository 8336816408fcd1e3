"""The validated rows, gathered into blocks that are independent of each other."""

import numpy as np

from graftwork.search.terms.folds import Folds

MAX_BLOCKS = 1000


class Blocks:
    """A block is a row with all its repeats, or a group; past MAX_BLOCKS, a random set of those."""

    def __init__(self, folds: Folds, groups: np.ndarray | None, rng: np.random.Generator) -> None:
        labels = folds.positions if groups is None else groups[folds.positions]
        members = np.unique(labels, return_inverse=True)[1]
        self._members = (rng.permutation(members.max() + 1) % MAX_BLOCKS)[members]
        self.count = int(self._members.max()) + 1

    def sums(self, values: np.ndarray | float, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self._members, np.minimum(values, 1e100) * weights, self.count)
