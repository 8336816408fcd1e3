"""The operator table: the one place that says what each operator means."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graftwork.core import intervals, vectormath
from graftwork.core.intervals import Interval
from graftwork.core.jit import inline, switch

# How tightly a printed form holds together.
SUM, PRODUCT, POWER, ATOM = range(4)


@dataclass(frozen=True)
class Operator:
    """One operator. The rules of a unary one receive its operand twice, as `a` and `b`."""

    name: str
    arity: int
    value: Callable[[float, float], float]
    slopes: Callable[[float, float, float], tuple[float, float]]  # by a and by b, given the value
    bounds: Callable[[Interval, Interval], Interval]
    text: str
    binding: int = ATOM
    printed_size: int = 1
    searchable: bool = True  # whether `operators=` may name it
    for_huge: Callable[[float], float] | None = None  # replaces `value` past REDUCIBLE


# fmt: off
TABLE = (
    Operator(
        "add", 2,
        value=lambda a, b: a + b,
        slopes=lambda a, b, v: (1.0, 1.0),
        bounds=lambda a, b: (a[0] + b[0], a[1] + b[1]),
        text="{} + {}", binding=SUM,
    ),
    Operator(
        "sub", 2,
        value=lambda a, b: a - b,
        slopes=lambda a, b, v: (1.0, -1.0),
        bounds=lambda a, b: (a[0] - b[1], a[1] - b[0]),
        text="{} - {}", binding=SUM,
    ),
    Operator(
        "mul", 2,
        value=lambda a, b: a * b,
        slopes=lambda a, b, v: (b, a),
        bounds=lambda a, b: intervals.product(a, b),
        text="{}*{}", binding=PRODUCT,
    ),
    Operator(
        "div", 2,
        value=lambda a, b: a / b,
        slopes=lambda a, b, v: (1.0 / b, -v / b),
        bounds=lambda a, b: intervals.quotient(a, b),
        text="{}/{}", binding=PRODUCT,
    ),
    Operator(  # Tree GP's protected division
        "pdiv", 2,
        value=lambda a, b: 1.0 if b == 0.0 else a / b,
        slopes=lambda a, b, v: (0.0, 0.0) if b == 0.0 else (1.0 / b, -v / b),
        bounds=lambda a, b: intervals.quotient(a, b),
        text="pdiv({}, {})", searchable=False,
    ),
    Operator(
        "neg", 1,
        value=lambda a, b: -a,
        slopes=lambda a, b, v: (-1.0, 0.0),
        bounds=lambda a, b: (-a[1], -a[0]),
        text="-{}", binding=PRODUCT, searchable=False,
    ),
    Operator(
        "sqrt", 1,
        value=lambda a, b: np.sqrt(a),
        slopes=lambda a, b, v: (0.5 / v if v > 0.0 else 0.0, 0.0),
        bounds=lambda a, b: (np.sqrt(a[0]), np.sqrt(a[1])),
        text="sqrt({})",
    ),
    Operator(
        "square", 1,
        value=lambda a, b: a * a,
        slopes=lambda a, b, v: (2.0 * a, 0.0),
        bounds=lambda a, b: intervals.product(intervals.magnitude(a), intervals.magnitude(a)),
        text="{}^2", binding=POWER, printed_size=2,
    ),
    Operator(
        "exp", 1,
        value=lambda a, b: vectormath.exp(a),
        slopes=lambda a, b, v: (v, 0.0),
        bounds=lambda a, b: (np.exp(a[0]), np.exp(a[1])),
        text="exp({})",
    ),
    Operator(
        "log", 1,
        value=lambda a, b: vectormath.log(a),
        slopes=lambda a, b, v: (1.0 / a, 0.0),
        bounds=lambda a, b: (np.log(a[0]), np.log(a[1])),
        text="log({})",
    ),
    Operator(
        "sin", 1,
        value=lambda a, b: vectormath.sin(a),
        slopes=lambda a, b, v: (vectormath.cos(a), 0.0),
        bounds=lambda a, b: intervals.sine(a),
        text="sin({})", for_huge=np.sin,
    ),
    Operator(
        "cos", 1,
        value=lambda a, b: vectormath.cos(a),
        slopes=lambda a, b, v: (-vectormath.sin(a), 0.0),
        bounds=lambda a, b: intervals.sine((a[0] + math.pi / 2, a[1] + math.pi / 2)),
        text="cos({})", for_huge=np.cos,
    ),
    Operator(
        "asin", 1,
        value=lambda a, b: vectormath.asin(a),
        slopes=lambda a, b, v: (1.0 / np.sqrt(1.0 - a * a) if abs(a) < 1.0 else 0.0, 0.0),
        bounds=lambda a, b: (np.arcsin(a[0]), np.arcsin(a[1])),
        text="asin({})",
    ),
    Operator(
        "tanh", 1,
        value=lambda a, b: vectormath.tanh(a),
        slopes=lambda a, b, v: (1.0 - v * v, 0.0),
        bounds=lambda a, b: (np.tanh(a[0]), np.tanh(a[1])),
        text="tanh({})",
    ),
    Operator(
        "abs", 1,
        value=lambda a, b: abs(a),
        slopes=lambda a, b, v: (-1.0 if a < 0.0 else 1.0, 0.0),
        bounds=lambda a, b: intervals.magnitude(a),
        text="abs({})",
    ),
    Operator(  # min and max pass NaN on from either side, so that no domain error is hidden
        "min", 2,
        value=lambda a, b: a if (a <= b) | (a != a) else b,
        slopes=lambda a, b, v: (1.0, 0.0) if a <= b else (0.0, 1.0),
        bounds=lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
        text="min({}, {})",
    ),
    Operator(
        "max", 2,
        value=lambda a, b: a if (a >= b) | (a != a) else b,
        slopes=lambda a, b, v: (1.0, 0.0) if a >= b else (0.0, 1.0),
        bounds=lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
        text="max({}, {})",
    ),
    Operator(
        "pow", 2,
        value=lambda a, b: vectormath.power(a, b),
        slopes=lambda a, b, v: (0.0, 0.0) if a == 0.0 else (b * v / a, v * vectormath.log(abs(a))),
        bounds=lambda a, b: intervals.power(a, b),
        text="{}^{}", binding=POWER,
    ),
)
# fmt: on

OPERATORS = {operator.name: operator for operator in TABLE}
CODES = {operator.name: code for code, operator in enumerate(TABLE)}
ARITIES = np.array([operator.arity for operator in TABLE])
SEARCHABLE = tuple(operator.name for operator in TABLE if operator.searchable)


def _over_rows(operator: Operator) -> Any:
    value, for_huge = inline(operator.value, f"{operator.name}_value"), operator.for_huge

    def plain(out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
        for row in range(len(out)):
            out[row] = value(a[row], b[row])

    def mending_huge(out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
        huge = 0
        for row in range(len(out)):
            huge += abs(a[row]) > vectormath.REDUCIBLE
            out[row] = value(a[row], b[row])
        if huge:
            for row in range(len(out)):
                if abs(a[row]) > vectormath.REDUCIBLE:
                    out[row] = for_huge(a[row])  # type: ignore[misc]

    return inline(mending_huge if for_huge else plain, f"{operator.name}_rows")


# apply_operator(code, (out, a, b)) fills `out`, which must not overlap an operand.
apply_operator = switch([_over_rows(operator) for operator in TABLE])
