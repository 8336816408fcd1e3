"""Constants that are simple fractions or multiples of pi, written as such."""

import math
from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import NamedTuple

from graftwork.formula.algebra import chain
from graftwork.formula.evaluation import constant_value
from graftwork.formula.expression import (
    Apply,
    Expression,
    Input,
    Number,
    Operation,
    call,
    fold,
    number,
)

PRECISION = 1e-10  # relative; so fine that no constant is plain by chance
LARGEST_PART = 100  # of a fraction

_PI = number(math.pi)
_IRRATIONALS = {
    math.pi: _PI,
    math.pi**2: call("square", _PI),
    math.pi**3: call("pow", _PI, number(3)),
    math.sqrt(math.pi): call("sqrt", _PI),
    math.sqrt(2 * math.pi): call("sqrt", call("mul", number(2), _PI)),
    math.sqrt(2): call("sqrt", number(2)),
    math.sqrt(3): call("sqrt", number(3)),
}


class Quotient(NamedTuple):
    above: list[Expression]
    below: list[Expression]

    def written(self) -> Expression:
        top = chain("mul", self.above) if self.above else number(1)
        return call("div", top, chain("mul", self.below)) if self.below else top


def plain_form(value: float) -> Quotient | None:
    def factors(top: int, bottom: int) -> Quotient:
        return Quotient([number(top)] * (top != 1), [number(bottom)] * (bottom != 1))

    if fraction := _fraction(value):
        decimal = float(fraction)
        if 10**6 % fraction.denominator:
            return factors(*fraction.as_integer_ratio())
        return Quotient([number(decimal)] * (decimal != 1), [])
    for irrational, written in _IRRATIONALS.items():
        for side, rest in enumerate((value / irrational, value * irrational)):
            if fraction := _fraction(rest):
                form = factors(*fraction.as_integer_ratio())
                form[side].append(written)
                return form
    return None


def plain_values(values: Iterable[float]) -> dict[float, float]:
    """The exact value of each that has a plain form."""
    forms = {value: plain_form(value) for value in values}
    return {value: constant_value(form.written()) for value, form in forms.items() if form}


def _fraction(value: float) -> Fraction | None:
    if not 1 / LARGEST_PART <= abs(value) * (1 + PRECISION) <= 2 * LARGEST_PART:
        return None
    fraction = Fraction(value).limit_denominator(LARGEST_PART)
    is_close = abs(fraction - value) <= PRECISION * abs(value)
    return fraction if is_close and abs(fraction.numerator) <= LARGEST_PART else None


def with_plain_forms(expression: Expression, operators: Collection[str]) -> Expression:
    """0.0795...*q/r becomes q/(4*pi*r), as far as the operators allow."""
    allowed = {Apply(name) for name in ("mul", *operators)}

    def leaf(token: Number | Input) -> Quotient:
        form = plain_form(token.value) if isinstance(token, Number) else None
        is_allowed = form and all(t in allowed for t in form.written() if isinstance(t, Apply))
        return form if form and is_allowed else Quotient([(token,)], [])

    def apply(operator: str | Operation, operands: list[Quotient]) -> Quotient:
        a, b = operands[0], operands[-1]
        if operator == "mul":
            return Quotient(a.above + b.above, a.below + b.below)
        if operator == "div":
            return Quotient(a.above + b.below, a.below + b.above)
        return Quotient([call(operator, *map(Quotient.written, operands))], [])

    return fold(expression, leaf, apply, apply).written()
