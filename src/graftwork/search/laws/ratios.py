"""Laws in which the target, or a power or the logarithm of it, is a ratio of two short sums.

z = P/Q means z = P - z*(Q - 1), which is linear. So millions of sums can be tried, and their whole
exponents leave them little room to mimic a law that they are not.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from graftwork.search.laws.building import applied, exponent, product
from graftwork.search.laws.law import Data, Law
from graftwork.search.laws.subsets import best_subsets
from graftwork.search.laws.vocabulary import DIALECTS, Vocabulary

LOGARITHM = 0
POWERS = 1, LOGARITHM, -1, 2, -2  # of the target
NEARLY_WHOLE = 0.12
SMALL = 0.2  # of the median target, below which noise would bend its square
STRAY = 0.02  # the share of the target that may have the wrong sign, as noise has it


def ratio_laws(
    envelope: Law, data: Data, codes: Mapping[str, int], is_over: Callable[[], bool]
) -> Iterator[Law]:
    """Roughly fitted. Columns with a whole exponent in the `envelope` may stand in front."""
    exponents = envelope.numbers[0, 1:]
    whole = np.where(np.abs(exponents - exponents.round()) < NEARLY_WHOLE, exponents.round(), 0.0)
    for in_front in [whole] * bool(whole.any() and not whole.all()) + [0 * whole]:
        agreement = (data.sample.y / data.values(product(in_front, data))) @ data.sample.roots
        front = product(in_front, data, sign=-1 if agreement < 0 else 1)
        problems = {
            power: problem
            for power in POWERS
            if (power != LOGARITHM or "exp" in codes) and (problem := _raised(front, power, data))
        }
        for dialect in DIALECTS:
            if is_over() or not codes.keys() >= set(dialect.functions):
                continue
            vocabulary = Vocabulary(data, in_front == 0, dialect)
            for power, problem in problems.items():
                for subsets in best_subsets(vocabulary.terms, *problem):
                    for subset in subsets[: dialect.offers]:
                        yield _law(front, power, *vocabulary.sides(subset), data)


def _raised(front: Law, power: int, data: Data) -> tuple[np.ndarray, np.ndarray] | None:
    """The target over the front, to this power, with roots of weights that keep its noise even."""
    values = data.values(front)
    ratio, roots = data.sample.y / values, data.sample.roots * np.abs(values)
    size = np.abs(ratio)
    if abs(power) != 1:
        if (roots * size)[ratio <= 0].sum() > STRAY * (roots @ size):
            return None
        roots = roots * (ratio > 0)
    size = np.maximum(size, SMALL * np.median(size)) if power > 1 else size
    z = np.log(ratio) if power == LOGARITHM else ratio**power
    roots = roots * size ** (1 - power) / (abs(power) or 1)
    is_usable = np.isfinite(z * roots)
    return np.where(is_usable, z, 0.0), np.where(is_usable, roots, 0.0)


def _law(front: Law, power: int, above: Law, below: Law, data: Data) -> Law:
    if power < 0:
        law = applied("div", below, above)
    else:
        law = applied("div", above, below) if len(below.ops) > 1 else above
    if power == LOGARITHM:
        law = applied("exp", law)
    elif abs(power) > 1:
        law = applied("pow", law, exponent(1 / abs(power), data))
    is_one = not front.numbers.any() and front.signs[0, 0] > 0
    return law if is_one else applied("mul", front, law)
