"""The operator table: the one place that says what each operator means."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from graftwork.core import dimensions, intervals, vectormath
from graftwork.core.dimensions import Dimension
from graftwork.core.intervals import ONE, ZERO, Interval
from graftwork.core.jit import N_SLOTS, call_plugin, inline, switch

# How tightly a printed form holds together.
SUM, PRODUCT, POWER, ATOM = range(4)


@dataclass(frozen=True)
class Forms:
    """How each language writes an operator.

    `$a` and `$b` are the operands, in brackets where the operator's `binding` needs them.
    `$A` and `$B` are the same, in places that enclose them already.
    """

    text: str
    latex: str
    html: str
    python: str
    c: str
    sql: str  # NULL where there is no value: some databases would stop the whole query
    excel: str
    sympy: Callable[..., Any]  # of the operands, after a namespace of SymPy's functions
    excel_one_at_zero: bool = False  # whether `excel` needs a guard that gives 1 where b is 0
    meaning: str = ""  # shown beside any formula that uses it, if readers would not know


def _sign(sign: str, sympy: Callable[..., Any], **others: Any) -> Forms:
    """The forms of an operator that stands between its operands."""
    alike = dict.fromkeys(("text", "latex", "html", "python", "c", "sql"), f"$a{sign}$b")
    return Forms(**{**alike, "excel": f"$a{sign.strip()}$b", **others}, sympy=sympy)


def _call(name: str, sympy: Callable[..., Any], of: str = "$A", **others: Any) -> Forms:
    """The forms of a function."""
    usual = {
        "text": f"{name}({of})",
        "latex": rf"\{name}\left({of}\right)",
        "html": f"{name}({of})",
        "python": f"np.{name}({of})",
        "c": f"{name}({of})",
        "sql": f"{name.upper()}({of})",
        "excel": f"{name.upper()}({of.replace(' ', '')})",
    }
    return Forms(**{**usual, **others}, sympy=sympy)


@dataclass(frozen=True)
class Operator:
    """One operator. The rules of a unary one receive its operand twice, as `a` and `b`."""

    name: str
    arity: int
    value: Callable[[float, float], float]
    slopes: Callable[[float, float, float], tuple[float, float]]  # by a and by b, given the value
    bounds: Callable[[Interval, Interval], Interval]
    slope_bounds: Callable[[Interval, Interval, Interval], tuple[Interval, Interval]]
    units: Callable[[Dimension, Dimension, float], Dimension]  # given b's value, if it has one
    forms: Forms
    binding: int = ATOM
    printed_size: int = 1
    searchable: bool = True  # whether `operators=` may name it
    can_fail: bool = False  # whether ordinary operands can leave it without a finite value
    for_huge: Callable[[float], float] | None = None  # replaces `value` past REDUCIBLE


# fmt: off
TABLE = (
    Operator(
        "add", 2,
        value=lambda a, b: a + b,
        slopes=lambda a, b, v: (1.0, 1.0),
        bounds=lambda a, b: (a[0] + b[0], a[1] + b[1]),
        slope_bounds=lambda a, b, v: (ONE, ONE),
        units=lambda a, b, k: dimensions.alike(a, b),
        forms=_sign(" + ", lambda s, a, b: a + b), binding=SUM,
    ),
    Operator(
        "sub", 2,
        value=lambda a, b: a - b,
        slopes=lambda a, b, v: (1.0, -1.0),
        bounds=lambda a, b: (a[0] - b[1], a[1] - b[0]),
        slope_bounds=lambda a, b, v: (ONE, (-1.0, -1.0)),
        units=lambda a, b, k: dimensions.alike(a, b),
        forms=_sign(" - ", lambda s, a, b: a - b, html="$a &minus; $b"), binding=SUM,
    ),
    Operator(
        "mul", 2,
        value=lambda a, b: a * b,
        slopes=lambda a, b, v: (b, a),
        bounds=lambda a, b: intervals.product(a, b),
        slope_bounds=lambda a, b, v: (b, a),
        units=lambda a, b, k: a + b,
        forms=_sign("*", lambda s, a, b: a * b, latex=r"$a \cdot $b", html="$a&middot;$b"),
        binding=PRODUCT,
    ),
    Operator(
        "div", 2,
        value=lambda a, b: a / b,
        slopes=lambda a, b, v: (1.0 / b, -v / b),
        bounds=lambda a, b: intervals.quotient(a, b),
        slope_bounds=lambda a, b, v: intervals.quotient_slopes(a, b),
        units=lambda a, b, k: a - b,
        forms=_sign(
            "/", lambda s, a, b: a / b, latex=r"\frac{$A}{$B}", sql="$a/NULLIF($B, 0)",
            html='<span class="fraction"><span>$A</span><span>$B</span></span>',
        ),
        binding=PRODUCT, can_fail=True,
    ),
    Operator(  # Tree GP's protected division
        "pdiv", 2,
        value=lambda a, b: 1.0 if b == 0.0 else a / b,
        slopes=lambda a, b, v: (0.0, 0.0) if b == 0.0 else (1.0 / b, -v / b),
        bounds=lambda a, b: intervals.quotient(a, b),
        slope_bounds=lambda a, b, v: intervals.quotient_slopes(a, b),
        units=lambda a, b, k: a - b,
        forms=_call(
            "pdiv", lambda s, a, b: s.pdiv(a, b), "$A, $B",
            latex=r"\operatorname{pdiv}\left($A, $B\right)",
            python="np.where($b == 0, 1.0, np.divide($A, $B))", c="($b == 0 ? 1.0 : $a/$b)",
            sql="CASE WHEN $b = 0 THEN 1e0 ELSE $a/$b END", excel="$a/$b", excel_one_at_zero=True,
            meaning="pdiv(a, b) is protected division: a/b, but 1 where b is exactly 0.",
        ),
        binding=PRODUCT, searchable=False,
    ),
    Operator(
        "neg", 1,
        value=lambda a, b: -a,
        slopes=lambda a, b, v: (-1.0, 0.0),
        bounds=lambda a, b: intervals.negated(a),
        slope_bounds=lambda a, b, v: ((-1.0, -1.0), ZERO),
        units=lambda a, b, k: a,
        forms=Forms(  # Excel reads -a^2 as (-a)^2, and SQL reads -- as a comment
            text="-$a", latex="-$a", html="&minus;$a", python="-$a", c="-$a", sql="-($A)",
            excel="-($A)", sympy=lambda s, a: -a,
        ),
        binding=PRODUCT, searchable=False,
    ),
    Operator(
        "sqrt", 1,
        value=lambda a, b: np.sqrt(a),
        slopes=lambda a, b, v: (0.5 / v if v > 0.0 else 0.0, 0.0),
        bounds=lambda a, b: (np.sqrt(a[0]), np.sqrt(a[1])),
        slope_bounds=lambda a, b, v: (intervals.reciprocal_root((4 * a[0], 4 * a[1])), ZERO),
        units=lambda a, b, k: a / 2,
        forms=_call(
            "sqrt", lambda s, a: s.sqrt(a), latex=r"\sqrt{$A}",
            html='&radic;<span class="root">$A</span>', sql="SQRT(CASE WHEN $A >= 0 THEN $A END)",
        ),
        can_fail=True,
    ),
    Operator(
        "square", 1,
        value=lambda a, b: a * a,
        slopes=lambda a, b, v: (2.0 * a, 0.0),
        bounds=lambda a, b: intervals.square(a),
        slope_bounds=lambda a, b, v: ((2 * a[0], 2 * a[1]), ZERO),
        units=lambda a, b, k: a * 2,
        forms=Forms(
            text="$a^2", latex="{$a}^{2}", html="$a<sup>2</sup>", python="$a**2", c="pow($A, 2)",
            sql="POWER($A, 2)", excel="$a^2", sympy=lambda s, a: a**2,
        ),
        binding=POWER, printed_size=2,
    ),
    Operator(
        "exp", 1,
        value=lambda a, b: vectormath.exp(a),
        slopes=lambda a, b, v: (v, 0.0),
        bounds=lambda a, b: (np.exp(a[0]), np.exp(a[1])),
        slope_bounds=lambda a, b, v: (v, ZERO),
        units=lambda a, b, k: dimensions.pure(a),
        # SymPy would split exp(x - 800) into 0 times an overflow.
        forms=_call("exp", lambda s, a: s.exp(a, evaluate=False)), can_fail=True,
    ),
    Operator(
        "log", 1,
        value=lambda a, b: vectormath.log(a),
        slopes=lambda a, b, v: (1.0 / a, 0.0),
        bounds=lambda a, b: (np.log(a[0]), np.log(a[1])),
        slope_bounds=lambda a, b, v: (intervals.quotient(ONE, a), ZERO),
        units=lambda a, b, k: dimensions.pure(a),
        forms=_call(
            "log", lambda s, a: s.log(a), latex=r"\ln\left($A\right)", html="ln($A)",
            sql="LN(CASE WHEN $A > 0 THEN $A END)", excel="LN($A)",
            meaning="The logarithm is the natural one.",
        ),
        can_fail=True,
    ),
    Operator(
        "sin", 1,
        value=lambda a, b: vectormath.sin(a),
        slopes=lambda a, b, v: (vectormath.cos(a), 0.0),
        bounds=lambda a, b: intervals.sine(a),
        slope_bounds=lambda a, b, v: (intervals.cosine(a), ZERO),
        units=lambda a, b, k: dimensions.pure(a),
        forms=_call("sin", lambda s, a: s.sin(a)), for_huge=np.sin,
    ),
    Operator(
        "cos", 1,
        value=lambda a, b: vectormath.cos(a),
        slopes=lambda a, b, v: (-vectormath.sin(a), 0.0),
        bounds=lambda a, b: intervals.cosine(a),
        slope_bounds=lambda a, b, v: (intervals.negated(intervals.sine(a)), ZERO),
        units=lambda a, b, k: dimensions.pure(a),
        forms=_call("cos", lambda s, a: s.cos(a)), for_huge=np.cos,
    ),
    Operator(
        "asin", 1,
        value=lambda a, b: vectormath.asin(a),
        slopes=lambda a, b, v: (1.0 / np.sqrt(1.0 - a * a) if abs(a) < 1.0 else 0.0, 0.0),
        bounds=lambda a, b: (np.arcsin(a[0]), np.arcsin(a[1])),
        slope_bounds=lambda a, b, v: (intervals.reciprocal_root(intervals.co_square(a)), ZERO),
        units=lambda a, b, k: dimensions.pure(a),
        forms=_call(
            "asin", lambda s, a: s.asin(a), latex=r"\arcsin\left($A\right)",
            python="np.arcsin($A)", sql="ASIN(CASE WHEN ABS($A) <= 1 THEN $A END)",
        ),
        can_fail=True,
    ),
    Operator(
        "tanh", 1,
        value=lambda a, b: vectormath.tanh(a),
        slopes=lambda a, b, v: (1.0 - v * v, 0.0),
        bounds=lambda a, b: (np.tanh(a[0]), np.tanh(a[1])),
        slope_bounds=lambda a, b, v: (intervals.co_square(v), ZERO),
        units=lambda a, b, k: dimensions.pure(a),
        forms=_call("tanh", lambda s, a: s.tanh(a)),
    ),
    Operator(
        "abs", 1,
        value=lambda a, b: abs(a),
        slopes=lambda a, b, v: (-1.0 if a < 0.0 else 1.0, 0.0),
        bounds=lambda a, b: intervals.magnitude(a),
        slope_bounds=lambda a, b, v: (intervals.sign(a), ZERO),
        units=lambda a, b, k: a,
        forms=_call(
            "abs", lambda s, a: s.Abs(a), latex=r"\left|$A\right|", html="|$A|", c="fabs($A)",
        ),
    ),
    Operator(  # min and max pass NaN on from either side, so that no domain error is hidden
        "min", 2,
        value=lambda a, b: a if (a <= b) | (a != a) else b,
        slopes=lambda a, b, v: (1.0, 0.0) if a <= b else (0.0, 1.0),
        bounds=lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
        slope_bounds=lambda a, b, v: (intervals.below(a, b), intervals.below(b, a)),
        units=lambda a, b, k: dimensions.alike(a, b),
        forms=_call(
            "min", lambda s, a, b: s.Min(a, b, evaluate=False), "$A, $B",
            python="np.minimum($A, $B)", c="($A <= $B || isnan($A) ? $A : $B)",
            sql="CASE WHEN $A <= $B THEN $A WHEN $A > $B THEN $B END",
        ),
    ),
    Operator(
        "max", 2,
        value=lambda a, b: a if (a >= b) | (a != a) else b,
        slopes=lambda a, b, v: (1.0, 0.0) if a >= b else (0.0, 1.0),
        bounds=lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
        slope_bounds=lambda a, b, v: (intervals.below(b, a), intervals.below(a, b)),
        units=lambda a, b, k: dimensions.alike(a, b),
        forms=_call(
            "max", lambda s, a, b: s.Max(a, b, evaluate=False), "$A, $B",
            python="np.maximum($A, $B)", c="($A >= $B || isnan($A) ? $A : $B)",
            sql="CASE WHEN $A >= $B THEN $A WHEN $A < $B THEN $B END",
        ),
    ),
    Operator(
        "pow", 2,
        value=lambda a, b: vectormath.power(a, b),
        slopes=lambda a, b, v: (0.0, 0.0) if a == 0.0 else (b * v / a, v * vectormath.log(abs(a))),
        bounds=lambda a, b: intervals.power(a, b),
        slope_bounds=lambda a, b, v: intervals.power_slopes(a, b, v),
        units=lambda a, b, k: dimensions.raised(a, b, k),
        forms=Forms(
            text="$a^$b", latex="{$a}^{$B}", html="$a<sup>$B</sup>", python="np.power($A, $B)",
            c="pow($A, $B)", sql="POWER($A, $B)", excel="$a^$b", excel_one_at_zero=True,
            sympy=lambda s, a, b: s.Pow(a, b, evaluate=False),
        ),
        binding=POWER, can_fail=True,
    ),
)
# fmt: on

OPERATORS = {operator.name: operator for operator in TABLE}
CODES = {operator.name: code for code, operator in enumerate(TABLE)}
SEARCHABLE = tuple(operator.name for operator in TABLE if operator.searchable)

# Higher codes are for users' own operators: the even ones unary, the odd ones binary.
N_BUILT_IN = len(TABLE)
ARITIES = np.array([op.arity for op in TABLE] + [1 + n % 2 for n in range(N_BUILT_IN, N_SLOTS)])
VALUES, SLOPES_BY_A, SLOPES_BY_B, BOUNDS, SLOPE_BOUNDS = range(5)  # the jobs that those do


def by_code(fact: Callable[[Operator], Any], otherwise: Any = False) -> np.ndarray:
    """A fact about each operator, as an array that kernels can read."""
    return np.array([*map(fact, TABLE), *[otherwise] * (N_SLOTS - N_BUILT_IN)])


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


_apply_built_in = switch([_over_rows(operator) for operator in TABLE])


@inline
def apply_operator(op: int, out: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """Fill `out`, which must not overlap an operand."""
    if op < N_BUILT_IN:
        _apply_built_in(op, (out, a, b))
    else:
        call_plugin(op, VALUES, out, a, b)
