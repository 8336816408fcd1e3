"""Growing the most promising few laws, a generation at a time."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

import numpy as np

from graftwork.search.laws.growth import Extender
from graftwork.search.laws.guesses import Group, groups_in
from graftwork.search.laws.law import Data, Law
from graftwork.search.laws.ratios import ratio_laws
from graftwork.search.laws.roots import exponential_laws, first_laws
from graftwork.search.laws.snapping import (
    description_length,
    shape_length,
    simplest,
    snapped,
    snapped_length,
)

SEARCH_ROWS, RATIO_ROWS = 192, 128  # that new laws are first fitted to
WIDTH = 2  # laws that are extended, and one more for each level of effort
FINALISTS = 14
SNAPPED = 5  # in each generation
DEPTH = 3
MAX_EXPONENT = 25
FAMILIES = ("sin", "cos"), ("exp",), ("log",), ("tanh", "asin")


def _promise(law: Law, n_rows: int) -> float:
    """Like the description length, before it is known which numbers will snap."""
    written = 1.5 * law.free.sum() + shape_length(law) / 2 + np.abs(law.numbers[:, 1:]).sum() / 2
    return round(n_rows * math.log(law.error) + written, 4)  # equal laws must tie


def _is_plausible(law: Law) -> bool:
    """Huge exponents that nearly cancel can mimic any function, and explain nothing."""
    return law.error < np.inf and np.abs(law.numbers[law.are_exponents]).max() <= MAX_EXPONENT


def _varied(laws: Iterable[Law], n_rows: int) -> list[Law]:
    """By promise, but every other place goes to the best of a new shape, and repeats go."""
    distinct = {_promise(law, n_rows): law for law in filter(_is_plausible, laws)}
    ranked = [distinct[promise] for promise in sorted(distinct)]
    shapes: Counter[Hashable] = Counter()
    keys, new_shapes = [], 0
    for place, law in enumerate(ranked):
        shape = law.ops, law.numbers[~law.is_product, 0].round(1).tobytes()
        new_shapes += not shapes[shape]
        keys.append(place + 1 if shapes[shape] else new_shapes - 1)
        shapes[shape] += 1
    return [ranked[place] for place in np.argsort(keys, kind="stable")]


class Beam:
    def __init__(
        self, data: Data, effort: int, rng: np.random.Generator, is_over: Callable[[], bool]
    ) -> None:
        self.data, self.effort, self.rng, self.is_over = data, effort, rng, is_over
        self.roots = self.parents = first_laws(data)
        self.groups: list[Group] = []  # that the best laws have inside them
        self._extended: set[int] = set()

    def fitted(self, laws: Iterable[Law], rows: Data, iterations: int) -> list[Law]:
        fitted = (rows.fitted(law, iterations) for law in laws if not self.is_over())
        return _varied(fitted, rows.count)

    def children(self, codes: Mapping[str, int]) -> tuple[list[Law], list[Law]]:
        """The best, fitted with their new exponents as guessed, and with all set free."""
        few, count = self.data.some(SEARCH_ROWS, self.rng), FINALISTS * self.effort
        extender = Extender(few, codes, self.rng)
        parents = (law for law in self.parents if not self.is_over())
        laws = [new for law in parents for new in extender.extensions(law, self.groups)]
        laws = self.fitted(_varied(laws, few.count)[: 3 * count], few, 15)
        guessed = self.fitted(laws[: 2 * count], self.data, 15)
        return guessed, self.fitted((law.released() for law in guessed[:count]), self.data, 30)

    def plainest(self, laws: list[Law], shortest: float) -> list[Law]:
        """Those that may get a shorter description than `shortest`, snapped and pruned."""
        hopes = {snapped_length(law, self.data): law for law in laws}
        hopeful = [hope for hope in sorted(hopes)[: SNAPPED * self.effort] if hope < shortest + 10]
        plain = (simplest(hopes[hope], self.data) for hope in hopeful if not self.is_over())
        return sorted(filter(_is_plausible, plain), key=self.length)

    def length(self, law: Law) -> float:
        return description_length(law, self.data.count)

    def choose_parents(self, plain: list[Law], free: list[Law]) -> None:
        offers = [*self.fitted((law.released() for law in plain[:1]), self.data, 10), *free]
        if self.effort > 1:  # the best fit is often a mimic, and the law lies past a worse one
            offers[2:] = [offers[2 + at] for at in self.rng.permutation(len(offers[2:]))]
        self.parents = []
        for law in offers:
            mark = round(_promise(law, self.data.count))
            if len(self.parents) < WIDTH + self.effort and mark not in self._extended:
                self._extended.add(mark)
                self.parents.append(law)
        groups = groups_in([*plain[:2], *free[:3]])[:3]
        if not set(groups) <= set(self.groups):  # a first law may do better with these
            self.parents += self.roots
        self.groups = groups


def best_ratios(
    data: Data,
    codes: Mapping[str, int],
    effort: int,
    rng: np.random.Generator,
    is_over: Callable[[], bool],
) -> Iterator[list[Law]]:
    """As `best_laws`, with one generation."""
    beam, few = Beam(data, effort, rng, is_over), data.some(RATIO_ROWS, rng)
    if _is_plausible(envelope := beam.roots[0]):
        laws = beam.fitted(ratio_laws(envelope, few, codes, is_over), few, 20)
        yield beam.plainest(beam.fitted(laws[: FINALISTS * effort], data, 30), np.inf)


def best_laws(
    data: Data,
    codes: Mapping[str, int],
    effort: int,
    rng: np.random.Generator,
    is_over: Callable[[], bool],
) -> Iterator[list[Law]]:
    """Yield each generation's most believable laws, best first."""
    beam = Beam(data, effort, rng, is_over)
    if effort > 1 and "exp" in codes and rng.random() < 0.25:
        beam.roots = beam.parents = exponential_laws(beam.roots[0], data) or beam.roots
    if effort > 1:  # a function that can mimic much would lead every restart the same way
        dropped = {name for names in FAMILIES if rng.random() < 0.55 for name in names}
        codes = {name: code for name, code in codes.items() if name not in dropped}
    plain = [snapped(law, data) for law in beam.roots[:1] if _is_plausible(law)]
    yield plain
    shortest, patience = min(map(beam.length, plain), default=np.inf), effort
    for _ in range(DEPTH + 2 * (effort - 1)):
        guessed, free = beam.children(codes)
        yield (plain := beam.plainest([*free[: SNAPPED * effort], *guessed], shortest))
        if plain and beam.length(plain[0]) < shortest:
            shortest = beam.length(plain[0])
        elif not (patience := patience - 1):
            return
        beam.choose_parents(plain, free)
