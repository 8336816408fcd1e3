"""One evolution on a user's rows, and what can be read from it."""

from collections.abc import Mapping, Sequence
from time import monotonic as now
from typing import NamedTuple

import numpy as np

from graftwork.core.evaluator import Evaluator
from graftwork.core.losses import ERROR_RATE, Loss
from graftwork.core.operators import CODES
from graftwork.core.rows import Rows
from graftwork.core.store import INDEX, Store
from graftwork.core.workers import Workers
from graftwork.estimators import columns
from graftwork.estimators.base import Sample
from graftwork.formula.expression import Expression, Input, Operation, code, from_steps
from graftwork.formula.simplify import simplify_exactly
from graftwork.search.checkpoint import Checkpoint, digest_of
from graftwork.search.progress import Callback, Progress
from graftwork.search.tree.evolution import Evolution, Position
from graftwork.search.tree.keeper import Keeper
from graftwork.search.tree.snapshots import Snapshot, Snapshots

CHECKPOINT_SECONDS = 5.0
CLEAR_LEAD = 3.0  # standard errors


class Stages(NamedTuple):
    """The models that a keeper held, in turn. Errors are plain, whatever the fitness was."""

    roots: np.ndarray
    generation: np.ndarray
    cost: np.ndarray
    size: np.ndarray
    train_error: np.ndarray
    validation_error: np.ndarray  # NaN without validation rows


class TreeRun:
    """Any number of keepers follow the evolution. `TreeGP.start` makes one."""

    def __init__(
        self,
        evolution: Evolution,
        keepers: Sequence[Keeper],
        inputs: list[Input],
        operators: Mapping[str, Operation],
        training: Sample,
        validation: Sample | None,
        loss: Loss,
        workers: Workers,
        seed: int,
    ) -> None:
        self.evolution, self.keepers, self.inputs = evolution, keepers, inputs
        self.operators, self.loss, self.workers = operators, loss, workers
        self.store = Store(len(inputs), capacity=16 * evolution.population_size)
        self._rows = self._rows_of(training), self._rows_of(validation) if validation else None
        self._position = Position.first(seed)
        self._saving: tuple[Checkpoint, Snapshots] | None = None
        self._make_evaluators()

    def _rows_of(self, sample: Sample) -> Rows:
        return Rows(columns.design_matrix(self.inputs, sample.cells), sample.y, sample.weights)

    def _evaluator(self, rows: Rows) -> Evaluator:
        return Evaluator(self.store, rows, self.loss, self.workers)

    def _make_evaluators(self) -> None:
        """Plain ones for what is reported, and those of the controls for the search."""
        train, validation = self._rows
        self.train = self._evaluator(train)
        self.validation = self._evaluator(validation) if validation else None
        self._scorers = self.train, self.validation
        for control in self.evolution.controls:
            scorer = control.evaluator(self._scorers[0], None)
            self._scorers = scorer, self._scorers[1] and control.evaluator(self._scorers[1], scorer)

    @property
    def node_rows(self) -> int:
        """Operator applications really computed: nodes times rows."""
        return sum(scorer.node_rows for scorer in self._scorers if scorer)

    def errors_on(self, sample: Sample, roots: np.ndarray) -> np.ndarray:
        return self._evaluator(self._rows_of(sample)).errors(roots)

    def resume(self, checkpoint: Checkpoint, settings: dict[str, str]) -> None:
        """Go on from the checkpoint if there is one, and keep it up to date."""
        (keeper,), evolution = self.keepers, self.evolution
        parts = evolution.sampling, getattr(keeper.rule, "rule", keeper.rule), *evolution.controls
        codes = CODES | {name: code(operation) for name, operation in self.operators.items()}
        self._saving = checkpoint, Snapshots(self.store, keeper, codes, parts)
        arrays = (
            a for rows in self._rows if rows for a in (rows.columns, rows.target, rows.weights)
        )
        data = digest_of(*arrays, [leaf.name for leaf in self.inputs])
        if snapshot := checkpoint.resumed(settings | {"data": data}, Snapshot):
            if snapshot.generation >= evolution.generations:
                raise ValueError(
                    f"checkpoint {checkpoint.path} is past {evolution.generations:,} generations. "
                    "Name another file, or delete this one to start afresh."
                )
            self._saving[1].restore(snapshot, self._position)

    def evolve(self, callback: Callback | None = None) -> None:
        try:
            self._follow(callback)
        except BaseException:  # an evaluator that was interrupted lists outputs that it never made
            self._make_evaluators()
            raise

    def _follow(self, callback: Callback | None) -> None:
        # Whoever validates most goes first, and leaves the others little to sort or evaluate.
        active = sorted(self.keepers, key=lambda keeper: -getattr(keeper.rule, "count", 0))
        first, last, due, is_stopped = self.keepers[0], self.evolution.generations - 1, 0.0, False

        def before_each(position: Position) -> bool:
            """Saving before the last generation, which differs, lets a finished run be extended."""
            nonlocal due
            if self._saving and (is_stopped or position.index == last or now() >= due):
                (checkpoint, snapshots), started = self._saving, now()
                checkpoint.write(snapshots.taken(position))
                due = now() + max(CHECKPOINT_SECONDS, 20 * (now() - started))
            return is_stopped

        for generation in self.evolution.run(*self._scorers, self._position, before_each):
            for keeper in active:
                keeper.observe(generation)
            if all(keeper.spent for keeper in active):
                break
            if callback:
                done = max((generation.index + 1) / (last + 1), first.cost / first.max_cost)
                is_stopped = bool(callback(Progress(min(1, done), first.error)))

    def stages(self, keeper: Keeper) -> Stages:
        if not keeper.stages:
            raise ValueError("validate chose nobody in any generation, so there is no model.")
        kept, generation, cost = np.array(keeper.stages).T
        roots = kept.astype(INDEX)
        for control in self.evolution.controls:
            roots = control.finish(self._scorers[0], roots)
        train = self.train.errors(roots)
        if train[-1] == np.inf:
            raise ValueError("No tree had a finite error. Rescale X and y, or change operators.")
        validation = self.validation.errors(roots) if self.validation else train * np.nan
        return Stages(roots, generation, cost, self.store.sizes[roots], train, validation)

    def beats_a_constant(self, root: int) -> bool:
        """On the validation rows, and by more than choosing among many trees would explain."""
        if not self.validation:
            return True
        train, rows = self.train.rows, self.validation.rows
        level = np.average(train.target, weights=train.weights)
        outputs = self.validation.padded_outputs(np.array([root], INDEX))[0]
        if self.loss is ERROR_RATE:
            outputs, level = 1.0 * (outputs >= 0), 1.0 * (level >= 0.5)
        with np.errstate(all="ignore"):
            gains = (level - rows.target) ** 2 - (outputs - rows.target) ** 2
            gain = np.average(gains, weights=rows.weights)
            spread = np.linalg.norm((gains - gain) * rows.weights) / rows.total_weight
        return bool(gain >= CLEAR_LEAD * spread)

    def expression(self, root: int) -> Expression:
        leaves = [(leaf,) for leaf in self.inputs]
        return simplify_exactly(
            from_steps(self.store.postfix(root), leaves, self.operators.values())
        )
