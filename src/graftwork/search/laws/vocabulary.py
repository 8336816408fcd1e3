"""The terms of a ratio of sums: a plain product, times a function of one column or alone."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial, reduce
from itertools import combinations_with_replacement, islice
from typing import NamedTuple

import numpy as np

from graftwork.search.laws.building import applied, product
from graftwork.search.laws.guesses import Products
from graftwork.search.laws.law import Data, Law
from graftwork.search.laws.snapping import FREE_COST, written_length
from graftwork.search.laws.subsets import Subset, Terms

PRODUCTS = 700
WITH_FUNCTIONS = 1500  # terms
RATES = np.geomspace(0.4, 28, 18)  # of an exponential, over its column's range


class Dialect(NamedTuple):
    """Each is searched alone: among all terms at once, mimics would crowd the right ones out."""

    functions: tuple[str, ...]
    divides: bool  # whether exponents may be negative
    degree: int  # the most that their sizes add up to
    offers: int  # subsets of each size; one whose constants are only on a grid may rank low


DIALECTS = (
    Dialect((), divides=False, degree=4, offers=2),
    Dialect((), divides=True, degree=4, offers=2),
    Dialect(("exp",), divides=False, degree=1, offers=6),
    Dialect(("log",), divides=True, degree=2, offers=2),
    Dialect(("sin", "cos"), divides=False, degree=2, offers=2),
)


def _exponents(n_columns: int, dialect: Dialect) -> Iterator[np.ndarray]:
    """The plainest come first."""
    steps = np.vstack([np.eye(n_columns), *[-np.eye(n_columns)] * dialect.divides])
    for degree in range(dialect.degree + 1):
        for chosen in combinations_with_replacement(range(len(steps)), degree):
            if not any(step + n_columns in chosen for step in chosen):
                yield steps[list(chosen)].sum(axis=0)


def _functions(name: str, place: np.ndarray, data: Data) -> Iterator[list[Law]]:
    """Of the column at this place. Those in one list differ only in a constant."""
    column, values = product(place, data), place @ data.columns
    if name == "log":
        one = product(0 * place, data)
        shifted = (applied("add", one, side) for side in (column, product(place, data, sign=-1)))
        inners = (inner for inner in (column, *shifted) if data.values(inner).min() > 1e-30)
        yield from ([applied(name, inner)] for inner in inners)
    elif name != "exp":
        yield [applied(name, column)]
    elif RATES[-1] * np.abs(values).max() < 600 * np.ptp(values):  # or it would overflow
        for rates in np.outer([1, -1], RATES / np.ptp(values)):
            yield [applied(name, product(place, data, rate)) for rate in rates]


class Vocabulary:
    def __init__(self, data: Data, is_used: np.ndarray, dialect: Dialect) -> None:
        self.data, places = data, np.eye(len(is_used))[is_used]
        exponents = np.array(list(islice(_exponents(len(places), dialect), PRODUCTS))) @ places
        numbers, signs = Products.of(exponents, data)
        numbers[:, 0] = 0.0
        products, plain = data.products(numbers, signs), np.arange(len(exponents))
        families = [
            f for name in dialect.functions for at in places for f in _functions(name, at, data)
        ]
        few = plain[: max(1, WITH_FUNCTIONS // max(1, sum(map(len, families))))]
        # Blocks of products, each times a function. The last one is for the denominator.
        blocks: list[tuple[np.ndarray, Law | None, int]] = [(plain, None, -1)]
        blocks += [(few, one, kind) for kind, family in enumerate(families) for one in family]
        blocks += [(plain[1:], None, -2)]
        self._parts = [(exponents[at], function) for own, function, _ in blocks for at in own]
        costs = FREE_COST + 2 * np.abs(exponents).sum(axis=1)
        self.terms = Terms(
            np.vstack([products[own] * (data.values(f) if f else 1) for own, f, _ in blocks]),
            np.concatenate([costs[own] + (written_length(f) if f else 0) for own, f, _ in blocks]),
            np.concatenate([own + kind * len(plain) for own, _, kind in blocks]),
            len(self._parts) - len(plain[1:]),
        )

    def sides(self, subset: Subset) -> tuple[Law, Law]:
        """The numerator and the denominator. Terms with the same function share its constant."""
        above: dict[Law | None, list[Law]] = defaultdict(list)
        below, add = [product(self._parts[0][0], self.data)], partial(applied, "add")
        for term, weight in zip(*subset, strict=True):
            exponents, function = self._parts[term]
            side = above[function] if term < self.terms.n_above else below
            side.append(product(exponents, self.data, weight))
        sums = ((reduce(add, laws), function) for function, laws in above.items())
        parts = (applied("mul", law, function) if function else law for law, function in sums)
        return reduce(add, parts), reduce(add, below)
