"""An expression is a flat tuple of tokens in postfix order, so no depth overflows a stack."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct

from graftwork.core.custom import code_of
from graftwork.core.operators import CODES, OPERATORS, TABLE
from graftwork.core.store import CONSTANT, VARIABLE, Step

MAX_NODES = 2_000_000  # of an expression, with users' operators written out
MAX_DEFINITION = 40  # nodes of a user's operator, each of which has to be compiled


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


class Custom(Struct, frozen=True, tag="custom"):
    """A user's own operator. It carries its definition, whose columns are the parameters."""

    operator: str
    parameters: tuple[str, ...]
    body: tuple[Number | Column | Apply, ...]


Input = Column | Category | Missing
Operation = Apply | Custom
Token = Number | Input | Operation
Expression = tuple[Token, ...]
Folded = TypeVar("Folded")


def number(value: float) -> Expression:
    return (Number(float(value)),)


def call(operator: str | Operation, *operands: Expression) -> Expression:
    last = Apply(operator) if isinstance(operator, str) else operator
    return sum((*operands, (last,)), ())


def arity(token: Token) -> int:
    if isinstance(token, Custom):
        return len(token.parameters)
    return OPERATORS[token.operator].arity if isinstance(token, Apply) else 0


def fold(
    expression: Expression,
    leaf: Callable[[Number | Input], Folded],
    apply: Callable[[str, list[Folded]], Folded],
    custom: Callable[[Custom, list[Folded]], Folded] | None = None,
) -> Folded:
    """Compute something of an expression, from its leaves up.

    Without `custom`, a user's operator counts as the built-in ones that define it.
    """

    def by_definition(token: Custom, operands: list[Folded]) -> Folded:
        given = dict(zip(token.parameters, operands, strict=True))
        return fold(
            token.body, lambda t: leaf(t) if isinstance(t, Number) else given[t.name], apply
        )

    stack: list[Folded] = []
    for token in expression:
        if isinstance(token, Apply):
            first = len(stack) - OPERATORS[token.operator].arity
            stack[first:] = [apply(token.operator, stack[first:])]
        elif isinstance(token, Custom):
            first = len(stack) - len(token.parameters)
            stack[first:] = [(custom or by_definition)(token, stack[first:])]
        else:
            stack.append(leaf(token))
    (result,) = stack
    return result


def expanded(expression: Expression) -> Expression:
    """With built-in operators alone."""
    if Custom not in map(type, expression):
        return expression
    return fold(expression, lambda leaf: (leaf,), lambda name, operands: call(name, *operands))


def expanded_length(expression: Expression) -> int:
    return fold(expression, lambda _: 1, lambda _, lengths: 1 + sum(lengths))


def substituted(expression: Expression, parts: Mapping[Token, Expression]) -> Expression:
    return tuple(new for token in expression for new in parts.get(token, (token,)))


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


def names_in(expression: Expression) -> set[str]:
    return {token.name for token in expression if isinstance(token, Input)}


def code(operation: Operation) -> int:
    """What kernels know it by."""
    if isinstance(operation, Apply):
        return CODES[operation.operator]
    body = to_steps(operation.body, [Column(name) for name in operation.parameters])
    return code_of(len(operation.parameters), tuple(body))


def from_steps(
    steps: Iterable[Step], leaves: Sequence[Expression], operations: Iterable[Operation] = ()
) -> Expression:
    """A tree whose variable `i` is `leaves[i]`. Any user's operator is among `operations`."""
    own = {code(operation): operation for operation in operations if isinstance(operation, Custom)}

    def part(op: int, value: float) -> Expression:
        if op == VARIABLE:
            return leaves[int(value)]
        return number(value) if op == CONSTANT else (own.get(op) or Apply(TABLE[op].name),)

    return tuple(token for op, value in steps for token in part(int(op), value))


def to_steps(expression: Expression, inputs: Sequence[Input]) -> list[Step]:
    position = {leaf: index for index, leaf in enumerate(inputs)}

    def step(token: Token) -> Step:
        if isinstance(token, Operation):
            return code(token), 0.0
        return (CONSTANT, token.value) if isinstance(token, Number) else (VARIABLE, position[token])

    return [step(token) for token in expression]
