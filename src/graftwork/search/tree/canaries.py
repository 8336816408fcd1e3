"""Metrics for early stopping that differ from the fitness. Each takes targets and outputs."""

import numpy as np


def mean_absolute_error(y: np.ndarray, outputs: np.ndarray) -> float:
    return float(np.abs(outputs - y).mean())


def one_minus_correlation(y: np.ndarray, outputs: np.ndarray) -> float:
    y, outputs = y - y.mean(), outputs - outputs.mean()
    return float(1 - y @ outputs / np.sqrt((y @ y) * (outputs @ outputs)))


def balanced_error_rate(y: np.ndarray, outputs: np.ndarray) -> float:
    second = y > 0
    wrong = (outputs >= 0) != second
    return float(np.mean([wrong[rows].mean() for rows in (second, ~second) if rows.any()]))


CANARIES = {
    "mae": mean_absolute_error,
    "correlation": one_minus_correlation,
    "balanced-error": balanced_error_rate,
}
CANARY_TASKS = {"mae": "regression", "balanced-error": "classification"}
