"""Laws as entries of the search, validated beside the sums of terms."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from graftwork.formula.expression import number
from graftwork.search.laws.beam import best_laws
from graftwork.search.laws.law import Data, Law
from graftwork.search.laws.snapping import (
    description_length,
    simplest,
    with_short_exponents,
    written_length,
)
from graftwork.search.laws.writing import forms_of
from graftwork.search.terms.finish import Finisher
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.law_columns import Columns
from graftwork.search.terms.models import Model, View, Written
from graftwork.search.terms.paths import EXACT

MAX_ROWS = 2000
MIN_ROWS = 20
SHORT_LAW = 30  # nodes; one that is much longer is only another approximation
NEEDED = {"mul", "div", "pow"}
REWEIGHINGS = 4  # for a loss other than the squared error
# A law cannot owe its form to the noise if its written length is this small a share of the number
# of rows, or the second share and it wins even when charged for all of that length.
SHORT_SHARE, CLEAR_SHARE = 0.12, 0.5


class Found(NamedTuple):
    law: Law
    columns: Columns
    depth: int
    model: Written
    length: float  # its description's


class LawSearch:
    """Finds a law on all rows, again and again if asked, and validates any that improves."""

    def __init__(self, folds: Folds, finish: Finisher, is_over: Callable[[], bool]) -> None:
        self.folds, self.task, self.finish, self.is_over = folds, folds.task, finish, is_over
        final = folds.fitted[-1]
        self.is_possible = (
            not self.task.n_classes
            and final.count >= MIN_ROWS
            and set(self.task.rules.operators) >= NEEDED
        )
        self.shortest = np.inf  # of the description lengths so far

    def improved(
        self, column_sets: list[Columns], rival: Entry, seed: list[int], effort: int
    ) -> list[Written]:
        """A model for each of `folds.fitted`, if a law is better than any before and may win."""
        final, best = self.folds.fitted[-1], None
        n_rows = min(final.count, MAX_ROWS)
        for index, columns in enumerate(column_sets):
            before = np.inf
            for found in self._search(columns, final, rival.model, [*seed, index, 0], effort):
                if found.length < self.shortest:
                    self.shortest, best = found.length, found
                if found.model.loss < EXACT:
                    return [found.model] * len(self.folds.fitted)
                # What new rows may make of it, given how much was chosen to fit these.
                expected = np.exp(found.length / n_rows)
                is_slow = expected > 1.15 * rival.error and expected > 0.6 * before
                if found.model.size > 1.5 * SHORT_LAW * effort or (is_slow and effort == 1):
                    break
                before = expected
        if not best or not (ratio := np.exp(best.length / n_rows) / rival.error) < 1.1:
            return []
        share = written_length(best.law) / n_rows
        may_be_luck, models = share > (CLEAR_SHARE if ratio < 1 else SHORT_SHARE), []
        if may_be_luck and best.model.size > SHORT_LAW:
            return []
        for fold, rows in enumerate(self.folds.fitted[:-1]):
            if not may_be_luck:
                model = self._refitted(best, rows)
            else:  # each fold must find a law of its own
                own = self._search(
                    best.columns, rows, rival.fold_models[fold], [*seed, 0, 1 + fold], effort
                )
                model = [None, *(found.model for found in islice(own, best.depth + 1))][-1]
            models.append(model or self.task.written(number(self.task.y_level), rows))
        return [*models, best.model]

    def _refitted(self, found: Found, rows: View) -> Written | None:
        data = self._data(found.columns, rows, found.model)
        return self._model(
            data.fitted(found.law.with_free_coefficients(), 20), found.columns, data, rows
        )

    def _search(
        self, columns: Columns, rows: View, guide: Model | Written, seed: list[int], effort: int
    ) -> Iterator[Found]:
        """The best law so far that meets the constraints, after each generation."""
        data, best, shortest = self._data(columns, rows, guide), None, np.inf
        if not (data.sample.y * data.sample.roots).any():
            return
        codes, rng = self.task.space.codes, np.random.default_rng(seed)
        for depth, laws in enumerate(best_laws(data, codes, effort, rng, self.is_over)):
            for law in laws:
                if (length := description_length(law, data.count)) >= shortest:
                    break
                if found := self._refined(law, columns, data, rows, depth):
                    shortest, best = (
                        length,
                        found if not best or found.length < best.length else best,
                    )
            if best:
                yield best._replace(depth=depth)

    def _refined(
        self, law: Law, columns: Columns, data: Data, rows: View, depth: int
    ) -> Found | None:
        model = self._model(with_short_exponents(law, data), columns, data, rows)
        is_quadratic = self.task.objective(rows, rows.target[None], 0).is_quadratic
        for _ in range(0 if is_quadratic else REWEIGHINGS):
            if model and model.loss > EXACT:
                data = self._data(columns, rows, model)
                law = simplest(data.fitted(law.released(), 20), data)
                model = self._model(with_short_exponents(law, data), columns, data, rows)
        if not model or not (finished := self.finish(model)) or finished.breach:
            return None
        length = data.count * np.log(max(model.loss, EXACT / 100)) + written_length(law)
        return Found(law, columns, depth, model, round(length, 4))

    def _data(self, columns: Columns, rows: View, guide: Model | Written) -> Data:
        """Weighted so that the squared error behaves as the loss does near the guide."""
        task, carrier, some = (
            self.task,
            rows.link.carrier,
            slice(0, rows.count, -(-rows.count // MAX_ROWS)),
        )
        objective = task.objective(rows, rows.target[None], 0, rows.link._replace(carrier=None))
        scores = np.nan_to_num(rows.pad(guide.scores(rows)[0]), posinf=0.0, neginf=0.0)
        weights, y = objective.working(scores)[0], rows.pad(task.y[rows.positions])
        weights, y = rows.link.divided(weights, y / (1 if carrier is None else task.carrier_scale))
        return Data(columns.mixing @ rows.columns[:, some], y[some], weights[some])

    def _model(self, law: Law, columns: Columns, data: Data, rows: View) -> Written | None:
        """Its shortest form that has a value in each row."""
        task = self.task
        signed = [
            leaf
            for leaf, low in zip(task.table.inputs, task.table.box[:, 0], strict=True)
            if low < 0
        ]
        forms = forms_of(
            law, columns.expressions, data.is_signed[1:], task.carrier, signed, task.rules.operators
        )
        models = [task.written(form, rows) for form in forms]
        least = min((model.loss for model in models), default=np.inf)
        faithful = (model for model in models if model.loss < 1.001 * least + EXACT)
        return min(faithful, key=lambda model: model.size, default=None)
