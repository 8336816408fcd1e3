"""What scores each generation. A schedule returns the fitness that parents are selected on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graftwork.search.tree.generation import Generation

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
    """Azad et al.: every other generation is cheap. The first and the last use all rows."""

    cheap: Sampling

    def __call__(self, generation: Generation, rng: np.random.Generator) -> np.ndarray:
        full = generation.index % 2 == 0 or generation.is_last
        return (all_rows if full else self.cheap)(generation, rng)


def named_schedules(target_size: int) -> dict[str, Sampling]:
    return {
        "all": all_rows,
        "interleaved-point": Interleaved(one_random_row),
        "interleaved-random": Interleaved(random_fitness),
        "interleaved-size": Interleaved(DistanceFromSize(target_size)),
    }
