"""Laws as entries of the search, validated beside the sums of terms."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from graftwork.formula.expression import number
from graftwork.search.laws.beam import best_laws, best_ratios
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
# A law cannot owe its form to the noise if its written length is this small a share of the
# independent rows, or the second share and it wins even when charged for all of that length.
SHORT_SHARE, CLEAR_SHARE = 0.12, 0.5


class Method(NamedTuple):
    name: str
    find: Callable[..., Iterator[list[Law]]]
    effort: int
    most_behind: float = np.inf  # how many times the rival's error a grown law may have, to go on


QUICK, THOROUGH = Method("quick", best_laws, 1), Method("thorough", best_laws, 2)
GLANCE = Method("glance", best_laws, 1, most_behind=3.0)
RATIOS = Method("ratios", best_ratios, 2)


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
        self.n_rows = min(folds.fitted[-1].count, MAX_ROWS)
        has_operators = set(self.task.rules.operators) >= NEEDED
        self.is_possible = not self.task.n_classes and self.n_rows >= MIN_ROWS and has_operators
        self.shortest = np.inf  # of the description lengths so far

    def improved(
        self, column_sets: list[Columns], rival: Entry, seed: list[int], method: Method
    ) -> list[Written]:
        """A model for each of `folds.fitted`, if a law is better than any before and may win."""
        if not (best := self._best(column_sets, rival, seed, method)):
            return []
        *fold_rows, _ = self.folds.fitted
        if best.model.loss < EXACT:  # with far fewer numbers than rows, that cannot be luck
            return [best.model] * len(self.folds.fitted)
        ratio = self._expected_loss(best) / rival.error
        allowed = min(self.folds.n_independent, MAX_ROWS) * (
            CLEAR_SHARE if ratio < 1 else SHORT_SHARE
        )
        may_be_luck = written_length(best.law) > allowed
        if not ratio < 1.1 or (may_be_luck and best.model.size > SHORT_LAW):
            return []
        models = []
        for fold, rows in enumerate(fold_rows):
            if may_be_luck:  # so each fold must find a law of its own
                guide, own_seed = rival.fold_models[fold], [*seed, 0, 1 + fold]
                laws = self._search(best.columns, rows, guide, own_seed, method)
                found = list(islice(laws, best.depth + 1))
                model = found[-1].model if found else None
            else:
                data = self._data(best.columns, rows, best.model)
                model = self._model(
                    data.fitted(best.law.with_free_coefficients(), 20), best.columns, data, rows
                )
            models.append(model or self.task.written(number(self.task.y_level), rows))
        return [*models, best.model]

    def _expected_loss(self, found: Found) -> float:
        """What new rows may make of it, given how much was chosen to fit these."""
        return float(np.exp(found.length / self.n_rows))

    def _best(
        self, column_sets: list[Columns], rival: Entry, seed: list[int], method: Method
    ) -> Found | None:
        final, best = self.folds.fitted[-1], None
        for index, columns in enumerate(column_sets):
            before = np.inf
            for found in self._search(columns, final, rival.model, [*seed, index, 0], method):
                if found.length < self.shortest:
                    self.shortest, best = found.length, found
                if found.model.loss < EXACT:
                    return found
                expected = self._expected_loss(found)
                is_slow = expected > 1.15 * rival.error and expected > 0.6 * before
                if found.model.size > 1.5 * SHORT_LAW * method.effort or (
                    is_slow and method.effort == 1
                ):
                    break
                if found.depth and expected > method.most_behind * rival.error:
                    break
                before = expected
        return best

    def _search(
        self, columns: Columns, rows: View, guide: Model | Written, seed: list[int], method: Method
    ) -> Iterator[Found]:
        """The best law so far that meets the constraints, after each generation."""
        data, best, shortest = self._data(columns, rows, guide), None, np.inf
        if not (data.sample.y * data.sample.roots).any():
            return
        n_distinct = np.unique(data.columns, axis=1).shape[1]
        codes, rng = self.task.leaves.space.codes, np.random.default_rng(seed)
        for depth, laws in enumerate(method.find(data, codes, method.effort, rng, self.is_over)):
            for law in laws:
                length = description_length(law, data.count)
                if length >= shortest or 2 * law.free.sum() > n_distinct:
                    continue
                if found := self._refined(law, columns, data, rows):
                    shortest, best = length, min(found, best or found, key=lambda own: own.length)
            if best:
                yield best._replace(depth=depth)
            elif depth and method.most_behind < np.inf:
                return

    def _refined(self, law: Law, columns: Columns, data: Data, rows: View) -> Found | None:
        model = self._model(with_short_exponents(law, data), columns, data, rows)
        for _ in range(0 if self.task.whole_objective(rows).is_quadratic else REWEIGHINGS):
            if not model or (before := model.loss) < EXACT:
                break
            data = self._data(columns, rows, model)
            law = simplest(data.fitted(law.released(), 20), data)
            model = self._model(with_short_exponents(law, data), columns, data, rows)
            if model and model.loss > 0.999 * before:
                break
        if not model or not (finished := self.finish(model)) or finished.breach:
            return None
        length = data.count * np.log(max(model.loss, EXACT / 100)) + written_length(law)
        return Found(law, columns, 0, model, round(length, 4))

    def _data(self, columns: Columns, rows: View, guide: Model | Written) -> Data:
        """Weighted so that the squared error behaves as the loss does near the guide."""
        task, some = self.task, slice(0, rows.count, -(-rows.count // MAX_ROWS))
        scores = np.nan_to_num(rows.pad(guide.scores(rows)[0]), posinf=0.0, neginf=0.0)
        weights, y = task.whole_objective(rows).working(scores)[0], rows.pad(task.y[rows.positions])
        weights, y = rows.frame.divided(
            weights, y / (task.leaves.carrier_scale if task.leaves.carrier else 1)
        )
        return Data(columns.mixing @ rows.columns[:, some], y[some], weights[some])

    def _model(self, law: Law, columns: Columns, data: Data, rows: View) -> Written | None:
        """The shortest of its forms that are right in each row."""
        task, table = self.task, self.task.table
        signed = [table.inputs[place] for place in np.flatnonzero(table.box[:, 0] < 0).tolist()]
        parts = columns.expressions, data.is_signed[1:], task.leaves.carrier
        forms = forms_of(law, *parts, signed, task.rules.operators)
        models = [
            task.written(form, rows) for form in forms if table.has_values(form, rows.positions)
        ]
        least = min((model.loss for model in models), default=np.inf)
        return next((model for model in models if model.loss < 1.001 * least + EXACT), None)
