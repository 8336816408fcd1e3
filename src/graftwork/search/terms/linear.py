"""Ridge and logistic regression on every column: the baseline, and on wide tables the winner."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression

from graftwork.core.moments import standardise
from graftwork.core.operators import CODES
from graftwork.core.rows import Rows
from graftwork.core.store import CONSTANT, VARIABLE, Step, Store
from graftwork.core.tape import Tape
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.growth import TERM_OVERHEAD
from graftwork.search.terms.task import Model, Task

# Penalties on standardised columns, against the summed loss; strongest first.
RIDGES = np.r_[np.logspace(4.5, -2, 14), 1e-3, 1e-4, 1e-6, 1e-10]
LOGISTIC_RIDGES = np.logspace(3, -2, 9)
LONG_TAIL = 4.0  # deviations from the mean
CLIPPED_SHARE = 0.05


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
    model = LogisticRegression(solver=solver, warm_start=True)
    fits: list[tuple[np.ndarray, np.ndarray]] = []
    for ridge in LOGISTIC_RIDGES:
        if not (fits and is_over()):
            with warnings.catch_warnings(action="ignore"):  # validation judges a rough fit too
                model.set_params(C=1 / ridge).fit(X, y, weights)
        fits.append((model.coef_.copy(), model.intercept_.copy()))
    return fits


def _long_tails(values: np.ndarray) -> np.ndarray:
    """For each column, whether it has one below and whether above."""
    tails = np.abs([values.min(axis=1), values.max(axis=1)] - values.mean(axis=1))
    return tails > LONG_TAIL * values.std(axis=1)


def has_long_tails(rows: Rows) -> bool:
    return bool(_long_tails(rows.columns[:, : rows.count]).any())


def _columns(rows: Rows, clipped: bool) -> list[Step]:
    """A term for each column. If `clipped`, a long tail is cut where its last few rows begin."""
    values = rows.columns[:, : rows.count]
    cut, ends = np.zeros((2, len(values)), bool), np.empty((2, len(values)))
    if clipped:
        ends = np.quantile(values, [CLIPPED_SHARE, 1 - CLIPPED_SHARE], axis=1, method="nearest")
        cut = _long_tails(values) & (ends[0] < ends[1])
    steps: list[Step] = []
    for column in range(len(values)):
        steps.append((VARIABLE, column))
        for side, name in enumerate(("max", "min")):
            if cut[side, column]:
                steps += (CONSTANT, ends[side, column]), (CODES[name], 0.0)
    return steps


def bounded(rows: Rows, model: Model) -> Model:
    """The model, held to the range that it has on its own rows.

    Among hundreds of columns, a new row is all too likely to be wild in some.
    """
    scores = model.scores(rows)
    return model._replace(size=model.size + 4, limits=(scores.min(), scores.max()))


def linear_models(
    task: Task, rows: Rows, clipped: bool, is_over: Callable[[], bool]
) -> list[Model]:
    """One model for each strength of the penalty."""
    store = Store(n_columns := len(rows.columns))
    steps = _columns(rows, clipped)
    tape = Tape.of(store, store.build(steps))
    basis = tape.outputs(rows.columns)
    means, spreads = standardise(basis, rows.weights)
    nodes = len(steps) + int(task.space.leaf_sizes.sum()) + (TERM_OVERHEAD - 1) * n_columns
    size = task.n_scores * (1 + nodes)
    fits = (
        _logistic(basis, rows, task.n_classes, is_over) if task.n_classes else _ridge(basis, rows)
    )
    models = []
    for slopes, levels in fits:
        pairs = zip(slopes / spreads, levels, strict=True)
        sums = tuple(Sum(tape, weights, level - weights @ means) for weights, level in pairs)
        models.append(Model(sums, size, task.mean_loss(slopes @ basis + levels[:, None], rows)))
    return models
