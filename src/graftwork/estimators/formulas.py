"""The parameter `formulas`: a user's text, checked against the table."""

import re
from collections.abc import Container, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from graftwork.estimators.knowledge import column_name
from graftwork.formula.expression import (
    Apply,
    Category,
    Column,
    Custom,
    Expression,
    Input,
    Number,
    Operation,
    Token,
    inputs_of,
    names_in,
    substituted,
)
from graftwork.formula.layout import ColumnSummary
from graftwork.formula.parsing import parse_as_typed, without_shorthands
from graftwork.search.knowledge.given import Given

MAX_FORMULAS = 50
MAX_CONSTANTS = 100
_START = re.compile(r"\s*([^\W\d]\w*)\s*=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


def givens_of(
    formulas: Any,
    operators: Mapping[str, Operation],
    columns: Sequence[ColumnSummary],
    inputs: Sequence[Input],
    target: str,
) -> list[Given]:
    texts = [formulas] if isinstance(formulas, str) else () if formulas is None else formulas
    if not np.iterable(texts) or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"formulas must be text, or a list of texts, not {formulas!r}.")
    if len(texts := list(texts)) > MAX_FORMULAS:
        raise ValueError(f"formulas holds {len(texts):,} texts; the limit is {MAX_FORMULAS}.")
    own = {name: token for name, token in operators.items() if isinstance(token, Custom)}
    named = {column.name: column for column in columns}
    fills: dict[Token, Expression] = {Column(i.name): (i,) for i in inputs if isinstance(i, Column)}
    givens = []
    for text in dict.fromkeys(texts):
        written, *stated = re.split(r"\swhere\s(?=[^`\"]*$)", text, maxsplit=1)
        written = re.sub(rf"^\s*`?({re.escape(target)}|y)`?\s*=(?!=)", "", written)
        expression = substituted(parse_as_typed(written.strip(), own, named), fills)
        starts = _stated(stated, expression, named)
        starts = _constants(expression, named, inputs, target, starts) | starts
        if not starts:
            expression, starts = _with_numbers_freed(expression)
        if len(starts) > MAX_CONSTANTS:
            raise ValueError(
                f"formulas: one has {len(starts):,} constants to fit; the limit is {MAX_CONSTANTS}."
            )
        givens.append(Given(text, without_shorthands(expression), starts))
    return givens


def _constants(
    expression: Expression,
    columns: Mapping[str, ColumnSummary],
    inputs: Sequence[Input],
    target: str,
    stated: Container[Column],
) -> dict[Column, float | None]:
    """Names that are no column, unless they look like a slip."""
    unread, constants = set(columns) - names_in(expression), dict[Column, float | None]()
    for leaf in inputs_of(expression):
        name, column = leaf.name, columns.get(leaf.name)
        if name == target and not column:
            raise ValueError(f"formulas: {name!r} is the target, which a formula cannot read.")
        if not column and leaf == Column(name) and name.isidentifier():
            if leaf not in stated and _is_slip(name, columns, unread):
                column_name("formulas", name, columns, f" To fit it, add: where {name} = 1")
            constants[leaf] = None
            continue
        labels = columns[column_name("formulas", name, columns)].labels
        if isinstance(leaf, Category) and leaf.label not in (labels or ()):
            raise ValueError(f"formulas: the column {name!r} never holds the text {leaf.label!r}.")
        if isinstance(leaf, Column) and labels is not None:
            raise ValueError(f'formulas: {name!r} holds text. Test it as ({name} == "label").')
        if leaf == Column(name) and leaf not in inputs:
            raise ValueError(f"formulas: the column {name!r} holds no value.")
    return constants


def _is_slip(name: str, columns: Container[str], unread: set[str]) -> bool:
    is_position = "x0" in columns and re.fullmatch(r"x\d+", name)
    is_in_other_case = name.casefold() in map(str.casefold, unread)
    return bool(is_position or is_in_other_case or get_close_matches(name, unread, 1, 0.8))


def _stated(
    lists: list[str], expression: Expression, columns: Mapping[str, Any]
) -> dict[Column, float | None]:
    """From the list after "where"."""
    starts: dict[Column, float | None] = {}
    for item in (item for listed in lists for item in listed.split(",")):
        match = _START.fullmatch(item)
        if (
            not match
            or Column(match[1]) not in expression
            or match[1] in columns
            or not np.isfinite(float(match[2]))
        ):
            raise ValueError(
                f"formulas: {item.strip()!r} must give a constant its start, as in k = 2."
            )
        starts[Column(match[1])] = float(match[2])
    return starts


def _with_numbers_freed(expression: Expression) -> tuple[Expression, dict[Column, float | None]]:
    """Without names to fit, its numbers are fitted, other than pi and whole exponents."""
    tokens, starts = list(expression), dict[Column, float | None]()
    for at, token in enumerate(expression):
        if not isinstance(token, Number) or token.value == np.pi:
            continue
        if not (token.value.is_integer() and expression[at + 1 : at + 2] == (Apply("pow"),)):
            tokens[at] = name = Column(f"number {at}", token.value)  # no column has that fill
            starts[name] = token.value
    return tuple(tokens), starts
