"""Rows of a table, laid out for the evaluator."""

import numpy as np

LANES = 8  # doubles in a cache line, and in the widest vector


def padded(n_rows: int) -> int:
    return -(-n_rows // LANES) * LANES


def aligned(count: int, width: int) -> np.ndarray:
    """An empty matrix that starts on a cache line."""
    memory = np.empty(count * width + LANES)
    skip = -memory.ctypes.data // 8 % LANES
    return memory[skip : skip + count * width].reshape(count, width)


def by_columns(X: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill `out` with the transpose of X, in blocks that stay in cache."""
    block = len(X) if X.flags.f_contiguous else max(64, 2**15 // max(1, X.shape[1]))
    for start in range(0, len(X), block):
        out[:, start : start + block] = X[start : start + block].T
    return out


class Rows:
    """Columns, target and weights, padded to whole vectors with weightless copies of a row."""

    def __init__(
        self, X: np.ndarray, y: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> None:
        self.count, self.width = len(X), padded(len(X))
        table = aligned(X.shape[1] + 2, self.width)
        self.columns, self.target, self.weights = table[:-2], table[-2], table[-1]
        by_columns(X, self.columns[:, : self.count])
        self.target[: self.count] = 0.0 if y is None else y
        self.weights[: self.count] = 1.0 if weights is None else weights
        table[:, self.count :] = table[:, self.count - 1 : self.count]
        self.weights[self.count :] = 0.0
        self.total_weight = float(self.weights.sum())

    def take(self, positions: np.ndarray) -> "Rows":
        return Rows(self.columns[:, positions].T, self.target[positions], self.weights[positions])
