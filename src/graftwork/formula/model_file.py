"""The model file: versioned JSON that is only ever read as data. See docs/model-file.md."""

import math
import os
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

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
from graftwork.formula.files import write_atomically
from graftwork.formula.formula import Formula
from graftwork.formula.layout import ColumnSummary, Layout, Source
from graftwork.formula.results import SymbolicResult, TreeResult

FORMAT = "graftwork-model"
VERSION = 2  # each version so far only added to the one before

Estimator = Literal[
    "SymbolicRegressor", "SymbolicClassifier", "TreeGPRegressor", "TreeGPClassifier"
]


class Model(Struct, frozen=True, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    estimator: Estimator
    parameters: dict[str, Any]
    target: str
    named_columns: bool  # False if they were an array's x0, x1, ...
    columns: tuple[ColumnSummary, ...]
    source: Source | None = None
    result: SymbolicResult | TreeResult

    @property
    def formula(self) -> Formula:
        layout = Layout(self.target, self.columns, self.source)
        return msgspec.structs.replace(self.result.formula, layout=layout)


def write_model(path: str | os.PathLike[str], model: Model) -> None:
    fields = _spelling_out_infinities(msgspec.to_builtins(model, enc_hook=_from_numpy))
    lines = (b": ".join(map(msgspec.json.encode, field)) for field in fields.items())
    write_atomically(path, b"{\n" + b",\n".join(lines) + b"\n}\n")


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise ValueError(f"A model file cannot hold {value!r}.")
    return value.tolist()


def _spelling_out_infinities(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as strings."""
    if isinstance(value, dict):
        return {key: _spelling_out_infinities(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_spelling_out_infinities(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


class _Heading(Struct):
    format: Any = None
    version: Any = None


def read_model(path: str | os.PathLike[str]) -> Model:
    content = Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    foreign = ValueError(f"{path} is not a graftwork model file, such as the model.json of a fit.")
    try:
        heading = msgspec.json.decode(content, type=_Heading)
    except (ValueError, RecursionError) as error:
        if content.strip() and FORMAT.encode() not in content:
            raise foreign from error
        raise ValueError(f"{path} is damaged: {error}.") from error
    if heading.format != FORMAT:
        raise foreign
    if isinstance(heading.version, int) and heading.version > VERSION:
        raise ValueError(
            f"{path} was written by a newer graftwork (format {heading.version}; this one reads "
            f"up to {VERSION}). Upgrade graftwork to open it."
        )
    try:
        _require(heading.version in range(1, VERSION + 1), "it has no valid version")
        model = msgspec.json.decode(content, type=Model, strict=False)
        _check(model)
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}.") from error
    return model


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _check(model: Model) -> None:
    """What the types alone cannot say."""
    result, columns = model.result, {column.name: column for column in model.columns}
    is_tree = isinstance(result, TreeResult)
    _require(is_tree == model.estimator.startswith("Tree"), "the result is another estimator's")
    _require(len(columns) == len(model.columns), "a column is listed twice")
    _require(
        all((c.low is None) == (c.high is None) for c in model.columns), "a range lacks an end"
    )
    if source := model.source:
        fits = len(source.columns) == len(source.places) and set(columns) <= set(source.columns)
        _require(fits and min(source.places, default=0) >= 0, "the source lacks columns")
    if isinstance(result, TreeResult):
        formulas = [result.formula]
    else:
        formulas = [candidate.formula for candidate in result.front]
        picks = {result.default, result.selected}
        _require(picks <= set(range(len(formulas))), "the pick is not among the formulas")
    for formula in formulas:
        is_regression = formula.link == "identity"
        _require(is_regression == model.estimator.endswith("Regressor"), "the link does not fit")
        _check_formula(formula, columns)


def _check_formula(formula: Formula, columns: dict[str, ColumnSummary]) -> None:
    counts = len(formula.scores), len(formula.classes)
    expected = {"identity": (1, 0), "softmax": (max(2, counts[1]),) * 2}.get(formula.link, (1, 2))
    _require(counts == expected, "the scores do not match the classes")
    tested = inputs_of(tuple(token for condition in formula.domain for token in condition))
    _require(set(tested) <= set(formula.inputs), "the domain reads a column that the scores do not")
    for expression in formula.scores + formula.domain:
        _check_expression(expression, columns)
        _require(expanded_length(expression) <= MAX_NODES, "a formula is too large")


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
        elif isinstance(token, Number):
            _require(math.isfinite(token.value), "a constant is not finite")
        else:
            _require(token.name in columns, f"the column {token.name!r} is not listed")
            wrong = Category if columns[token.name].labels is None else Column
            _require(not isinstance(token, wrong), f"{token.name!r} is of the wrong kind")
        _require(depth >= arity(token), "an operator lacks operands")
        depth += 1 - arity(token)
    _require(depth == 1, "a formula is incomplete")
