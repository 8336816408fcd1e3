"""Rewrites that leave every finite value exactly as it was, for trees that must not change."""

import math

from graftwork.formula.algebra import is_product
from graftwork.formula.evaluation import constant_value
from graftwork.formula.expression import Custom, Expression, Number, call, fold, number

_ZERO, _ONE = number(0), number(1)


def _rewrite(operator: str, operands: list[Expression]) -> Expression:
    whole = call(operator, *operands)
    if all(len(operand) == 1 and isinstance(operand[0], Number) for operand in operands):
        value = constant_value(whole)
        return number(value) if math.isfinite(value) else whole
    a, b = operands[0], operands[-1]
    if (operator == "sub" and a == b) or (operator == "mul" and _ZERO in (a, b)):
        return _ZERO
    if operator == "pdiv" and b in (a, _ZERO):
        return _ONE
    if operator in ("min", "max") and a == b:
        return a
    if b == {"add": _ZERO, "sub": _ZERO, "mul": _ONE, "div": _ONE, "pdiv": _ONE}.get(operator):
        return a
    if a == {"add": _ZERO, "mul": _ONE}.get(operator):
        return b
    return whole


def simplify_exactly(expression: Expression) -> Expression:
    return fold(expression, lambda leaf: (leaf,), _rewrite, lambda own, parts: call(own, *parts))


def tidied(expression: Expression) -> Expression:
    """In the same form, but a + (-2)*b is a - 2*b, -(-2) is 2, and 1*a is a."""

    def rewrite(operator: str | Custom, operands: list[Expression]) -> Expression:
        first = operands[-1][0]
        is_negative = isinstance(first, Number) and first.value < 0
        if (
            operator == "neg"
            and isinstance(first, Number)
            and len(operands[0]) == 1
            and is_negative
        ):
            return number(-first.value)
        if operator == "mul" and operands[0] == _ONE:
            return operands[1]
        if operator in ("add", "sub") and is_negative and is_product(operands[-1]):
            other = "sub" if operator == "add" else "add"
            return call(other, operands[0], (Number(-first.value), *operands[-1][1:]))  # type: ignore[union-attr]
        return call(operator, *operands)

    return fold(expression, lambda leaf: (leaf,), rewrite, rewrite)
