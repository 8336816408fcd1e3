"""A formula as a SymPy expression.

Guards and tests are functions of their own, which `subs` and `lambdify` both evaluate. As
`Piecewise`, nested guards would grow exponentially.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy
from sympy.core.parameters import distribute
from sympy.core.symbol import Str

from graftwork.core.operators import OPERATORS
from graftwork.formula.evaluation import label_text
from graftwork.formula.expression import Category, Column, Expression, Input, Missing, Number, fold
from graftwork.formula.formula import Formula
from graftwork.formula.printing import summands


class Label(Str):
    """Printed in quotes, so that `lambdify` never takes it for code."""

    def _sympystr(self, printer: Any) -> str:
        return repr(self.name)

    _pythoncode = _numpycode = _mpmathcode = _sympystr


class pdiv(sympy.Function):
    """a/b, but 1 where b is exactly 0."""

    @classmethod
    def eval(cls, a: Any, b: Any) -> Any:
        if b.is_Number:
            return sympy.S.One if b.is_zero else a / b
        return None

    def fdiff(self, argindex: int = 1) -> Any:
        a, b = self.args
        return 1 / b if argindex == 1 else -a / b**2

    def _eval_rewrite_as_Piecewise(self, a: Any, b: Any, **_: Any) -> Any:
        return sympy.Piecewise((1, sympy.Eq(b, 0)), (a / b, True))

    @staticmethod
    def _imp_(a: Any, b: Any) -> Any:
        return np.where(b == 0, 1.0, a / np.where(b == 0, 1.0, b))


class fill(sympy.Function):
    """x, or `value` where x is NaN."""

    @classmethod
    def eval(cls, x: Any, value: Any) -> Any:
        return value if x is sympy.nan else x if x.is_Number else None

    def fdiff(self, argindex: int = 1) -> Any:
        gap = missing(self.args[0])
        return 1 - gap if argindex == 1 else gap

    @staticmethod
    def _imp_(x: Any, value: Any) -> Any:
        return np.where(np.isnan(x), value, x)


class missing(sympy.Function):
    """1 where x is NaN or None, otherwise 0."""

    @classmethod
    def eval(cls, x: Any) -> Any:
        return sympy.Integer(x is sympy.nan) if x.is_Number or isinstance(x, Str) else None

    @staticmethod
    def _imp_(x: Any) -> Any:
        x = np.asarray(x, dtype=object)
        return np.where(np.equal(x, None) | (x != x), 1.0, 0.0)  # type: ignore[call-overload]


class equals(sympy.Function):
    """1 where x is the label, otherwise 0."""

    @classmethod
    def eval(cls, x: Any, label: Any) -> Any:
        if isinstance(x, Str):
            return sympy.Integer(x.name == label.name)
        return sympy.Integer(label_text(float(x)) == label.name) if x.is_Number else None

    def _eval_evalf(self, precision: int) -> None:
        return None

    @staticmethod
    def _imp_(x: Any, label: str) -> Any:
        test = np.vectorize(lambda cell: label_text(cell) == label, otypes=[float])
        return test(np.asarray(x, dtype=object))


def _number(value: float) -> Any:
    """From its text, since a Float made from a float prints only 15 digits."""
    if value == np.pi:
        return sympy.pi
    return (
        sympy.Integer(value)
        if value.is_integer() and abs(value) < 1e9
        else sympy.Float(repr(value))
    )


def _leaf(token: Number | Input) -> Any:
    match token:
        case Number(value):
            return _number(value)
        case Category(name, label):
            return equals(sympy.Symbol(name), Label(label))
        case Missing(name):
            return missing(sympy.Symbol(name))
        case Column(name, float(value)):
            return fill(sympy.Symbol(name), _number(value))
    return sympy.Symbol(token.name)


_FUNCTIONS = SimpleNamespace(**vars(sympy) | {"pdiv": pdiv})
MAX_EXACT_BITS = 1100  # a float's range, and a little more


def _apply(name: str, operands: list[Any]) -> Any:
    """SymPy works constants out exactly, which for 9^9^9 or (3*x)^999999999 would never end."""
    if name == "pow" and operands[1].is_Rational and abs(operands[1]) > MAX_EXACT_BITS:
        operands = [operands[0].evalf(17), operands[1]]
    result = OPERATORS[name].forms.sympy(_FUNCTIONS, *operands)
    factor, rest = result.as_coeff_Mul()
    if factor.is_Rational and max(abs(factor.p), factor.q).bit_length() > MAX_EXACT_BITS:
        return sympy.Float(float(factor.evalf())) * rest
    is_constant = all(operand.is_number for operand in operands)
    if is_constant and not np.isfinite(size := abs(complex(result))):
        return sympy.nan if np.isnan(size) else sympy.sign(result) * sympy.oo
    return result


def _converted(expression: Expression) -> Any:
    """A sum is made in one go: term by term, SymPy would sort it again for each."""
    terms = ((name, fold(term, _leaf, _apply)) for name, term in summands(expression))
    return sympy.Add(*(term if name == "add" else -term for name, term in terms))


def to_sympy(formula: Formula, with_domain: bool) -> Any:
    try:
        with distribute(False):  # k*(x - offset), multiplied out, would lose digits
            scores = [_converted(score) for score in formula.scores]
            if with_domain and formula.domain:
                holds = sympy.And(*(_converted(part) >= 0 for part in formula.domain))
                scores = [sympy.Piecewise((score, holds)) for score in scores]
    except RecursionError:
        raise ValueError("This formula nests too deeply for SymPy.") from None
    except TypeError as error:  # as when it compares a constant that is not real
        raise ValueError(f"SymPy cannot hold this formula: {error}.") from error
    return (
        dict(zip(formula.classes, scores, strict=True)) if formula.link == "softmax" else scores[0]
    )
