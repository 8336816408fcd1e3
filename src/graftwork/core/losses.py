"""What the evaluator sums over rows, and how those sums become an error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graftwork.core.jit import summing, switch
from graftwork.core.rows import Rows


@dataclass(frozen=True, eq=False)
class Loss:
    name: str
    n_sums: int
    add_block: Any  # compiled: (sums, outputs, target, weights) adds one block of rows to `sums`
    finish: Callable[[np.ndarray, Rows], np.ndarray]  # from a row of sums per tree to its error
    baseline: Callable[[Rows], float]  # the error of the best constant


@summing
def _squares(sums: np.ndarray, out: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
    total = 0.0
    for row in range(len(out)):
        miss = out[row] - target[row]
        total += weights[row] * miss * miss
    sums[0] += total


@summing
def _mistakes(sums: np.ndarray, out: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
    total = 0.0
    for row in range(len(out)):
        wrong = weights[row] * ((out[row] >= 0.0) != (target[row] > 0.0))
        total += wrong if abs(out[row]) < np.inf else np.inf
    sums[0] += total


@summing
def _agreement(sums: np.ndarray, out: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
    _mistakes(sums, out, target, weights)
    called_second = 0.0
    for row in range(len(out)):
        called_second += weights[row] * (out[row] >= 0.0)
    sums[1] += called_second


@summing
def _products(sums: np.ndarray, out: np.ndarray, target: np.ndarray, weights: np.ndarray) -> None:
    total = squares = products = 0.0
    for row in range(len(out)):
        weighted = weights[row] * out[row]
        total += weighted
        squares += weighted * out[row]
        products += weighted * target[row]
    sums[0] += total
    sums[1] += squares
    sums[2] += products


def target_mean(rows: Rows) -> float:
    return float(rows.weights @ rows.target) / rows.total_weight


def _deviation(rows: Rows) -> float:
    return float(np.sqrt(rows.weights @ (rows.target - target_mean(rows)) ** 2 / rows.total_weight))


def _rmse(sums: np.ndarray, rows: Rows) -> np.ndarray:
    return np.sqrt(sums[:, 0] / rows.total_weight)


def _error_rate(sums: np.ndarray, rows: Rows) -> np.ndarray:
    return sums[:, 0] / rows.total_weight


def _minority_share(rows: Rows) -> float:
    return min(target_mean(rows), 1 - target_mean(rows))


def _one_minus_kappa(sums: np.ndarray, rows: Rows) -> np.ndarray:
    """Mistakes made, over the mistakes that the same calls would make in random order."""
    called, actual = sums[:, 1] / rows.total_weight, target_mean(rows)
    by_chance = called * (1 - actual) + (1 - called) * actual
    return _error_rate(sums, rows) / np.maximum(by_chance, 1e-12)


@np.errstate(all="ignore")
def best_lines(sums: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Intercepts and slopes that fit each tree's output to the target, from SCALED_RMSE's sums."""
    mean, square, product = sums.T / rows.total_weight
    variance, centre = square - mean * mean, target_mean(rows)
    # A smaller variance is rounding error, which evolution would learn to exploit.
    varies = variance > 1e-10 * square + 1e-290
    slopes = np.where(varies, (product - mean * centre) / variance, 0.0)
    return centre - slopes * mean, slopes


@np.errstate(all="ignore")
def line_squares(sums: np.ndarray, rows: Rows, lines: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The summed squared misses of `intercept + slope * output`, from the same sums."""
    (a, b), (total, squares, products) = lines, sums.T
    flat = rows.total_weight * a * (a - 2 * target_mean(rows)) + rows.weights @ rows.target**2
    return np.abs(flat + b * (b * squares + 2 * (a * total - products)))


def _scaled_rmse(sums: np.ndarray, rows: Rows) -> np.ndarray:
    return np.sqrt(line_squares(sums, rows, best_lines(sums, rows)) / rows.total_weight)


RMSE = Loss("RMSE", 1, _squares, _rmse, _deviation)
ERROR_RATE = Loss("error rate", 1, _mistakes, _error_rate, _minority_share)
KAPPA = Loss("1 - kappa", 2, _agreement, _one_minus_kappa, lambda rows: 1.0)
SCALED_RMSE = Loss("RMSE after linear scaling", 3, _products, _scaled_rmse, _deviation)

LOSSES = (RMSE, ERROR_RATE, KAPPA, SCALED_RMSE)
add_block = switch([loss.add_block for loss in LOSSES])
