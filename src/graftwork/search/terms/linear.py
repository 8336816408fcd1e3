"""Ridge and logistic regression on every column: the baseline, and on wide tables the winner."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression

from graftwork.core.moments import standardise
from graftwork.core.rows import Rows
from graftwork.core.store import INDEX, Store
from graftwork.core.tape import Tape
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.growth import TERM_OVERHEAD
from graftwork.search.terms.task import Model, Task

# Penalties on standardised columns, against the summed loss; strongest first.
RIDGES = np.r_[np.logspace(4.5, -2, 14), 1e-3, 1e-4, 1e-6, 1e-10]
LOGISTIC_RIDGES = np.logspace(3, -2, 9)


def _ridge(basis: np.ndarray, rows: Rows) -> list[tuple[np.ndarray, np.ndarray]]:
    root, level = np.sqrt(rows.weights), rows.target @ rows.weights
    basis, target = basis * root, (rows.target - level) * root
    wide = len(basis) > rows.count  # then the smaller system is the one over rows
    values, vectors = np.linalg.eigh(basis.T @ basis if wide else basis @ basis.T)
    pull = vectors.T @ (target if wide else basis @ target)
    pull[values < 1e-13 * values.max()] = 0.0
    solutions = (pull / (np.maximum(values, 0) + RIDGES[:, None] / rows.count)) @ vectors.T
    return [(row[None], np.array([level])) for row in (solutions @ basis.T if wide else solutions)]


def _logistic(
    basis: np.ndarray, rows: Rows, n_classes: int, is_over: Callable[[], bool]
) -> list[tuple[np.ndarray, np.ndarray]]:
    # A light row at the centre for each class, since a fold may lack a rare one.
    X = np.vstack([basis.T, np.zeros((n_classes, len(basis)))])
    y = np.r_[rows.target, np.arange(n_classes)]
    weights = np.r_[rows.weights * rows.count, np.full(n_classes, 0.1)]
    solver = "newton-cholesky" if len(basis) * (n_classes - 1) <= 200 else "lbfgs"
    model, fits = LogisticRegression(solver=solver, warm_start=True, tol=1e-4), []
    for ridge in LOGISTIC_RIDGES:
        if not (fits and is_over()):
            with warnings.catch_warnings(action="ignore"):  # validation judges a rough fit too
                model.set_params(C=1 / ridge).fit(X, y, weights)
        fits.append((model.coef_.copy(), model.intercept_.copy()))
    return fits


def linear_models(task: Task, rows: Rows, is_over: Callable[[], bool]) -> list[Model]:
    """One model for each strength of the penalty."""
    n_columns, basis = len(rows.columns), rows.columns.copy()
    means, spreads = standardise(basis, rows.weights)
    tape = Tape.of(Store(n_columns), np.arange(n_columns, dtype=INDEX))
    size = task.n_scores * (1 + int(task.space.leaf_sizes.sum()) + TERM_OVERHEAD * n_columns)
    fits = (
        _logistic(basis, rows, task.n_classes, is_over) if task.n_classes else _ridge(basis, rows)
    )
    models = []
    for slopes, levels in fits:
        pairs = zip(slopes / spreads, levels, strict=True)
        sums = tuple(Sum(tape, weights, level - weights @ means) for weights, level in pairs)
        models.append(Model(sums, size, task.mean_loss(slopes @ basis + levels[:, None], rows)))
    return models
