"""The default estimators' parameters, checked and turned into the parts of a search."""

from typing import Any

import numpy as np

from graftwork.estimators import checks, columns, knowledge, storage
from graftwork.estimators.base import Sample
from graftwork.estimators.formulas import givens_of
from graftwork.formula.expression import Input, inputs_of
from graftwork.search.checkpoint import Checkpoint, digest_of
from graftwork.search.knowledge.given import Given
from graftwork.search.knowledge.losses import Huber, RowLoss, absolute, squared
from graftwork.search.table import Table
from graftwork.search.terms.folds import Folds
from graftwork.search.terms.journal import Journal
from graftwork.search.terms.pilot import huber_delta
from graftwork.search.terms.task import Task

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
    if loss == Huber():
        loss = Huber(huber_delta(Task(table, y, weights, 0, rules, absolute), seed))
    return Task(table, y, weights, n_classes, rules, loss), givens


def journal_of(model: Any, checkpoint: Checkpoint | None, folds: Folds) -> Journal:
    task, settings = folds.task, {}
    if checkpoint:
        settings = storage.settings_of(model, but=("max_time", "cv"))
        settings["data"] = digest_of(
            task.table.X, task.y, task.weights, [leaf.name for leaf in task.table.inputs]
        )
        settings["folds"] = digest_of(*(rows.positions for rows in folds.fitted + folds.held))
    return Journal(checkpoint, settings, task.rules)
