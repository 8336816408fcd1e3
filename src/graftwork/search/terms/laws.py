"""Laws as entries of the search, validated beside the sums of terms."""

from collections.abc import Callable, Iterator

import numpy as np

from graftwork.core.operators import OPERATORS, TABLE
from graftwork.core.rows import Rows
from graftwork.core.store import CONSTANT, VARIABLE, Step
from graftwork.formula.expression import Column
from graftwork.search.laws.beam import best_laws
from graftwork.search.laws.law import MUL, POW, Law, Sample, tape_of
from graftwork.search.laws.snapping import description_length
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.task import Model

MAX_COLUMNS = 12
MAX_ROWS = 2000
MIN_ROWS = 20


class LawSearch:
    def __init__(self, folds: Folds, leader: Entry, max_size: int) -> None:
        """A law is made of positive columns; if there are many, of those that `leader` uses."""
        self.folds, self.task = folds, (task := folds.task)
        self.max_size = max_size
        low = task.space.safe_box[:, 0]
        usable = np.flatnonzero((low > 0) & [isinstance(leaf, Column) for leaf in task.inputs])
        if len(usable) > MAX_COLUMNS:
            tapes = [model.sums[0].tape for model in (leader.model, *leader.fold_models)]
            used = np.concatenate([tape.values[tape.ops == VARIABLE] for tape in tapes]).astype(int)
            counts = np.bincount(used, minlength=len(low))[usable]
            usable = np.sort(usable[(-counts).argsort(kind="stable")[:MAX_COLUMNS]])
        self.columns = usable
        self.is_possible = (
            bool(len(usable))
            and folds.fitted[-1].count >= MIN_ROWS
            and {"mul", "div", "pow"} <= set(task.space.operators)
        )

    def entries(
        self, effort: int, rng: np.random.Generator, is_over: Callable[[], bool]
    ) -> Iterator[Entry]:
        samples = [self._sample(rows) for rows in self.folds.fitted]
        for law in best_laws(samples[-1], self.task.space.operators, effort, rng, is_over):
            yield self._entry(law, samples)

    def _sample(self, rows: Rows) -> Sample:
        task, some = self.task, slice(0, rows.count, -(-rows.count // MAX_ROWS))
        X = rows.columns[self.columns, some].T * task.scales[self.columns]
        return Sample.of(X, rows.target[some] * task.y_scale + task.y_level, rows.weights[some])

    def _entry(self, law: Law, samples: list[Sample]) -> Entry:
        """The form was chosen on all rows and only its constants are refitted on each fold, so
        the losses are raised by what a choice of that many numbers is expected to gain."""
        pairs = zip(samples, self.folds.fitted, strict=True)
        models = [self._model(law.fitted(sample, 5), rows) for sample, rows in pairs]
        entry = self.folds.entry("law", None, min(models[-1].size, self.max_size), models)
        chosen = np.count_nonzero(law.numbers[~law.free]) + len(law.signs)
        optimism = 1 + chosen / len(samples[-1].y)
        return entry._replace(
            losses=entry.losses * optimism,
            error=entry.error * optimism,
            description=description_length(law, len(samples[-1].y)),
        )

    def _model(self, law: Law, rows: Rows) -> Model:
        task, steps = self.task, list[Step]()
        leaves, powers = law.split(law.numbers)
        for op, index in law.skeleton.steps:
            if op != VARIABLE:
                steps.append((op, powers[int(index)] if op == CONSTANT else 0.0))
                continue
            level, *exponents = leaves[int(index)]
            level += exponents @ np.log(task.scales[self.columns])
            steps.append((CONSTANT, law.signs[int(index)] * np.exp(level)))
            for column, exponent in zip(self.columns.tolist(), exponents, strict=True):
                power = [(CONSTANT, exponent), POW] if exponent != 1 else []
                steps += [(VARIABLE, column), *power, MUL] if exponent else []
        tape = tape_of(steps)
        total = Sum(tape, np.array([1 / task.y_scale]), -task.y_level / task.y_scale)
        size = sum(OPERATORS[TABLE[op].name].printed_size if op >= 0 else 1 for op, _ in steps)
        proven = bool(np.isfinite(tape.bounds(task.space.safe_box)).all())
        loss = task.mean_loss(total.scores(rows.columns)[None], rows)
        return Model((total,), size, loss, proven)
