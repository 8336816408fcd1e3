"""The default estimators' parameters, checked and turned into the parts of a search."""

from typing import Any

import numpy as np

from graftwork.estimators import checks, columns, knowledge, parameters
from graftwork.estimators.base import Sample
from graftwork.estimators.formulas import givens_of
from graftwork.formula.expression import Input, inputs_of
from graftwork.search.checkpoint import Checkpoint, digest_of
from graftwork.search.knowledge.given import Given
from graftwork.search.knowledge.losses import Huber, Own, RowLoss, absolute, squared
from graftwork.search.table import Table
from graftwork.search.terms.folds import Folds
from graftwork.search.terms.journal import Journal
from graftwork.search.terms.pilot import robust
from graftwork.search.terms.task import Target, Task

MAX_SIZE = 100_000


def task_of(
    model: Any,
    inputs: list[Input],
    samples: list[Sample],
    class_weights: np.ndarray | None,
    seed: int,
) -> tuple[Task, list[Given]]:
    """From the training rows, followed by any given to validate on."""
    training, n_classes = samples[0], 0 if class_weights is None else len(class_weights)
    y = np.concatenate([sample.y for sample in samples])
    weights = np.concatenate([sample.weights for sample in samples])
    operators = checks.operators("all" if model.operators is None else model.operators)
    constraints = knowledge.constraints_of(model.constraints)
    loss: RowLoss = squared
    if class_weights is None:
        loss = knowledge.loss_of(model.loss, y)
        constraints = knowledge.with_bounds_checked(constraints, loss, training.y)
    else:
        weights *= class_weights[y]
    if model.max_size is not None:
        checks.whole("max_size", model.max_size, n_classes if n_classes > 2 else 1, MAX_SIZE)
    rules = knowledge.rules_of(constraints, operators, model.max_size, model.columns_, n_classes)

    givens = givens_of(model.formulas, operators, model.columns_, inputs, model.target_name_)
    if givens and n_classes > 2:
        raise ValueError("formulas gives one score, and more than two classes need one each.")
    read = (leaf for one in givens for leaf in inputs_of(one.expression) if leaf not in one.starts)
    inputs = list(dict.fromkeys([*inputs, *read]))
    X = [columns.design_matrix(inputs, sample.cells) for sample in samples]
    ranges = {c.name: (c.low, c.high) for c in model.columns_ if c.low is not None}
    table = Table(inputs, np.vstack(X) if len(X) > 1 else X[0], len(training.y), ranges)
    target = Target(y, weights, n_classes, loss)
    if loss is absolute or isinstance(loss, Huber):
        target = robust(table, target, rules, seed)
    return Task(table, target, rules), givens


def journal_of(model: Any, checkpoint: Checkpoint | None, folds: Folds) -> Journal:
    task, settings = folds.task, {}
    if checkpoint:
        settings = parameters.settings_of(model, but=("max_time", "cv"))
        settings["data"] = digest_of(
            task.table.X, task.y, task.weights, [leaf.name for leaf in task.table.inputs]
        )
        settings["folds"] = digest_of(*(rows.positions for rows in folds.fitted + folds.held))
        if isinstance(task.loss, Own):  # known by what it gives
            shifts = task.y_scale * np.array([-1, -0.1, 0.1, 1])
            losses = np.nan_to_num([task.loss(task.y, task.y + shift) for shift in shifts])
            settings["loss"] = digest_of(losses.astype(np.float32))
    return Journal(checkpoint, settings, task.rules)
