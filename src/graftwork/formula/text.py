"""An expression as readable text. Brackets keep the order of evaluation, and so the rounding."""

import json

from graftwork.core.operators import ATOM, OPERATORS, POWER, PRODUCT
from graftwork.formula.expression import Category, Column, Expression, Input, Missing, Number, fold

Printed = tuple[str, int]  # the text, and how tightly it holds together


def number_text(value: float) -> str:
    """The fewest digits that give the same number back."""
    return repr(value).removesuffix(".0")


def name_text(name: str) -> str:
    return name if name.isidentifier() else "`" + name.replace("`", "``") + "`"


def _leaf(token: Number | Input) -> Printed:
    match token:
        case Number(value):
            return number_text(value), PRODUCT if value < 0 else ATOM
        case Category(name, label):
            return f"({name_text(name)} == {json.dumps(label, ensure_ascii=False)})", ATOM
        case Missing(name):
            return f"missing({name_text(name)})", ATOM
        case Column(name, float(fill)):
            return f"fill({name_text(name)}, {number_text(fill)})", ATOM
    return name_text(token.name), ATOM


def _apply(name: str, operands: list[Printed]) -> Printed:
    operator = OPERATORS[name]
    if operator.binding == ATOM:
        return operator.text.format(*(text for text, _ in operands)), ATOM
    texts = []
    for position, (text, binding) in enumerate(operands):
        if position == 0 and operator.arity == 2 and operator.binding != POWER:
            bare = binding >= operator.binding
        else:
            bare = binding > operator.binding and text[0] != "-"
        texts.append(text if bare else f"({text})")
    return operator.text.format(*texts), operator.binding


def to_text(expression: Expression) -> str:
    return fold(expression, _leaf, _apply)[0]
