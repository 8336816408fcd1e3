"""Ridge and logistic regression on every column: the baseline, and on wide tables the winner."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression

from graftwork.core.moments import standardise
from graftwork.core.operators import CODES
from graftwork.core.store import CONSTANT, VARIABLE, Step
from graftwork.core.tape import Tape
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.models import Model, View
from graftwork.search.terms.objectives import Objective
from graftwork.search.terms.task import Task

# Penalties on standardised columns, against the summed loss; strongest first.
RIDGES = np.r_[np.logspace(4.5, -2, 14), 1e-3, 1e-4, 1e-6, 1e-10]
LOGISTIC_RIDGES = np.logspace(3, -2, 9)
LONG_TAIL = 4.0  # deviations from the mean
CLIPPED_SHARE = 0.05
REWEIGHINGS = 5
MAX_FACTORISED, KRYLOV_STEPS = 800, 80


def _ridge(
    basis: np.ndarray, weights: np.ndarray, y: np.ndarray, count: int, is_over: Callable[[], bool]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The basis is centred, under these weights."""
    root, level = np.sqrt(weights), y @ weights
    basis, target = basis * root, (y - level) * root
    directions = _krylov(basis, target, is_over) if min(basis.shape) > MAX_FACTORISED else None
    basis = basis if directions is None else directions @ basis
    wide = len(basis) > count  # then the smaller system is the one over rows
    values, vectors = np.linalg.eigh(basis.T @ basis if wide else basis @ basis.T)
    pull = vectors.T @ (target if wide else basis @ target)
    pull[values < 1e-13 * values.max()] = 0.0
    solutions = (pull / (np.maximum(values, 0) + RIDGES[:, None] / count)) @ vectors.T
    solutions = solutions @ basis.T if wide else solutions
    solutions = solutions if directions is None else solutions @ directions
    return [(row[None], np.array([level])) for row in solutions]


def _krylov(basis: np.ndarray, target: np.ndarray, is_over: Callable[[], bool]) -> np.ndarray:
    """A few directions that hold nearly all of every ridge solution.

    Factorising a large system instead would take seconds that Ctrl-C could not cut short.
    """
    directions = np.empty((0, len(basis)))
    while not len(directions) or (len(directions) < KRYLOV_STEPS and not is_over()):
        new = basis @ (directions[-1] @ basis if len(directions) else target)
        for _ in range(2):  # once leaves too much rounding
            new -= (directions @ new) @ directions
        directions = np.vstack([directions, new / (np.linalg.norm(new) or 1.0)])
    return directions


def _reweighted_ridge(
    basis: np.ndarray, rows: View, objective: Objective, is_over: Callable[[], bool]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For another loss. A fit of middle strength sets the weights for all."""
    scores = np.zeros(rows.width)
    for _ in range(REWEIGHINGS):
        weights, target = objective.working(scores)
        means = basis @ (weights := weights / weights.sum())
        fits = _ridge(basis - means[:, None], weights, target, rows.count, is_over)
        fits = [(slopes, level - slopes @ means) for slopes, level in fits]
        scores = (fits[len(fits) // 2][0] @ basis + fits[len(fits) // 2][1])[0]
    return fits


def _logistic(
    basis: np.ndarray, rows: View, n_classes: int, is_over: Callable[[], bool]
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


def has_long_tails(rows: View) -> bool:
    return bool(_long_tails(rows.columns[:, : rows.count]).any())


def _columns(rows: View, clipped: bool) -> list[Step]:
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


def bounded(rows: View, model: Model) -> Model:
    """The model, held to the range that it has on its own rows.

    Among hundreds of columns, a new row is all too likely to be wild in some.
    """
    scores = model.scores(rows)
    return model._replace(size=model.size + 4, limits=(scores.min(), scores.max()))


def linear_models(
    task: Task, rows: View, clipped: bool, is_over: Callable[[], bool]
) -> list[Model]:
    """One model for each strength of the penalty."""
    tape, space = Tape.from_steps(_columns(rows, clipped)), task.leaves.space
    basis = tape.outputs(rows.columns)
    means, spreads = standardise(basis, rows.weights)
    nodes = len(tape.ops) + int(space.costs[0].sum()) + (space.overhead - 1) * len(basis)
    if task.n_classes:
        fits = _logistic(basis, rows, task.n_classes, is_over)
    elif (objective := task.whole_objective(rows)).is_quadratic:
        fits = _ridge(basis, rows.weights, rows.target, rows.count, is_over)
    else:
        fits = _reweighted_ridge(basis, rows, objective, is_over)
    signs, models = space.guard.signs(tape) if space.guard else 0.0, []
    for slopes, levels in fits:
        slopes = np.where(slopes * signs >= 0, slopes, 0.0)
        pairs = zip(slopes / spreads, levels, strict=True)
        sums = tuple(Sum(tape, weights, level - weights @ means) for weights, level in pairs)
        loss = task.mean_loss(rows.frame(slopes @ basis + levels[:, None]), rows)
        models.append(Model(sums, task.n_scores * (1 + nodes), loss))
    return models
