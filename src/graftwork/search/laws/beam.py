"""Growing the most promising few laws, a generation at a time."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator

import numpy as np

from graftwork.search.laws.growth import FUNCTIONS, Guesses, extensions, first_laws
from graftwork.search.laws.law import Law, Sample
from graftwork.search.laws.snapping import description_length, simplest, snapped

SEARCH_ROWS = 320
WIDTH = 3  # laws that are extended
GUESSES = 6  # tried on each
FINALISTS = 16
SNAPPED = 6  # in each generation
DEPTH = 3
MAX_EXPONENT = 15


def _promise(law: Law, sample: Sample) -> float:
    """Like the description length, before it is known which numbers will snap."""
    written = 1.5 * law.free.sum() + len(law.skeleton.steps)
    return round(len(sample.y) * math.log(law.error) + written, 5)  # equal laws must tie


def _is_plausible(law: Law) -> bool:
    """Huge exponents that nearly cancel can mimic any function, and explain nothing."""
    leaves, powers = law.split(np.abs(law.numbers))
    return law.error < np.inf and max(leaves[:, 1:].max(), powers.max(initial=0)) <= MAX_EXPONENT


def _by_promise(laws: Iterable[Law], sample: Sample) -> list[Law]:
    return sorted(filter(_is_plausible, laws), key=lambda law: _promise(law, sample))


def _varied(laws: list[Law]) -> list[Law]:
    """Every other place goes to the best of a new shape, since the best few are often one law."""
    shapes: Counter[Hashable] = Counter()
    keys, new_shapes = [], 0
    for place, law in enumerate(laws):
        shape = law.skeleton.steps, law.split(law.numbers)[1].round(1).tobytes()
        new_shapes += not shapes[shape]
        keys.append(place + 1 if shapes[shape] else new_shapes - 1)
        shapes[shape] += 1
    return [laws[place] for place in np.argsort(keys, kind="stable")]


def best_laws(
    sample: Sample,
    operators: Collection[str],
    effort: int,
    rng: np.random.Generator,
    is_over: Callable[[], bool],
) -> Iterator[Law]:
    """Yield the most believable law so far, after each generation."""

    def fit_all(laws: list[Law], rows: Sample, iterations: int) -> list[Law]:
        return _by_promise((law.fitted(rows, iterations) for law in laws if not is_over()), rows)

    n_rows, rows = len(sample.y), rng.permutation(len(sample.y))[:SEARCH_ROWS]
    few = Sample(sample.logs[:, rows], sample.y[rows], sample.roots[rows])
    beam = [law.measured(few) for law in first_laws(sample)]
    best = snapped(beam[0].fitted(sample, 10), sample)
    yield best
    for depth in range(DEPTH + (effort > 1)):
        functions = [None, None, *(name for name in FUNCTIONS if name in operators)]
        guesses = [Guesses(function, few, rng) for function in functions]
        count = GUESSES if depth else 2 * len(guesses)
        laws = [new for law in beam for new in extensions(law, few, guesses, count)]
        laws = fit_all(_varied(fit_all(laws, few, 6))[: 3 * FINALISTS * effort], few, 20)
        laws = _varied(laws)[: FINALISTS * effort]
        loose = fit_all([law.released() for law in laws], few, 50)
        for law in fit_all(_by_promise(laws + loose, few)[: SNAPPED * effort], sample, 30):
            if not is_over() and _promise(law, sample) < description_length(best, n_rows):
                best = min(
                    best, simplest(law, sample), key=lambda one: description_length(one, n_rows)
                )
        yield best
        beam = _varied(loose)[: WIDTH * effort]
