"""Losses other than the squared error. Each takes targets and predictions, and rates each row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

RowLoss = Callable[[np.ndarray, np.ndarray], np.ndarray]


def squared(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (predicted - y) ** 2


def absolute(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(predicted - y)


def relative(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (predicted / y - 1) ** 2


def poisson(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The deviance."""
    return np.maximum(2 * (xlogy(y, y / predicted) + predicted - y), 0.0)


@dataclass(frozen=True)
class Huber:
    """Squared up to a miss of `delta`, and linear beyond. By default the data set `delta`."""

    delta: float | None = None

    def __call__(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        miss = np.abs(predicted - y)
        within = np.minimum(miss, self.delta or 0.0)
        return within * (2 * miss - within)


@dataclass(frozen=True)
class Own:
    """A user's loss, counted from its value at a perfect prediction."""

    function: RowLoss

    def __call__(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.maximum(self.excess(y, predicted), 0.0)

    def excess(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        losses, least = (
            np.asarray(self.function(y.copy(), p.copy()), float) for p in (predicted, y)
        )
        if losses.shape != y.shape:
            raise ValueError("loss must return one number for each row, not their sum or mean.")
        return losses - np.where(np.isfinite(least), least, 0.0)


NAMED: dict[str, RowLoss] = {
    "squared": squared,
    "absolute": absolute,
    "huber": Huber(),
    "relative": relative,
    "poisson": poisson,
}
