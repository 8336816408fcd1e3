"""Algebraic simplification: like terms and powers are merged, and scales are pulled outwards.

Values change by rounding only, wherever the original was defined.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from graftwork.formula.evaluation import constant_value
from graftwork.formula.expression import (
    Apply,
    Custom,
    Expression,
    Input,
    Number,
    call,
    fold,
    number,
)

Product = tuple[tuple[Expression, float], ...]  # factors and their exponents


@dataclass
class Linear:
    """constant + sum of coefficient * product"""

    constant: float = 0.0
    terms: dict[Product, float] = field(default_factory=dict)

    @staticmethod
    def of(factor: Expression, coefficient: float = 1.0, constant: float = 0.0) -> "Linear":
        return Linear(constant, {((factor, 1.0),): coefficient})

    @property
    def lead(self) -> float:
        return next(iter(self.terms.values()))

    def add(self, other: "Linear", times: float = 1.0) -> "Linear":
        """In place, so that a long sum takes linear time."""
        self.constant += times * other.constant
        for product, coefficient in other.terms.items():
            self.terms[product] = self.terms.get(product, 0.0) + times * coefficient
            if not self.terms[product]:
                del self.terms[product]
        return self

    def over(self, divisor: float) -> "Linear":
        if not math.isfinite(divisor):
            raise OverflowError
        terms = {product: value / divisor for product, value in self.terms.items()}
        return Linear(self.constant / divisor, terms)


def chain(operator: str, operands: Iterable[Expression]) -> Expression:
    first, *rest = operands
    return (*first, *(token for operand in rest for token in (*operand, Apply(operator))))


def signed_sum(terms: Iterable[tuple[bool, Expression]]) -> Expression:
    """Terms, each with whether it is subtracted. One that is not comes first, if there is one."""
    terms = list(terms)
    negative, first = terms.pop(next((i for i, term in enumerate(terms) if not term[0]), 0))
    if negative and isinstance(first[0], Number) and is_product(first):
        first = (Number(-first[0].value), *first[1:])
    elif negative:
        first = call("neg", first)
    return (
        *first,
        *(t for minus, term in terms for t in (*term, Apply("sub" if minus else "add"))),
    )


def is_product(expression: Expression) -> bool:
    """Whether the first leaf multiplies the whole."""

    def reaches_first(operator: str, operands: list[bool]) -> bool:
        return operands[0] and operator in ("mul", "div")

    return fold(expression, lambda _: True, reaches_first, lambda *_: False)


def _order(factor: tuple[Expression, float]) -> tuple[int, str]:
    return len(factor[0]), str([token for token in factor[0] if not isinstance(token, Number)])


class Algebra:
    """Writes powers with `operators` only, where products can stand in."""

    def __init__(self, operators: Collection[str]) -> None:
        self.operators = operators

    def linear(self, expression: Expression) -> Linear:
        """The expression as a sum."""

        def leaf(token: Number | Input) -> Linear:
            return Linear(token.value) if isinstance(token, Number) else Linear.of((token,))

        def custom(own: Custom, operands: list[Linear]) -> Linear:
            return Linear.of(call(own, *map(self.write, operands)))

        return fold(expression, leaf, self._apply, custom)

    def simplified(self, expression: Expression) -> Expression:
        return self._sum(self.linear(expression))

    def signed_terms(self, linear: Linear) -> list[tuple[bool, Expression]]:
        return [(value < 0, self._term(abs(value), p)) for p, value in linear.terms.items()]

    def write(self, linear: Linear) -> Expression:
        if not linear.terms:
            return number(linear.constant)
        if linear.constant and abs(linear.lead) != 1:  # k*(x - c) shows where a function bends
            return call("mul", number(linear.lead), self.write(linear.over(linear.lead)))
        return self._sum(linear)

    def _sum(self, linear: Linear) -> Expression:
        constant = [(linear.constant < 0, number(abs(linear.constant)))] if linear.constant else []
        return signed_sum(self.signed_terms(linear) + constant or [(False, number(0))])

    def _term(self, coefficient: float, product: Product) -> Expression:
        divides = "div" in self.operators
        above = [self._power(f, power) for f, power in product if power > 0 or not divides]
        below = [self._power(f, -power) for f, power in product if power < 0 and divides]
        if coefficient != 1 or not above:
            above.insert(0, number(coefficient))
        top = chain("mul", above)
        return call("div", top, chain("mul", below)) if below else top

    def _power(self, base: Expression, power: float) -> Expression:
        if power == 1:
            return base
        for name, special in (("square", 2), ("sqrt", 0.5)):
            if power == special and name in self.operators:
                return call(name, base)
        if "pow" in self.operators or power < 1:
            return call("pow", base, number(round(power, 13)))
        return call("mul", base, self._power(base, power - 1))

    def _product(self, linear: Linear) -> tuple[float, Product]:
        if not linear.terms:
            return linear.constant, ()
        if len(linear.terms) == 1 and not linear.constant:
            return linear.lead, next(iter(linear.terms))
        common, rest = self._common(linear)
        return (scale := self._scale(rest)), (*common, (self.write(rest.over(scale)), 1.0))

    def _scale(self, linear: Linear) -> float:
        """What is taken out of a sum that is a factor."""
        return linear.lead

    def _common(self, linear: Linear) -> tuple[Product, Linear]:
        """Factors to take out of a sum, and what is left. Here, none."""
        return (), linear

    def _magnitudes(self, linear: Linear) -> tuple[Product, Linear]:
        """The same for a sum under a root, which only factors of one sign may leave."""
        return (), linear

    def _multiply(self, a: Linear, b: Linear, power: float) -> Linear:
        """a * b^power, for a whole power."""
        if not b.terms:
            return Linear().add(a, b.constant**power)
        if not a.terms and power == 1:
            return Linear().add(b, a.constant)
        (a_scale, a_factors), (b_scale, b_factors) = self._product(a), self._product(b)
        powers = dict(a_factors)
        for factor, own in b_factors:
            powers[factor] = round(powers.get(factor, 0.0) + own * power, 13)
        product = tuple(sorted((item for item in powers.items() if item[1]), key=_order))
        scale = a_scale * b_scale**power
        return Linear(0.0, {product: scale}) if product and scale else Linear(scale)

    def _apply(self, name: str, operands: list[Linear]) -> Linear:
        a, b = operands[0], operands[-1]
        if name in ("add", "sub"):
            return a.add(b, 1.0 if name == "add" else -1.0)
        if name in ("mul", "div"):
            return self._multiply(a, b, 1.0 if name == "mul" else -1.0)
        if name == "neg":
            return a.over(-1.0)
        if not a.terms and not b.terms:
            return Linear(constant_value(call(name, *map(self.write, operands))))
        if name in ("min", "max"):
            a, b = (a, b) if a.terms else (b, a)
            scale, shift = abs(a.lead), Linear(a.constant)
            pair = (self.write(side.add(shift, -1.0).over(scale)) for side in (a, b))
            return Linear.of(call(name, *pair), scale, shift.constant)
        power = {"square": 2.0, "sqrt": 0.5}.get(name)
        if name == "pow" and not b.terms:
            power = b.constant
        if power is not None and power.is_integer():
            return self._multiply(Linear(1.0), a, power)
        if name == "pow" and not a.terms and a.constant > 0 and "exp" in self.operators:
            return self._apply("exp", [Linear().add(b, math.log(a.constant))])
        if power is not None or name in ("log", "abs"):
            common, a = self._magnitudes(a) if power is not None else ((), a)
            scale = abs(a.lead)
            inner = self.write(a.over(a.lead if name == "abs" else scale))
            if power is not None:
                factors = *((factor, own * power) for factor, own in common), (inner, power)
                return Linear(0.0, {factors: scale**power})
            if name == "log":
                return Linear.of(call(name, inner), 1.0, math.log(scale))
            return Linear.of(call(name, inner), scale)
        if name == "exp" and abs(a.constant) < 30:  # a larger factor would hide the term's size
            return Linear.of(call(name, self.write(Linear(0.0, a.terms))), math.exp(a.constant))
        return Linear.of(call(name, *map(self.write, operands)))


class Expanding(Algebra):
    """Multiplies out."""

    def _multiply(self, a: Linear, b: Linear, power: float) -> Linear:
        def parts(linear: Linear) -> list[Linear]:
            terms = [Linear(0.0, {product: value}) for product, value in linear.terms.items()]
            return [*terms, Linear(linear.constant)]

        whole = Linear()
        for left in parts(a):
            for right in parts(b) if power == 1 else [b]:
                whole.add(super()._multiply(left, right, power))
        return whole


class Factoring(Algebra):
    """Clears the fractions from each sum and takes common columns out."""

    def __init__(self, operators: Collection[str], signed: Collection[Input]) -> None:
        """`signed` are the columns that can be negative."""
        super().__init__(operators)
        self.signed = {(leaf,) for leaf in signed}

    def signed_terms(self, linear: Linear) -> list[tuple[bool, Expression]]:
        common, rest = self._common(Linear(0.0, linear.terms))
        if common and len(linear.terms) > 1:
            linear = self._multiply(Linear(0.0, {common: 1.0}), rest, 1.0)
        turned = Linear()
        for product, value in linear.terms.items():
            turned.add(Linear(0.0, dict([self._turned(product, value)])))
        return super().signed_terms(turned)

    def _apply(self, name: str, operands: list[Linear]) -> Linear:
        """exp(b*log(a)) is a^b, and log(a^2/b^2) is 2*log(a/b)."""
        if name in ("exp", "log") and len(operands[0].terms) == 1 and not operands[0].constant:
            ((product, value),) = operands[0].terms.items()
            for at, (factor, power) in enumerate(product if name == "exp" else ()):
                if power == 1 and factor[-1] == Apply("log"):
                    rest = product[:at] + product[at + 1 :]
                    exponent = Linear(0.0, {rest: value}) if rest else Linear(value)
                    return super()._apply("pow", [self.linear(factor[:-1]), exponent])
            shared = max(power for _, power in product)
            is_shared = all(
                len(f) == 1 and f not in self.signed and abs(p) == abs(shared) for f, p in product
            )
            if name == "log" and is_shared and value > 0:
                root = Linear(0.0, {tuple((f, power / shared) for f, power in product): 1.0})
                return Linear(math.log(value)).add(super()._apply(name, [root]), shared)
        return super()._apply(name, operands)

    def _turned(self, product: Product, value: float) -> tuple[Product, float]:
        """Puts a minus sign into a difference, where it costs nothing."""
        for at, (factor, power) in enumerate(product):
            if value < 0 and power % 2 == 1 and factor[-1] == Apply("sub"):
                opposite = self.write(Algebra(self.operators).linear(factor).over(-1.0))
                return (*product[:at], (opposite, power), *product[at + 1 :]), -value
        return product, value

    def _term(self, coefficient: float, product: Product) -> Expression:
        """Columns under the same root share it."""
        for root in dict.fromkeys(abs(power) for _, power in product if power % 1):
            rooted = [
                (f, power / root) for f, power in product if len(f) == 1 and abs(power) == root
            ]
            if len(rooted) > 1 and max(power for _, power in rooted) > 0:
                others = (item for item in product if item[0] not in dict(rooted))
                product = (*others, (super()._term(1.0, tuple(rooted)), root))
        return super()._term(coefficient, product)

    def _magnitudes(self, linear: Linear) -> tuple[Product, Linear]:
        common, rest = self._common(linear)
        signed = [power for factor, power in common if factor in self.signed]
        if signed and ("abs" not in self.operators or any(power % 2 for power in signed)):
            return (), linear
        return tuple((call("abs", f) if f in self.signed else f, p) for f, p in common), rest

    def _common(self, linear: Linear) -> tuple[Product, Linear]:
        parts = [(dict(product), value) for product, value in linear.terms.items()]
        parts += [({}, linear.constant)] if linear.constant else []
        columns = dict.fromkeys(f for powers, _ in parts for f in powers if len(f) == 1)
        least: dict[Expression, float] = {
            f: min(powers.get(f, 0.0) for powers, _ in parts) for f in columns
        }
        rest = Linear()
        for powers, value in parts:
            left = {f: powers.get(f, 0.0) - least.get(f, 0.0) for f in powers | least}
            product = tuple(sorted((item for item in left.items() if item[1]), key=_order))
            rest.add(Linear(0.0, {product: value}) if product else Linear(value))
        return (
            (tuple(item for item in least.items() if item[1]), rest) if rest.terms else ((), linear)
        )


class FactoringToOne(Factoring):
    """Scales each sum so that its constant is 1, as in 1 + 30*exp(-t)."""

    def write(self, linear: Linear) -> Expression:
        return self._sum(linear) if abs(linear.constant) == 1 else super().write(linear)

    def _scale(self, linear: Linear) -> float:
        return linear.constant or linear.lead
