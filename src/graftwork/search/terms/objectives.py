"""Losses of a score, and the weighted least-squares problems that approximate them."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

LOG_ODDS_REACH = 2.0


class Objective(Protocol):
    """Row weights add up to 1, and padding rows have none."""

    @property
    def is_quadratic(self) -> bool: ...

    def loss(self, scores: np.ndarray) -> float: ...

    def working(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights and targets whose squared error matches `loss` to second order at `scores`."""

    def noise(self, loss: float) -> float:
        """The variance that the loss is measured in."""

    def prior_ridge(self, loss: float) -> float:
        """The noise over the square of how far a term may be expected to move the score."""

    def gain(self, before: float, after: float) -> float:
        """Twice the gain in log-likelihood per row."""


class Squared(NamedTuple):
    y: np.ndarray
    weights: np.ndarray
    is_quadratic: bool = True

    def loss(self, scores: np.ndarray) -> float:
        miss = scores - self.y
        return float(miss * miss @ self.weights)

    def working(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.weights, self.y

    def noise(self, loss: float) -> float:
        return loss

    def prior_ridge(self, loss: float) -> float:
        return loss

    def gain(self, before: float, after: float) -> float:
        return float(np.log((before + 1e-28) / (after + 1e-28)))


class Deviance(NamedTuple):
    """Twice the log loss of one class, whose log-odds are its score less that of its `rivals`."""

    y: np.ndarray  # 0 or 1
    weights: np.ndarray
    rivals: np.ndarray | float = 0.0
    is_quadratic: bool = False

    def loss(self, scores: np.ndarray) -> float:
        odds = scores - self.rivals
        softplus = np.maximum(odds, 0.0) + np.log1p(np.exp(-np.abs(odds)))
        return 2 * float((softplus - self.y * odds) @ self.weights)

    def working(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chance = expit(scores - self.rivals)
        # A confident mistake has almost no curvature; the floor keeps Newton's step for it sane.
        miss = self.y - chance
        curvature = np.maximum(chance * (1 - chance), 0.1 * np.abs(miss) + 1e-9)
        return self.weights * curvature, scores + miss / curvature

    def noise(self, loss: float) -> float:
        return 1.0

    def prior_ridge(self, loss: float) -> float:
        return 1 / LOG_ODDS_REACH**2

    def gain(self, before: float, after: float) -> float:
        return before - after
