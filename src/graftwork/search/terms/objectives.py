"""Losses of a score, and the weighted least-squares problems that approximate them."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from graftwork.search.knowledge.losses import RowLoss

LOG_ODDS_REACH = 2.0


class Frame(NamedTuple):
    """How a sum becomes a prediction: times each row's carrier, and then held within limits."""

    carrier: np.ndarray | None = None
    limits: tuple[float, float] | None = None

    def __call__(self, sums: np.ndarray) -> np.ndarray:
        return self.clipped(sums if self.carrier is None else sums * self.carrier)

    def clipped(self, scores: np.ndarray) -> np.ndarray:
        return scores.clip(*self.limits) if self.limits else scores

    def divided(self, weights: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A least-squares problem for the prediction, as one for the sum."""
        if self.carrier is None:
            return weights, target
        return weights * self.carrier**2, target / np.where(self.carrier, self.carrier, np.inf)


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


class _Unscaled:
    """For a loss whose own size is the only measure of the noise."""

    def noise(self, loss: float) -> float:
        return loss

    def prior_ridge(self, loss: float) -> float:
        return loss

    def gain(self, before: float, after: float) -> float:
        return float(np.log((before + 1e-28) / (after + 1e-28)))


@dataclass
class Squared(_Unscaled):
    y: np.ndarray
    weights: np.ndarray
    is_quadratic = True

    def loss(self, scores: np.ndarray) -> float:
        miss = scores - self.y
        return float(miss * miss @ self.weights)

    def working(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.weights, self.y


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


@dataclass
class Shaped(_Unscaled):
    """Any loss that is 0 where the prediction meets the target, by reweighted least squares."""

    y: np.ndarray
    weights: np.ndarray
    row_loss: RowLoss
    frame: Frame
    is_quadratic = False

    def loss(self, scores: np.ndarray) -> float:
        return float(self.row_loss(self.y, self.frame(scores)) @ self.weights)

    def _slope(self, predicted: np.ndarray) -> np.ndarray:
        """From the side of the target, where the loss is sure to have a value."""
        step = 1e-5 * (predicted - self.y)
        rise = self.row_loss(self.y, predicted) - self.row_loss(self.y, predicted - step)
        return np.nan_to_num(rise / step, posinf=0.0, neginf=0.0)

    def working(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y, raw = self.y, self.frame._replace(limits=None)(scores)
        predicted = self.frame.clipped(raw)
        miss = predicted - y
        # A row that happens to be met would get all the weight, and pin the fit where it is.
        reach = np.maximum(np.abs(miss), np.median(np.abs(miss)) / 2 + 1e-9)
        far = self.frame.clipped(y + np.copysign(reach, miss))
        far = np.where(far == y, y - np.copysign(reach, miss), far)
        slope, curvature = self._slope(predicted), np.abs(self._slope(far) / (far - y)) / 2
        # `far` may lie outside the loss's domain.
        curvature = np.where(curvature > 0, curvature, np.abs(slope) / (2 * np.abs(miss) + 1e-300))
        curvature += 1e-12
        is_idle = (raw != predicted) & (miss * (raw - predicted) <= 0)  # beyond a limit, as y is
        target = np.where(is_idle, raw, predicted - slope / (2 * curvature))
        return self.frame.divided(self.weights * curvature * np.where(is_idle, 1e-6, 1.0), target)
