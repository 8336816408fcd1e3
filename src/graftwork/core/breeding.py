"""Selection, and the kernel that breeds a whole generation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graftwork.core import streams
from graftwork.core.jit import inline, kernel
from graftwork.core.semantics import Similarity, similar_crossover
from graftwork.core.store import INDEX, Arrays, Store, wide
from graftwork.core.variation import (
    Grammar,
    crossover,
    point_mutation,
    ramped_half_and_half,
    subtree_mutation,
)


class Rates(NamedTuple):
    """The chance of each change. They are drawn independently for each child."""

    crossover: float
    subtree_mutation: float
    point_mutation: float


@inline
def tournament(stream: np.ndarray, fitness: np.ndarray, size: int) -> int:
    """The position of the fittest (lowest) of `size` draws. A tie goes to the first drawn."""
    winner = streams.below(stream, len(fitness))
    for _ in range(size - 1):
        rival = streams.below(stream, len(fitness))
        winner = rival if fitness[rival] < fitness[winner] else winner
    return winner


@kernel
def _breed(
    store: Arrays,
    stream: np.ndarray,
    key: int,
    grammar: Grammar,
    rates: Rates,
    tournament_size: int,
    similarity: Similarity | None,
    parents: np.ndarray,
    fitness: np.ndarray,
    path: np.ndarray,
    children: np.ndarray,
) -> None:
    for item in range(len(children)):
        streams.start(stream, key, item)
        child = wide(parents[tournament(stream, fitness, tournament_size)])
        if streams.uniform(stream) < rates.crossover:
            donor = wide(parents[tournament(stream, fitness, tournament_size)])
            if similarity is None:  # Numba compiles only the branch that the type allows
                child = crossover(store, stream, grammar, child, donor, path)
            else:
                child = similar_crossover(store, stream, grammar, similarity, child, donor, path)
        if streams.uniform(stream) < rates.subtree_mutation:
            child = subtree_mutation(store, stream, grammar, child, path)
        if streams.uniform(stream) < rates.point_mutation:
            child = point_mutation(store, stream, grammar, child, path)
        children[item] = child


@dataclass(frozen=True)
class Breeder:
    """Makes populations: arrays of roots in a store."""

    grammar: Grammar
    rates: Rates
    tournament_size: int
    similarity: Similarity | None = None  # of the subtrees that crossover may exchange

    def random_trees(self, store: Store, count: int, rng: np.random.Generator) -> np.ndarray:
        roots, key = np.empty(count, INDEX), streams.draw_key(rng)
        store.run(ramped_half_and_half, streams.new_stream(), key, self.grammar, roots)
        return roots

    def children(
        self,
        store: Store,
        parents: np.ndarray,
        fitness: np.ndarray,
        count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        children, key = np.empty(count, INDEX), streams.draw_key(rng)
        path = np.empty(self.grammar.max_depth, INDEX)
        settings = self.grammar, self.rates, self.tournament_size, self.similarity
        store.run(_breed, streams.new_stream(), key, *settings, parents, fitness, path, children)
        return children
