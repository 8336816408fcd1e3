"""Growing the most promising few laws, a generation at a time."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial

import numpy as np

from graftwork.search.laws.growth import Grower, first_laws
from graftwork.search.laws.guesses import Group, groups_in
from graftwork.search.laws.law import Data, Law
from graftwork.search.laws.snapping import (
    description_length,
    shape_length,
    simplest,
    snapped,
    snapped_length,
)

SEARCH_ROWS = 192  # that new laws are first fitted to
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


def best_laws(
    data: Data,
    codes: Mapping[str, int],
    effort: int,
    rng: np.random.Generator,
    is_over: Callable[[], bool],
) -> Iterator[list[Law]]:
    """Yield each generation's most believable laws, best first."""

    def fit_all(laws: Iterable[Law], rows: Data, iterations: int) -> list[Law]:
        return _varied((rows.fitted(law, iterations) for law in laws if not is_over()), rows.count)

    if effort > 1:  # a function that can mimic much would lead every restart the same way
        dropped = {name for names in FAMILIES if rng.random() < 0.55 for name in names}
        codes = {name: code for name, code in codes.items() if name not in dropped}
    length = partial(description_length, n_rows=data.count)
    roots = beam = first_laws(data)
    plain = [snapped(roots[0], data)] if _is_plausible(roots[0]) else []
    yield plain
    known: list[Group] = []
    shortest, extended = min(map(length, plain), default=np.inf), set[float]()
    patience = effort
    for _ in range(DEPTH + 2 * (effort - 1)):
        few = data.take(rng.permutation(data.count)[:SEARCH_ROWS])
        grower = Grower(few, codes, rng)
        laws = [new for law in beam if not is_over() for new in grower.extensions(law, known)]
        laws = fit_all(_varied(laws, few.count)[: 3 * FINALISTS * effort], few, 15)
        tight = fit_all(laws[: 2 * FINALISTS * effort], data, 15)
        loose = fit_all((law.released() for law in tight[: FINALISTS * effort]), data, 30)
        hopes = {snapped_length(law, data): law for law in [*loose[: SNAPPED * effort], *tight]}
        hopeful = [
            hopes[hope] for hope in sorted(hopes)[: SNAPPED * effort] if hope < shortest + 10
        ]
        plain = sorted((simplest(law, data) for law in hopeful if not is_over()), key=length)
        plain = list(filter(_is_plausible, plain))
        yield plain
        if plain and length(plain[0]) < shortest:
            shortest = length(plain[0])
        elif not (patience := patience - 1):
            return
        beam = []
        parents = [*fit_all((law.released() for law in plain[:1]), data, 10), *loose]
        if (
            effort > 1
        ):  # the best fit is often a mimic, and the way to the law leads past a worse one
            parents[2:] = [parents[2:][at] for at in rng.permutation(len(parents[2:]))]
        for law in parents:
            if len(beam) < WIDTH + effort and round(_promise(law, data.count)) not in extended:
                extended.add(round(_promise(law, data.count)))
                beam.append(law)
        groups = groups_in([*plain[:2], *loose[:3]])[:3]
        beam += roots * (not set(groups) <= set(known))
        known = groups
