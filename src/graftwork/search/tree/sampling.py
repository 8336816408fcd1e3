"""Which rows score each generation. A schedule returns the scores that parents are selected on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graftwork.search.tree.generation import Generation, lowest
from graftwork.search.tree.parts import Count, Fraction, Part, Share

Sampling = Callable[[Generation, np.random.Generator], np.ndarray]


def all_rows(generation: Generation, rng: np.random.Generator) -> np.ndarray:
    return generation.errors_on_all_rows()


def one_random_row(generation: Generation, rng: np.random.Generator) -> np.ndarray:
    return generation.errors_on(rng.integers(generation.n_rows, size=1))


def random_fitness(generation: Generation, rng: np.random.Generator) -> np.ndarray:
    return rng.random(len(generation.roots))


@dataclass(frozen=True)
class DistanceFromSize:
    target: int

    def __call__(self, generation: Generation, rng: np.random.Generator) -> np.ndarray:
        return np.abs(generation.sizes - float(self.target))


@dataclass(frozen=True)
class Interleaved:
    """`n_full` generations on all rows, then `n_cheap` cheap ones. The last uses all rows."""

    cheap: Sampling
    n_full: int = 1
    n_cheap: int = 1

    def __call__(self, generation: Generation, rng: np.random.Generator) -> np.ndarray:
        full = generation.index % (self.n_full + self.n_cheap) < self.n_full or generation.is_last
        return (all_rows if full else self.cheap)(generation, rng)


class InterleavedSingle(Part, frozen=True, tag="interleaved-single"):
    """After each generation on all rows come `count` generations on one row."""

    count: Count = 3

    def __call__(self, generation: Generation, rng: np.random.Generator) -> np.ndarray:
        return Interleaved(one_random_row, n_cheap=self.count)(generation, rng)


class InterleavedAll(Part, frozen=True, tag="interleaved-all"):
    """After `count` generations on all rows comes one generation on one row."""

    count: Count = 3

    def __call__(self, generation: Generation, rng: np.random.Generator) -> np.ndarray:
        return Interleaved(one_random_row, n_full=self.count)(generation, rng)


class RandomInterleaving(Part, frozen=True, tag="random-interleaving"):
    """Each generation but the first and the last uses one row with this `chance`."""

    chance: Fraction = 0.5

    def __call__(self, generation: Generation, rng: np.random.Generator) -> np.ndarray:
        single = rng.random() < self.chance and generation.index and not generation.is_last
        return (one_random_row if single else all_rows)(generation, rng)


class RandomSubset(Part, frozen=True, tag="random-subset"):
    """The Random Sampling Technique: a `share` of the rows, redrawn every `period` generations.

    The `finalists` best on it are scored on all rows, so that there is an elite and a model.
    """

    share: Share = 0.5
    period: Count = 1
    finalists: Count = 5

    def __call__(self, generation: Generation, rng: np.random.Generator) -> np.ndarray:
        if generation.index % self.period == 0:
            count = max(1, round(self.share * generation.n_rows))
            generation.memory[self] = rng.choice(generation.n_rows, count, replace=False)
        errors = generation.errors_on(generation.memory[self])
        generation.shortlist(lowest(errors, self.finalists))
        return errors


SCHEDULES = (RandomSubset, InterleavedSingle, InterleavedAll, RandomInterleaving)


def named_schedules(target_size: int) -> dict[str, Sampling]:
    """The four methods of Azad et al."""
    return {
        "all": all_rows,
        "interleaved-point": Interleaved(one_random_row),
        "interleaved-random": Interleaved(random_fitness),
        "interleaved-size": Interleaved(DistanceFromSize(target_size)),
    }
