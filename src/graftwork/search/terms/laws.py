"""Laws as entries of the search, validated beside the sums of terms."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from graftwork.core.operators import TABLE
from graftwork.core.rows import Rows
from graftwork.core.store import CONSTANT, VARIABLE, Step
from graftwork.formula.expression import Column
from graftwork.search.laws.beam import best_laws
from graftwork.search.laws.law import MUL, POW, Law, Sample, tape_of
from graftwork.search.laws.snapping import description_length, written_length
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.paths import EXACT
from graftwork.search.terms.task import Model, is_proven

MAX_COLUMNS = 12
MAX_ROWS = 2000
MIN_ROWS = 20
COVERED = 0.8  # of the variables in the best formula so far, that a law must be able to use


class LawSearch:
    """Finds one law on all rows, again and again if asked, and validates any that improves."""

    def __init__(self, folds: Folds, leader: Entry, is_over: Callable[[], bool]) -> None:
        """A law is made of positive columns; if there are many, of those that `leader` uses."""
        self.folds, self.task, self.is_over = folds, (task := folds.task), is_over
        positive = task.space.safe_box[:, 0] > 0
        usable = np.flatnonzero(positive & [isinstance(leaf, Column) for leaf in task.inputs])
        tapes = [model.sums[0].tape for model in (leader.model, *leader.fold_models)]
        used = np.concatenate([tape.values[tape.ops == VARIABLE] for tape in tapes]).astype(int)
        counts = np.bincount(used, minlength=len(positive))
        self.columns = np.sort(usable[(-counts[usable]).argsort(kind="stable")[:MAX_COLUMNS]])
        self.is_possible = (
            counts[self.columns].sum() > COVERED * len(used)
            and folds.fitted[-1].count >= MIN_ROWS
            and {"mul", "div", "pow"} <= set(task.space.operators)
        )
        self.shortest = np.inf  # of the description lengths so far

    def improved(self, seed: list[int], effort: int, rival: float, is_clean: bool) -> Entry | None:
        """A better law than any before, if it might match the validated error of its `rival`."""
        samples = [self._sample(rows) for rows in self.folds.fitted]
        found, n_rows = None, len(samples[-1].y)
        for depth, law in enumerate(self._laws(samples[-1], [*seed, 0], effort)):
            loss = self._model(law, self.folds.fitted[-1]).loss
            # What new rows may be expected to make of it, given how much was chosen to fit these.
            expected = loss * np.exp(written_length(law) / n_rows)
            if (length := description_length(law, n_rows)) < self.shortest:
                self.shortest, found = length, (law, depth, expected)
            if loss < EXACT or (depth and expected > 1.15 * rival and not is_clean):
                break
        if not found or not found[2] < 1.06 * rival:
            return None
        law, depth, expected = found
        laws = [law] * len(samples)  # an exact fit cannot be luck
        if expected >= EXACT:
            # Its form was chosen on all rows, so each fold must find a law of its own.
            for fold, sample in enumerate(samples[:-1]):
                *_, laws[fold] = islice(self._laws(sample, [*seed, 1 + fold], effort), depth + 1)
        models = list(map(self._model, laws, self.folds.fitted))
        return self.folds.entry("law", None, 0, models)

    def _laws(self, sample: Sample, seed: list[int], effort: int) -> Iterator[Law]:
        rng = np.random.default_rng(seed)
        return best_laws(sample, self.task.space.operators, effort, rng, self.is_over)

    def _sample(self, rows: Rows) -> Sample:
        task, some = self.task, slice(0, rows.count, -(-rows.count // MAX_ROWS))
        X = rows.columns[self.columns, some].T * task.scales[self.columns]
        return Sample.of(X, rows.target[some] * task.y_scale + task.y_level, rows.weights[some])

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
        size = sum(TABLE[op].printed_size if op >= 0 else 1 for op, _ in steps)
        proven = is_proven(tape, task.space.safe_box)
        loss = task.mean_loss(total.scores(rows.columns)[None], rows)
        return Model((total,), size, loss, proven)
