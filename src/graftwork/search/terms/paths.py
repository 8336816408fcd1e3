"""A path is the search on one set of rows: models of growing size, and the best at each size."""

from collections.abc import Callable

import numpy as np

from graftwork.core.tape import Tape
from graftwork.search.terms.growth import Grower
from graftwork.search.terms.models import Model, View
from graftwork.search.terms.objectives import Objective
from graftwork.search.terms.styles import Style
from graftwork.search.terms.task import Task

STEPS_PER_SIZE = 6
NODE_CHARGE = 0.3
EXACT = 1e-22  # a squared error that only rounding explains, as a share of the target's variance


class Path:
    def __init__(
        self, task: Task, rows: View, style: Style, seed: list[int], is_over: Callable[[], bool]
    ) -> None:
        self.task, self.rows, self.style, self.is_over = task, rows, style, is_over
        self.scores = np.array([s.scores(rows.columns) for s in task.constant_model(rows).sums])
        self.growers = [
            Grower(
                rows,
                task.leaves.space,
                style,
                task.objective(rows, self.scores, k),
                level,
                [*seed, k],
            )
            for k, level in enumerate(self.scores.copy())
        ]
        self.scores = (
            np.array([grower.fit.scores for grower in self.growers])
            if task.leaves.space.guard
            else self.scores
        )
        self.models: list[Model] = []
        self._charges: list[float] = []  # so that a node that does next to nothing goes
        self.seeds: list[Tape] = []  # terms of the user's formulas
        self.guests: list[Model] = []  # whose terms are candidates here too
        self._record()

    @property
    def size(self) -> int:
        return sum(grower.size for grower in self.growers)

    def best(self, size: int) -> Model:
        fitting = (index for index, model in enumerate(self.models) if model.size <= size)
        return self.models[min(fitting, key=self._charges.__getitem__, default=0)]

    def grow(self, size: int) -> None:
        """Take steps until the model outgrows `size`."""
        for _ in range(STEPS_PER_SIZE * self.style.effort * self.task.breadth):
            if self.size > size or self.models[-1].loss < EXACT or self.is_over():
                return
            self._step(np.inf)

    def shrink(self, size: int) -> None:
        """Cut the model down to `size`: what a larger one found often suits a smaller one."""
        for _ in range(2 * STEPS_PER_SIZE * self.task.breadth):
            if self.size <= size or self.is_over():
                break
            self._step(size - self.size)
        if self.size <= size and not self.is_over():
            self._step(size - self.size)

    def go_back_to(self, size: int) -> None:
        self._keep(model := self.best(size))
        for which, (grower, total) in enumerate(zip(self.growers, model.sums, strict=True)):
            grower.restore(total)
            self.scores[which] = grower.fit.scores

    def adopt(self, models: list[Model], size: int) -> None:
        """Go on from another path's model, if it beats this one's even on this one's rows."""
        losses = [self.task.mean_loss(model.scores(self.rows), self.rows) for model in models]
        loss, model = min(zip(losses, models, strict=True), key=lambda pair: pair[0])
        if EXACT < self.best(size).loss > loss and model.size > len(self.growers):
            self._keep(model._replace(loss=loss))
            self.go_back_to(size)
            self._step(size - self.size)

    def _step(self, room: float) -> None:
        which = self._whose_turn(room)
        grower, guests = self.growers[which], [model.sums[which].tape for model in self.guests]
        grower.step(self._objective(which), room, guests + self.seeds, self.is_over)
        self.scores[which] = grower.fit.scores
        if len(self.growers) > 1:  # the classes compete, so a few of the scores follow in turn
            for turn in range(len(self.models) * 3, len(self.models) * 3 + 3):
                other = turn % len(self.growers)
                self.growers[other].reweigh(self._objective(other))
                self.scores[other] = self.growers[other].fit.scores
        self._record()

    def _whose_turn(self, room: float) -> int:
        """The score with the most to gain or, without room, the least to lose."""
        if len(self.growers) == 1:
            return 0
        if room < 0:
            return int(np.argmin([grower.cheapest_loss() for grower in self.growers]))
        for grower in self.growers:  # a score that had little to gain may have more by now
            grower.price = 1.2 * grower.price + 1e-6
        return int(np.argmax([grower.price for grower in self.growers]))

    def _objective(self, which: int) -> Objective:
        return self.task.objective(self.rows, self.scores, which)

    def _record(self) -> None:
        sums = tuple(grower.fit.model for grower in self.growers)
        loss = self.task.mean_loss(self.rows.frame(self.scores), self.rows)
        self._keep(Model(sums, self.size, loss, self.style.needs_proof))

    def _keep(self, model: Model) -> None:
        self.models.append(model)
        charge = 1 + NODE_CHARGE * model.size / self.rows.count
        self._charges.append(max(model.loss, EXACT) * charge)
