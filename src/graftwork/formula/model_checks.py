"""What makes a model sound, beyond its types. Whatever passes is safe to evaluate and export."""

import math
from typing import TYPE_CHECKING, Any

from graftwork.core.operators import OPERATORS
from graftwork.formula.expression import (
    MAX_DEFINITION,
    MAX_NODES,
    Apply,
    Category,
    Column,
    Custom,
    Expression,
    Number,
    arity,
    expanded_length,
    inputs_of,
)
from graftwork.formula.formula import Formula
from graftwork.formula.layout import ColumnSummary
from graftwork.formula.results import SymbolicResult, TreeResult

if TYPE_CHECKING:
    from graftwork.formula.model_file import Model

MAX_NESTING = 20  # of the lists and objects in `parameters`
_COUNTS = "generation", "validated", "cost"  # in tree GP's history


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def check_model(model: "Model") -> None:
    result, columns = model.result, {column.name: column for column in model.columns}
    is_tree = isinstance(result, TreeResult)
    _require(is_tree == model.estimator.startswith("Tree"), "the result is another estimator's")
    _require(0 < len(columns) == len(model.columns), "a column is listed twice, or none is")
    _require(_is_shallow(model.parameters, MAX_NESTING), "the parameters nest too deeply")
    for column in model.columns:
        if (column.low, column.high) != (None, None):
            _require(column.low is not None and column.high is not None, "a range lacks an end")
            is_sound = -math.inf < column.low <= column.high < math.inf  # type: ignore[operator]
            _require(is_sound and column.labels is None, f"{column.name!r} has a false range")
    if source := model.source:
        fits = len(source.columns) == len(source.places) and set(columns) <= set(source.columns)
        _require(fits, "the source lacks columns")
        places = [source.first_row - 1, *source.places]
        _require(0 <= min(places) <= max(places) < 2**31, "the source lies outside any sheet")
    if isinstance(result, TreeResult):
        _check_history(result.history)
        formulas = [result.formula]
    else:
        _check_front(result)
        formulas = [candidate.formula for candidate in result.front]
    for formula in formulas:
        is_regression = formula.link == "identity"
        _require(is_regression == model.estimator.endswith("Regressor"), "the link does not fit")
        is_possible = is_regression or is_tree == (formula.link == "threshold")
        _require(is_possible, "the link is another estimator's")
        _check_formula(formula, columns)
    # A few operators of a user's own, nested, can stand for billions of nodes.
    expressions = [each for formula in formulas for each in formula.scores + formula.domain]
    own = [each for each in expressions if Custom in map(type, each)]
    growth = sum(expanded_length(each) - len(each) for each in own)
    _require(max(growth, *map(len, expressions)) <= MAX_NODES, "a formula is too large")


def _is_shallow(value: Any, levels: int) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels > 0 and all(_is_shallow(item, levels - 1) for item in items)


def _check_history(history: dict[str, list[float | None]]) -> None:
    for name in _COUNTS:
        counts = history.setdefault(name, [])
        _require(all(n is not None and 0 <= n < 2**63 for n in counts), f"{name} is not a count")
    _require(len(set(map(len, history.values()))) == 1, "the history is ragged")


def _check_front(result: SymbolicResult) -> None:
    picks = {result.default, result.selected}
    _require(picks <= set(range(len(result.front))), "the pick is not among the formulas")
    classes, held = result.formula.classes, result.out_of_fold
    for candidate in result.front:
        _require(candidate.formula.classes == classes, "the formulas differ in their classes")
        _require(classes or candidate.residual_quantiles, "a formula lacks its residuals")
        _require(not any(q < 0 for q in candidate.residual_quantiles), "a residual is negative")
    is_whole = len(held.actual) == len(held.predicted)
    is_whole &= all(len(row) == max(1, len(classes)) for row in held.predicted)
    if classes:
        is_whole &= set(held.actual) <= set(range(len(classes)))
        is_whole &= not any(p < 0 or p > 1 for row in held.predicted for p in row)
    _require(is_whole, "the out-of-fold rows do not fit the formula")


def _check_formula(formula: Formula, columns: dict[str, ColumnSummary]) -> None:
    counts = len(formula.scores), len(formula.classes)
    expected = {"identity": (1, 0), "softmax": (max(2, counts[1]),) * 2}.get(formula.link, (1, 2))
    _require(counts == expected, "the scores do not match the classes")
    _require(len(set(formula.classes)) == counts[1], "a class is listed twice")
    kinds = {isinstance(label, str) for label in formula.classes}
    _require(len(kinds) <= 1, "the classes mix text and numbers")
    if formula.domain:
        tested = inputs_of(tuple(token for condition in formula.domain for token in condition))
        is_read = set(tested) <= set(formula.inputs)
        _require(is_read, "the domain reads a column that the scores do not")
    for expression in formula.scores + formula.domain:
        _check_expression(expression, columns)


def _check_expression(expression: Expression, columns: dict[str, ColumnSummary]) -> None:
    depth = 0
    for token in expression:
        if isinstance(token, Apply):
            _require(token.operator in OPERATORS, f"{token.operator!r} is not an operator")
        elif isinstance(token, Custom):
            parameters = {name: ColumnSummary(name, False) for name in token.parameters}
            is_sound = token.operator.isidentifier() and len(token.body) <= MAX_DEFINITION
            _require(is_sound and 0 < len(parameters) == arity(token), "a definition is unsound")
            _check_expression(token.body, parameters)
            is_read = set(inputs_of(token.body)) == set(map(Column, parameters))
            _require(is_read, "a definition does not read its parameters")
        elif isinstance(token, Number):
            _require(math.isfinite(token.value), "a constant is not finite")
        else:
            _require(token.name in columns, f"the column {token.name!r} is not listed")
            wrong = Category if columns[token.name].labels is None else Column
            _require(not isinstance(token, wrong), f"{token.name!r} is of the wrong kind")
            _require(math.isfinite(getattr(token, "fill", 0) or 0), "a fill is not finite")
        _require(depth >= arity(token), "an operator lacks operands")
        depth += 1 - arity(token)
    _require(depth == 1, "a formula is incomplete")
