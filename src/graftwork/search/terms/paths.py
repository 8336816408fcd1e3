"""A path is the search on one set of rows: models of growing size, and the best at each size."""

from collections.abc import Callable

import numpy as np

from graftwork.core.rows import Rows
from graftwork.search.terms.growth import Grower
from graftwork.search.terms.styles import Style
from graftwork.search.terms.task import Model, Task

OVERSHOOT = 12
EXACT = 1e-22  # a squared error that only rounding explains, as a share of the target's variance


class Path:
    def __init__(self, task: Task, rows: Rows, style: Style, seed: list[int]) -> None:
        self.task, self.rows, self.style = task, rows, style
        self.scores = np.array([s.scores(rows.columns) for s in task.constant_model(rows).sums])
        self.growers = [
            Grower(rows, task.space, style, task.objective(rows, self.scores, k), level, [*seed, k])
            for k, level in enumerate(self.scores.copy())
        ]
        self.models: list[Model] = []
        self.guests: list[Model] = []  # whose terms are candidates here too
        self._record()

    @property
    def size(self) -> int:
        return sum(grower.size for grower in self.growers)

    def best(self, size: int) -> Model:
        fitting = (model for model in self.models if model.size <= size)
        return min(fitting, key=lambda model: model.loss, default=self.models[0])

    def advance(self, size: int, max_steps: int, is_over: Callable[[], bool]) -> None:
        """Take steps until the model outgrows `size`."""
        for _ in range(max_steps * len(self.growers)):
            if self.size > size or self.models[-1].loss < EXACT or is_over():
                return
            self._step(int(np.argmax([grower.price for grower in self.growers])))

    def squeeze(self, size: int, steps: int, is_over: Callable[[], bool]) -> None:
        """Swing around `size`: what is found just above it often pays for something below."""
        for step in range(steps * len(self.growers)):
            if self.best(size).loss < EXACT or is_over():
                return
            which = step % len(self.growers)
            spare = size - self.size
            over = OVERSHOOT if step // len(self.growers) % 6 < 2 else 0
            self._step(which, spare + over)

    def _step(self, which: int, room: float = np.inf) -> None:
        grower = self.growers[which]
        guests = [model.sums[which].tape for model in self.guests]
        grower.step(self.task.objective(self.rows, self.scores, which), room, guests)
        self.scores[which] = grower.fit.scores
        self._record()

    def _record(self) -> None:
        sums = tuple(grower.fit.model for grower in self.growers)
        loss = self.task.mean_loss(self.scores, self.rows)
        self.models.append(Model(sums, self.size, loss, self.style.needs_proof))
