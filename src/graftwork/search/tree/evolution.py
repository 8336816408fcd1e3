"""The generation loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graftwork.core.breeding import Breeder
from graftwork.core.evaluator import Evaluator
from graftwork.core.store import CONSTANT, INDEX
from graftwork.search.tree.controls import Control
from graftwork.search.tree.generation import Generation, Tools
from graftwork.search.tree.sampling import Sampling


@dataclass
class Position:
    """Where a run stands before a generation is scored: all that the rest of it depends on."""

    generators: list[np.random.Generator]  # for breeding and for sampling
    index: int = 0
    roots: np.ndarray = field(default_factory=lambda: np.empty(0, INDEX))
    n_elites: int = 0  # they come first
    memory: dict[Any, Any] = field(default_factory=dict)

    @staticmethod
    def first(seed: int) -> "Position":
        return Position(np.random.default_rng(seed).spawn(2))


@dataclass(frozen=True)
class Evolution:
    population_size: int
    generations: int  # the random first one included
    n_elites: int
    breeder: Breeder
    sampling: Sampling
    controls: tuple[Control, ...] = ()

    def run(
        self,
        train: Evaluator,
        validation: Evaluator | None,
        at: Position,
        before_each: Callable[[Position], bool] = lambda _: False,
    ) -> Iterator[Generation]:
        """Yield each generation once it is scored. What the reader does cannot affect the next.

        `before_each` ends the run by returning True.
        """
        store, size, (breeding_rng, sampling_rng) = train.store, self.population_size, at.generators
        if not len(at.roots):
            at.roots = self.breeder.random_trees(store, size, breeding_rng)
            if np.ptp(target := train.rows.target) == 0:  # breeding would only come near it
                at.roots[0] = store.build([(CONSTANT, target[0])])[0]
        tools = Tools(train)
        while at.index < self.generations and not before_each(at):
            roots, is_last = at.roots, at.index == self.generations - 1
            generation = Generation(
                at.index, is_last, roots, store.sizes[roots], train, validation, at.memory, tools
            )
            standing = self._score(generation, sampling_rng)
            breeder, stop = self.breeder, False
            for control in self.controls:
                breeder = control.breeder(generation, breeder)
                stop |= control.stops(generation)
            yield generation
            if stop:
                return
            is_full = generation.errors is not None  # a cheap generation passes the last elite on
            elites = roots[generation.best(self.n_elites)] if is_full else roots[: at.n_elites]
            store.collect(roots)
            at.roots = breeder.children(store, roots, standing, size, breeding_rng)
            at.roots[: len(elites)], at.n_elites, at.index = elites, len(elites), at.index + 1

    def _score(self, generation: Generation, rng: np.random.Generator) -> np.ndarray:
        """Rank a full generation, and return what tournaments compare."""
        scores = _checked(generation, self.sampling(generation, rng), self.sampling)
        if generation.is_last:
            generation.errors_on_all_rows()
        if not self.controls or not generation.cost:  # no row was read, so these are not errors
            return scores
        standing = self._fitness(generation, scores)
        if generation.errors is not None:
            same = scores is generation.errors
            generation.rank_by(standing if same else self._fitness(generation, generation.errors))
        for control in self.controls:
            standing = _checked(generation, control.standing(generation, standing), control)
        return standing

    def _fitness(self, generation: Generation, errors: np.ndarray) -> np.ndarray:
        for control in self.controls:
            errors = _checked(generation, control.fitness(generation, errors), control)
        return errors


def _checked(generation: Generation, values: Any, author: object) -> np.ndarray:
    """Kernels trust their input, and users write parts too. NaN ranks last."""
    if values is generation.fitness and values is not None:
        return values
    if np.shape(values) != generation.roots.shape:
        raise ValueError(
            f"{author!r} must return one number for each of the {len(generation.roots)} "
            f"individuals, but returned shape {np.shape(values)}."
        )
    return np.fmin(values, np.inf, dtype=np.float64)
