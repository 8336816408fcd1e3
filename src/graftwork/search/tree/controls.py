"""Controls of overfitting: what the error and the fitness are, who may breed, and when to stop."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from graftwork.core import pareto
from graftwork.core.breeding import Breeder
from graftwork.core.evaluator import Evaluator
from graftwork.core.losses import KAPPA
from graftwork.core.semantics import SKETCH_ROWS, Similarity, near_any
from graftwork.search.tree.canaries import CANARIES, CANARY_TASKS
from graftwork.search.tree.generation import Generation
from graftwork.search.tree.parts import Count, Fraction, Part, Weight
from graftwork.search.tree.scaling import ScaledEvaluator


class Control(Part, frozen=True):
    """Each method is a seam of the loop, and by default changes nothing."""

    needs_validation: ClassVar[bool] = False
    replaces_error: ClassVar[bool] = False  # a run can have one such control

    def suits(self, task: str) -> bool:
        """Whether it makes sense for "regression", or for "classification"."""
        return True

    def evaluator(self, plain: Evaluator, train: Evaluator | None) -> Evaluator:
        """What the error is. `train` is None for the training rows, and then what they got."""
        return plain

    def fitness(self, generation: Generation, errors: np.ndarray) -> np.ndarray:
        """What ranks individuals: for selection, as elites, for validation and to be returned."""
        return errors

    def standing(self, generation: Generation, fitness: np.ndarray) -> np.ndarray:
        """Who may breed: what tournaments compare, and nothing else."""
        return fitness

    def breeder(self, generation: Generation, breeder: Breeder) -> Breeder:
        """How this generation's children are made."""
        return breeder

    def stops(self, generation: Generation) -> bool:
        return False

    def finish(self, train: Evaluator, roots: np.ndarray) -> np.ndarray:
        """The trees that a run hands over in place of those that it kept."""
        return roots


class Kappa(Control, frozen=True, tag="kappa"):
    """The error is 1 minus Cohen's kappa."""

    replaces_error = True

    def suits(self, task: str) -> bool:
        return task == "classification"

    def evaluator(self, plain: Evaluator, train: Evaluator | None) -> Evaluator:
        return Evaluator(plain.store, plain.rows, KAPPA, plain.workers)


class LinearScaling(Control, frozen=True, tag="linear-scaling"):
    """The error is that of the least-squares line through a tree's training outputs."""

    replaces_error = True

    def suits(self, task: str) -> bool:
        return task == "regression"

    def evaluator(self, plain: Evaluator, train: Any) -> Evaluator:
        return ScaledEvaluator(plain, train)

    def finish(self, train: Any, roots: np.ndarray) -> np.ndarray:
        return train.with_lines(roots)


class Parsimony(Control, frozen=True, tag="parsimony"):
    """Each node adds `weight` times the best constant's error to the fitness."""

    weight: Weight = 0.001

    def fitness(self, generation: Generation, errors: np.ndarray) -> np.ndarray:
        return errors + float(self.weight * generation.baseline) * generation.sizes


class ValidationStart(Control, frozen=True, tag="validation-start"):
    """The fitness is (1 - weight) * training error + weight * |training - validation error|."""

    needs_validation = True
    weight: Fraction = 0.25

    @np.errstate(invalid="ignore")
    def fitness(self, generation: Generation, errors: np.ndarray) -> np.ndarray:
        scored = np.flatnonzero(errors < np.inf)
        gap = np.abs(errors[scored] - generation.validate(scored))
        fitness = errors.copy()
        fitness[scored] = (1 - self.weight) * errors[scored] + self.weight * gap
        return fitness


class Pareto(Control, frozen=True, tag="pareto"):
    """Tournaments compare the front of fitness against size that an individual lies on."""

    def standing(self, generation: Generation, fitness: np.ndarray) -> np.ndarray:
        fronts = pareto.fronts(np.lexsort((generation.sizes, fitness)), generation.sizes)
        fronts[fitness == np.inf] = np.inf
        return fronts


class Repulsion(Control, frozen=True, tag="repulsion"):
    """Lists the last `length` overfitted leaders. Nobody within `radius` of one may breed.

    A leader is overfitted if its validation error is above its training error, and above that of
    an earlier leader.
    """

    needs_validation = True
    radius: Fraction = 0.01
    length: Count = 20

    def standing(self, generation: Generation, fitness: np.ndarray) -> np.ndarray:
        least, listed = generation.memory.get(self, (math.inf, np.empty((0, SKETCH_ROWS))))
        sketches = generation.sketcher.padded_outputs(generation.roots)
        if generation.errors is not None:
            leader = generation.best(1)
            error, sketch = generation.validate(leader).item(), sketches[leader]
            if error > max(least, generation.leader()[0]) and not near_any(sketch, listed, 0)[0]:
                listed = np.concatenate([sketch, listed[: self.length - 1]])
            generation.memory[self] = min(least, error), listed
        return np.where(near_any(sketches, listed, self.radius), np.inf, fitness)


class SemanticCrossover(Control, frozen=True, tag="semantic-crossover"):
    """Crossover tries up to `trials` pairs of subtrees for a distance between `low` and `high`."""

    low: Fraction = 1e-4
    high: Fraction = 0.4
    trials: Count = 3

    def __post_init__(self) -> None:
        if self.low >= self.high:
            raise ValueError("`low` must be below `high`")

    def breeder(self, generation: Generation, breeder: Breeder) -> Breeder:
        sketches = generation.sketcher.of_all_nodes(generation.roots)
        similarity = Similarity(sketches, float(self.low), float(self.high), int(self.trials))
        return replace(breeder, similarity=similarity)


class EarlyStopping(Control, frozen=True, tag="early-stopping"):
    """Stops once `patience` full generations' leaders in a row set no record on validation rows.

    They are judged by the run's own error, or by a `canary`: the name of a metric, or a function
    of targets and outputs for which lower is better.
    """

    needs_validation = True
    patience: Count = 20
    canary: Any = None

    def __post_init__(self) -> None:
        if not (self.canary in (None, *CANARIES) or callable(self.canary)):
            raise ValueError(f"`canary` must be a function or one of {', '.join(CANARIES)}")

    def suits(self, task: str) -> bool:
        return callable(self.canary) or CANARY_TASKS.get(self.canary, task) == task

    def stops(self, generation: Generation) -> bool:
        validation = generation.validation
        if generation.errors is None or validation is None:
            return False
        leader = generation.best(1)
        value = generation.validate(leader).item()
        if self.canary:
            outputs, rows = validation.outputs(generation.roots[leader])[0], validation.rows
            metric = self.canary if callable(self.canary) else CANARIES[self.canary]
            with np.errstate(all="ignore"):
                value = metric(rows.target[: rows.count], outputs)
        record, waited = generation.memory.get(id(self), (math.inf, 0))
        record, waited = (value, 0) if value < record else (record, waited + 1)
        generation.memory[id(self)] = record, waited
        return waited >= self.patience


CONTROLS = (
    Parsimony,
    Pareto,
    ValidationStart,
    EarlyStopping,
    SemanticCrossover,
    Repulsion,
    Kappa,
    LinearScaling,
)
