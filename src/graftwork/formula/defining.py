"""A user's own operator, from text or from a Python function that is traced once."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NoReturn

from graftwork.core.operators import OPERATORS, SEARCHABLE
from graftwork.formula.expression import (
    MAX_DEFINITION,
    Apply,
    Column,
    Custom,
    Expression,
    Number,
    expanded,
    expanded_length,
    number,
)
from graftwork.formula.parsing import SHORTHANDS, applied, parse

_RESERVED = {*OPERATORS, "all", "fill", "missing", "pi"}
NUMPY_NAMES = {
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "negative": "neg",
    "power": "pow",
    "absolute": "abs",
    "fabs": "abs",
    "minimum": "min",
    "maximum": "max",
}


def define(source: str | Callable[..., Any], earlier: Mapping[str, Custom]) -> Custom:
    """Text such as "bell(x) = exp(-x^2)" may use the `earlier` operators."""
    if isinstance(source, str):
        head, _, text = source.partition("=")
        name, bracket, listed = head.strip().removesuffix(")").partition("(")
        if not bracket:
            raise ValueError(f"An operator is defined like 'bell(x) = exp(-x^2)', not {source!r}.")
        parameters = [parameter.strip().strip("`") for parameter in listed.split(",")]
        return _checked(name.strip(), parameters, parse(text.strip(), earlier, parameters))
    name = getattr(source, "__name__", "")
    if not name.isidentifier():
        raise ValueError(f"The operator {source!r} has no name. Define it with def, or as text.")
    try:
        parameters = _parameters_of(source)
        body = _expression(source(*(_Traced((Column(name),)) for name in parameters)))
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(
            f"The operator {name} cannot be traced: {error}. Use arithmetic and NumPy's functions, "
            "with minimum, maximum or abs in place of a branch."
        ) from error
    return _checked(name, parameters, body)


def _parameters_of(function: Any) -> list[str]:
    if hasattr(function, "nin"):  # one of NumPy's own
        return ["a", "b", "c"][: function.nin]
    slots = inspect.signature(function).parameters.values()
    return [slot.name for slot in slots if slot.default is slot.empty]


def _checked(name: str, parameters: Sequence[str], body: Expression) -> Custom:
    def fail(problem: str) -> NoReturn:
        raise ValueError(f"The operator {name!r} {problem}.")

    if not name.isidentifier() or name in _RESERVED:
        fail("needs a name that is one word, and not built in")
    if len(parameters) not in (1, 2) or len(set(parameters)) < len(parameters):
        fail("must take one operand, or two with different names")
    if expanded_length(body) > MAX_DEFINITION:
        fail(f"has {expanded_length(body):,} nodes; the limit is {MAX_DEFINITION}")
    body = expanded(body)
    read = {token for token in body if not isinstance(token, Number | Apply)}
    if read != set(map(Column, parameters)):
        fail(f"must read {' and '.join(parameters)}, and no other name")
    return Custom(name, tuple(parameters), body)  # type: ignore[arg-type]


def _expression(value: Any) -> Expression:
    if isinstance(value, _Traced):
        return value.expression
    if not isinstance(value, Real) or not math.isfinite(value):
        raise TypeError(f"{value!r} is not a finite number")
    return number(float(value))


def _traced(name: str, *operands: Any) -> "_Traced":
    if name not in OPERATORS and name not in SHORTHANDS:
        raise TypeError(f"{name} is not among {', '.join([*SEARCHABLE, *SHORTHANDS])}")
    expression = expanded(applied(name, *map(_expression, operands)))
    if len(expression) > MAX_DEFINITION:
        raise ValueError(f"it has more than {MAX_DEFINITION} nodes")
    return _Traced(expression)


def _methods(name: str) -> tuple[Any, Any]:
    return lambda a, *b: _traced(name, a, *b), lambda b, a: _traced(name, a, b)


class _Traced:
    """Stands in for an operand, and records what is done with it."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any) -> "_Traced":
        return _traced(NUMPY_NAMES.get(ufunc.__name__, ufunc.__name__), *operands)

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("it compares an operand, or needs it as a plain number")

    __add__, __radd__ = _methods("add")
    __sub__, __rsub__ = _methods("sub")
    __mul__, __rmul__ = _methods("mul")
    __truediv__, __rtruediv__ = _methods("div")
    __pow__, __rpow__ = _methods("pow")
    __neg__, __abs__ = _methods("neg")[0], _methods("abs")[0]
    __bool__ = __float__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __array__ = _refuse
