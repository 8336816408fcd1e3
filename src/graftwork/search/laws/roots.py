"""The laws that a search starts from."""

from itertools import product

import numpy as np

from graftwork.core.operators import CODES
from graftwork.core.store import VARIABLE
from graftwork.search.laws.law import MUL, Data, Law

WHOLE = 0.03  # how near an exponent must be to count as whole


def first_laws(data: Data) -> list[Law]:
    """One power product: as fitted, and as the envelope of a target that changes sign."""
    logs, column_signs, pivots, y, roots = data.sample
    size = np.abs(y) * roots
    weights = np.minimum(size / np.median(size[size > 0]), 1.0)  # small values are mostly noise
    centred, target = logs - pivots[:, None], np.log(np.maximum(np.abs(y), 1e-300))
    numbers = np.linalg.lstsq((centred * weights).T, target * weights)[0]
    numbers[0] -= numbers @ pivots

    def agreement(odd: np.ndarray) -> float:
        return float(column_signs[odd].prod(axis=0) @ (y * roots))

    odd = max(
        data.is_signed & False,
        data.is_signed & (numbers.round() % 2 == 1),
        key=lambda odd: abs(agreement(odd)),
    )
    for flip in np.diag(data.is_signed)[data.is_signed]:
        odd = max(odd, odd ^ flip, key=lambda odd: abs(agreement(odd)))
    signs = np.r_[1.0 if agreement(odd) >= 0 else -1.0, odd[1:]]
    envelope = Law((VARIABLE,), numbers[None], signs[None], np.ones((1, len(signs)), bool))
    changes_sign = abs(agreement(odd)) < 0.9 * float(size.sum())
    return [data.fitted(envelope, 30), *[data.fitted(envelope, 0)] * changes_sign]


def exponential_laws(power: Law, data: Data) -> list[Law]:
    """The columns with whole exponents stay in front, and the others move into exp(product).

    A power in front would mimic what belongs in the exponent, so their exponents there stay 0.
    """
    exponents, pivots = power.numbers[0], data.sample.pivots
    is_whole = (np.abs(exponents - exponents.round()) < WHOLE) | (pivots == 0)
    if is_whole.all() or data.is_signed[~is_whole].any():
        return []
    moved = np.where(is_whole, 0.0, exponents)
    front = np.r_[exponents[0] + moved @ pivots, np.where(is_whole, exponents.round(), 0.0)[1:]]
    free = np.array([np.arange(len(front)) == 0, (np.arange(len(front)) == 0) | ~is_whole])
    laws = []
    for sign, size in product((1.0, -1.0), (0.5, 2.0, 10.0)):  # of the product, in the middle
        inner = moved / (sign * size)
        inner[0] = np.log(size) - inner @ pivots
        numbers = np.array([front - sign * size * free[0], inner])
        signs = np.array([power.signs[0], sign * free[0]])
        laws.append(
            data.fitted(Law((VARIABLE, VARIABLE, CODES["exp"], MUL), numbers, signs, free), 30)
        )
    best = min(laws, key=lambda law: round(np.log(law.error), 6))
    return [best] if best.error < 0.8 * power.error else []
