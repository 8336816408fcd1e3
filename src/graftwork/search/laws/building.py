"""Putting a law together from its parts."""

import numpy as np

from graftwork.core.operators import CODES
from graftwork.core.store import VARIABLE
from graftwork.search.laws.guesses import Products
from graftwork.search.laws.law import Data, Law


def product(
    exponents: np.ndarray, data: Data, coefficient: float | None = None, sign: int = 1
) -> Law:
    """Times a coefficient that is free to be fitted or, without one, times a sign."""
    numbers, signs = Products.of(exponents[None], data)
    free = np.zeros(numbers.shape, bool)
    numbers[0, 0], free[0, 0] = np.log(abs(coefficient or 1.0)), coefficient is not None
    signs[0, 0] = np.sign(coefficient or sign)
    return Law((VARIABLE,), numbers, signs, free)


def exponent(value: float, data: Data) -> Law:
    law = product(np.zeros(len(data.columns)), data)
    law.numbers[0, 0], law.signs[0, 0] = value, 0.0
    return law


def applied(operator: str, *operands: Law) -> Law:
    ops = (*(op for law in operands for op in law.ops), CODES[operator])
    fields = zip(*((law.numbers, law.signs, law.free) for law in operands), strict=True)
    numbers, signs, free = map(np.vstack, fields)
    return Law(ops, numbers, signs, free)
