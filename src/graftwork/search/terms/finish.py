"""From a fitted model to the formula that is printed: in the user's units, simplified, rounded."""

import math
from typing import Any

import numpy as np

from graftwork.core.rows import Rows
from graftwork.core.store import CONSTANT, Store
from graftwork.core.tape import Tape
from graftwork.formula.algebra import Algebra, Linear, signed_sum
from graftwork.formula.expression import (
    Expression,
    Number,
    call,
    fold,
    from_steps,
    number,
    to_steps,
)
from graftwork.formula.rounding import round_constants, shortest
from graftwork.formula.simplify import simplify_exactly
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.task import Model, Task

ROUNDING_SHARE = 0.03  # of the model's error, by which rounding may move its predictions
FINEST = 1e-11  # share of the target's spread that counts as no error at all
SAMPLE_ROWS = 2000


class Finisher:
    def __init__(self, task: Task, positions: np.ndarray) -> None:
        self.task, self.algebra = task, Algebra(task.space.operators)
        positions = positions[:: -(-len(positions) // SAMPLE_ROWS)]
        self.scaled, self.rows = task.rows(positions), Rows(task.X[np.ix_(positions, task.used)])
        self.scales = dict(zip(task.inputs, task.scales.tolist(), strict=True))

    def __call__(self, model: Model) -> tuple[tuple[Expression, ...], tuple[Expression, ...]]:
        """The scores, and what must not be negative for them to hold, if they lack a proof."""
        error = 1.0 if self.task.n_classes else np.sqrt(model.loss)
        tolerance = max(ROUNDING_SHARE * error, FINEST) * self.task.y_scale
        scores = tuple(self._score(total, tolerance, model.proven) for total in model.sums)
        if model.limits:
            low, high = (limit * self.task.y_scale + self.task.y_level for limit in model.limits)
            floored = call("max", scores[0], number(shortest(low, tolerance)))
            scores = (call("min", floored, number(shortest(high, tolerance))),)
        conditions = () if model.proven else (c for s in scores for c in self._conditions(s))
        return scores, tuple(dict.fromkeys(conditions))

    def is_finite(self, scores: tuple[Expression, ...]) -> bool:
        numbers = (token.value for score in scores for token in score if isinstance(token, Number))
        return all(map(math.isfinite, numbers))

    def _tape(self, expressions: list[Expression]) -> Tape:
        store = Store(len(self.task.inputs))
        tokens = tuple(token for expression in expressions for token in expression)
        return Tape.of(store, store.build(to_steps(tokens, self.task.inputs)))

    def _values(self, tape: Tape, n_slopes: int = 0) -> np.ndarray:
        return tape.outputs(self.rows.columns, n_slopes)[:, : self.rows.count]

    def _is_safe(self, tape: Tape) -> bool:
        return bool(np.isfinite(tape.bounds(self.task.safe_box)).all())

    def _score(self, total: Sum, tolerance: float, proven: bool) -> Expression:
        task, linear = self.task, Linear()
        trees = np.split(total.tape.steps(), total.tape.ends + 1)
        for steps, weight in zip(trees, total.weights.tolist(), strict=False):
            term = from_steps([(int(op), value) for op, value in steps.tolist()], task.inputs)
            linear.add(self.algebra.linear(term, self.scales), weight * task.y_scale)
        wanted = total.scores(self.scaled.columns)[: self.rows.count] * task.y_scale + task.y_level
        signed = self.algebra.signed_terms(linear)
        signs = np.array([-1.0 if minus else 1.0 for minus, _ in signed])
        exact = [term for _, term in signed]

        tape = self._tape(exact)
        owners = tape.ends.searchsorted(np.flatnonzero(tape.ops == CONSTANT))
        values, slopes = np.split(self._values(tape, len(owners)), [len(exact)])
        # The intercept, which is set last, takes up whatever shifts all rows alike.
        budget = tolerance / np.sqrt(len(exact) + 1)
        kept = np.flatnonzero(values.std(axis=1) > budget)
        allowed = budget / (slopes.std(axis=1) * np.sqrt(np.bincount(owners)[owners]))
        terms: dict[Any, Expression] = dict(enumerate(exact))
        doubtful = kept
        for care in 10.0 ** -np.arange(9):  # slopes can mislead, so each rounding is checked
            if not len(doubtful):
                break
            tried = [
                round_constants(exact[k], allowed[owners == k].tolist(), care) for k in doubtful
            ]
            tape = self._tape(tried)
            good = (self._values(tape) - values[doubtful]).std(axis=1) <= 1.5 * budget
            good &= np.isfinite(tape.bounds(task.safe_box)[:, 0]) | (not proven)
            terms |= {k: term for k, term, fits in zip(doubtful, tried, good, strict=True) if fits}
            doubtful = doubtful[~good]
        rest = wanted - signs[kept] @ self._values(self._tape([terms[k] for k in kept]))
        intercept = shortest(float(rest.mean()), tolerance / 2)
        parts = [(signs[k] < 0, simplify_exactly(terms[k])) for k in kept]
        if intercept or not parts:
            parts.append((intercept < 0, number(abs(intercept))))
        return signed_sum(parts)

    def _conditions(self, score: Expression) -> list[Expression]:
        """Each operand that may fail keeps the sign that it has on the training rows."""
        conditions = []

        def visit(name: str, operands: list[Expression]) -> Expression:
            whole = call(name, *operands)
            if name in ("div", "sqrt", "log", "pow", "asin"):
                watched = operands[-1] if name == "div" else operands[0]
                if name == "asin":
                    watched = call("sub", number(1), call("abs", watched))
                tape = self._tape([watched])
                (low, high), values = tape.bounds(self.task.safe_box)[0], self._values(tape)
                if not (low > 0 or high < 0) and not self._is_safe(self._tape([whole])):
                    if values.min() >= 0:
                        conditions.append(watched)
                    elif values.max() <= 0:
                        conditions.append(call("neg", watched))
            return whole

        fold(score, lambda leaf: (leaf,), visit)
        return conditions
