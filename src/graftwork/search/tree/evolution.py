"""The generation loop."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from graftwork.core.breeding import Breeder
from graftwork.core.evaluator import Evaluator
from graftwork.search.tree.generation import Generation
from graftwork.search.tree.sampling import Sampling


@dataclass(frozen=True)
class Evolution:
    population_size: int
    generations: int  # the random first one included
    n_elites: int
    breeder: Breeder
    sampling: Sampling

    def run(self, train: Evaluator, seed: int) -> Iterator[Generation]:
        """Yield each generation once it is scored. What the reader does cannot affect the next."""
        store, breeder = train.store, self.breeder
        breeding_rng, sampling_rng = np.random.default_rng(seed).spawn(2)
        roots = breeder.random_trees(store, self.population_size, breeding_rng)
        elites = roots[:0]
        for index in range(self.generations):
            is_last = index == self.generations - 1
            generation = Generation(index, is_last, roots, store.sizes[roots], train)
            fitness = self.sampling(generation, sampling_rng)
            yield generation
            if generation.errors is not None:  # a cheap generation passes the last elite on
                elites = roots[generation.best(self.n_elites)]
            store.collect(roots)
            roots = breeder.children(store, roots, fitness, self.population_size, breeding_rng)
            roots[: len(elites)] = elites
