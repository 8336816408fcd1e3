"""A law as an expression."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from graftwork.formula.algebra import Algebra, Expanding, Factoring, FactoringToOne, chain
from graftwork.formula.expression import (
    Column,
    Expression,
    Input,
    Number,
    Operation,
    Token,
    call,
    from_steps,
    number,
    size,
    substituted,
)
from graftwork.formula.plain import PRECISION, with_plain_forms
from graftwork.formula.simplify import simplify_exactly
from graftwork.search.laws.law import Law, tape_of


def _power(column: Expression, exponent: float, is_odd: bool, is_signed: bool) -> list[Expression]:
    if not is_signed or exponent % 2 == is_odd:
        return [call("pow", column, number(exponent))] * (exponent != 0)
    return [column] * is_odd + [call("pow", call("abs", column), number(exponent - is_odd))]


def expression_of(
    law: Law,
    columns: Sequence[Expression],
    are_signed: np.ndarray,
    operators: Mapping[str, Operation],
) -> Expression:
    slots = []
    for (level, *exponents), (sign, *odd) in zip(law.numbers.tolist(), law.signs, strict=True):
        parts = zip(columns, exponents, map(bool, odd), are_signed, strict=True)
        powers = [factor for part in parts for factor in _power(*part)]
        slots.append(chain("mul", [number(sign * np.exp(level) if sign else level), *powers]))
    return from_steps(tape_of(law.ops).steps().tolist(), slots, operators.values())


def _without_ones(form: Expression) -> Expression:
    """Rounding in the algebra leaves factors that are all but 1."""
    ones = (t for t in form if isinstance(t, Number) and abs(t.value - 1) < PRECISION)
    return simplify_exactly(substituted(form, dict.fromkeys(ones, number(1))))


def forms_of(
    law: Law,
    columns: Sequence[Expression],
    are_signed: np.ndarray,
    carrier: Expression | None,
    signed_inputs: Collection[Input],
    operators: Mapping[str, Operation],
) -> list[Expression]:
    """Ways to write the law times its carrier, with these operators alone. Shortest first."""
    stand_ins = [Column(str(index)) for index in range(len(columns))]
    meanings: dict[Token, Expression] = dict(zip(stand_ins, columns, strict=True))
    signed = [
        stand_in for stand_in, is_signed in zip(stand_ins, are_signed, strict=True) if is_signed
    ]

    def whole(expression: Expression) -> Expression:
        expression = substituted(expression, meanings)
        return call("mul", carrier, expression) if carrier else expression

    try:
        raw = expression_of(law, [(stand_in,) for stand_in in stand_ins], are_signed, operators)
        factored = whole(Factoring(operators, signed).simplified(raw))
        factoring, plain = Factoring(operators, signed_inputs), Algebra(operators)
        ways = factoring, plain, Expanding(operators), FactoringToOne(operators, signed_inputs)
        forms = [way.simplified(whole(raw)) for way in ways]
        if any(len(column) > 1 for column in columns) or carrier:
            forms += [plain.simplified(factored), factoring.simplified(factored), factored]
    except ArithmeticError:  # a double cannot hold some constant
        return []
    allowed = {*operators, "add", "sub", "neg"}
    forms = list(dict.fromkeys(map(_without_ones, forms)))
    forms = [f for f in forms if all(t.operator in allowed for t in f if isinstance(t, Operation))]
    return sorted(forms, key=lambda form: size(with_plain_forms(form, operators)))
