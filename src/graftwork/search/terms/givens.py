"""Users' own formulas as entries of the search, and as seeds for its terms."""

from collections.abc import Callable

import numpy as np

from graftwork.core.proposals import MAX_TERM_SIZE
from graftwork.core.tape import Tape
from graftwork.formula.algebra import Algebra
from graftwork.formula.expression import (
    Expression,
    Input,
    Token,
    call,
    number,
    substituted,
    to_steps,
)
from graftwork.search.knowledge.given import Constants, Given
from graftwork.search.terms.models import Model, View, Written
from graftwork.search.terms.task import Task

REWEIGHINGS = 30  # at most, for a loss other than the squared error


def fitted(
    task: Task, given: Given, rows: View, seed: list[int], is_over: Callable[[], bool]
) -> Written:
    values = np.empty(0)
    if given.starts:
        constants, own = Constants(given, task.table, rows.positions), slice(rows.count)
        objective = task.whole_objective(rows)

        def problem(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            weights, target = objective.working(scores)
            return target[own] * task.y_scale + task.y_level, weights[own]

        def scores_of(values: np.ndarray) -> np.ndarray:
            return (rows.pad(constants.outputs(values)[0]) - task.y_level) / task.y_scale

        values = constants.found(
            *problem(np.zeros(rows.width)), np.random.default_rng(seed), is_over
        )
        for _ in range(0 if objective.is_quadratic else REWEIGHINGS):
            loss = objective.loss(scores := scores_of(values))
            if not np.isfinite(loss):
                break
            trial = constants.polished(values, *problem(scores))[1]
            if not objective.loss(scores_of(trial)) < (1 - 1e-7) * loss:
                break
            values = trial
    return task.written(given.with_values(values), rows)._replace(constants=tuple(values.tolist()))


def seeds(task: Task, model: Model | Written) -> list[Tape]:
    """The formula, and each term of it, over the task's leaves. Under units it cannot be that."""
    inputs = [leaf[0] for leaf in task.leaves.expressions if isinstance(leaf[0], Input)]
    scaled: dict[Token, Expression] = {}
    for leaf, low in zip(task.table.inputs, task.table.box[:, 0], strict=True):
        scaled[leaf] = number(low)  # one that never varies is no leaf
    for leaf, scale in zip(inputs, task.leaves.scales, strict=False):
        scaled[leaf] = call("mul", number(scale), (leaf,))
    if task.rules.units or not isinstance(model, Written) or not np.isfinite(model.loss):
        return []
    algebra = Algebra(task.rules.operators)
    try:
        linear = algebra.linear(substituted(model.expression, scaled))
    except ArithmeticError:
        return []
    linear.terms = dict.fromkeys(linear.terms, 1.0)
    terms = [term for _, term in algebra.signed_terms(linear) if len(term) <= MAX_TERM_SIZE]
    return [Tape.from_steps(to_steps(term, inputs)) for term in terms]
