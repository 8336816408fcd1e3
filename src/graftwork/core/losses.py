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


RMSE = Loss("RMSE", 1, _squares, lambda sums, rows: np.sqrt(sums[:, 0] / rows.total_weight))
ERROR_RATE = Loss("error rate", 1, _mistakes, lambda sums, rows: sums[:, 0] / rows.total_weight)

LOSSES = (RMSE, ERROR_RATE)
add_block = switch([loss.add_block for loss in LOSSES])
