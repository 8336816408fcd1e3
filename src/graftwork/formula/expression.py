"""An expression is a flat tuple of tokens in postfix order, so no depth overflows a stack."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from graftwork.core.operators import CODES, OPERATORS, TABLE
from graftwork.core.store import CONSTANT, VARIABLE, Step


class Number(Struct, frozen=True, tag="number"):
    value: float


class Column(Struct, frozen=True, tag="column", omit_defaults=True):
    """A column of numbers. With `fill`, that number stands in for a gap."""

    name: str
    fill: float | None = None


class Category(Struct, frozen=True, tag="category"):
    """1 where a text column holds `label`, otherwise (a gap too) 0."""

    name: str
    label: str


class Missing(Struct, frozen=True, tag="missing"):
    """1 where a column of either kind has a gap, otherwise 0."""

    name: str


class Apply(Struct, frozen=True, tag="apply"):
    operator: str


Input = Column | Category | Missing
Token = Number | Input | Apply
Expression = tuple[Token, ...]
Folded = TypeVar("Folded")


def number(value: float) -> Expression:
    return (Number(float(value)),)


def call(operator: str, *operands: Expression) -> Expression:
    return (*(token for operand in operands for token in operand), Apply(operator))


def fold(
    expression: Expression,
    leaf: Callable[[Number | Input], Folded],
    apply: Callable[[str, list[Folded]], Folded],
) -> Folded:
    """Compute something of an expression, from its leaves up."""
    stack: list[Folded] = []
    for token in expression:
        if isinstance(token, Apply):
            first = len(stack) - OPERATORS[token.operator].arity
            stack[first:] = [apply(token.operator, stack[first:])]
        else:
            stack.append(leaf(token))
    (result,) = stack
    return result


def token_size(token: Token) -> int:
    """How many operators, variables and constants the token prints as."""
    match token:
        case Apply(operator):
            return OPERATORS[operator].printed_size
        case Category() | Column(fill=float()):
            return 3
        case Missing():
            return 2
    return 1


def size(expression: Expression) -> int:
    return sum(map(token_size, expression))


def inputs_of(expression: Expression) -> list[Input]:
    return list(dict.fromkeys(token for token in expression if isinstance(token, Input)))


def from_steps(steps: Sequence[Step], inputs: Sequence[Input]) -> Expression:
    """A tree of the store, whose variable `i` is `inputs[i]`."""

    def token(op: int, value: float) -> Token:
        if op == VARIABLE:
            return inputs[int(value)]
        return Number(float(value)) if op == CONSTANT else Apply(TABLE[op].name)

    return tuple(token(*step) for step in steps)


def to_steps(expression: Expression, inputs: Sequence[Input]) -> list[Step]:
    position = {leaf: index for index, leaf in enumerate(inputs)}

    def step(token: Token) -> Step:
        if isinstance(token, Apply):
            return CODES[token.operator], 0.0
        return (CONSTANT, token.value) if isinstance(token, Number) else (VARIABLE, position[token])

    return [step(token) for token in expression]
