"""From a fitted model to the formula that is printed: in the user's units, simplified, rounded."""

from typing import Any, NamedTuple

import numpy as np

from graftwork.core.rows import Rows
from graftwork.core.store import CONSTANT, Store
from graftwork.core.tape import Tape
from graftwork.formula.algebra import Algebra, Factoring, Linear, signed_sum
from graftwork.formula.expression import (
    Expression,
    call,
    fold,
    from_steps,
    number,
    size,
    to_steps,
)
from graftwork.formula.rounding import round_constants, shortest
from graftwork.formula.simplify import simplify_exactly
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.task import Model, Task, is_proven

ROUNDING_SHARE = 0.03  # of the model's error, by which rounding may move its predictions
FINEST = 1e-11  # share of the target's spread that counts as no error at all
ROUNDING_NOISE = 1e-6  # an error below this share of the spread may be doubled
SAMPLE_ROWS = 2000


class Finished(NamedTuple):
    scores: tuple[Expression, ...]
    domain: tuple[Expression, ...]  # what must not be negative for them to hold
    proven: bool


class Finisher:
    def __init__(self, task: Task, positions: np.ndarray) -> None:
        self.task = task
        positions = positions[:: -(-len(positions) // SAMPLE_ROWS)]
        self.scaled, self.rows = task.rows(positions), Rows(task.unscaled(positions))
        self.scales = dict(zip(task.inputs, task.scales.tolist(), strict=True))

    def __call__(self, model: Model, is_law: bool) -> Finished | None:
        """None if a double cannot hold the constants in the user's units."""
        try:
            return self._finished(model, is_law)
        except ArithmeticError:
            return None

    def _finished(self, model: Model, is_law: bool) -> Finished:
        error = 1.0 if self.task.n_classes else np.sqrt(model.loss)
        share = ROUNDING_SHARE if error > ROUNDING_NOISE else 1.0
        tolerance = max(share * error, FINEST) * self.task.y_scale
        operators = self.task.space.operators
        algebras = [*[Factoring(operators)] * is_law, Algebra(operators)]
        scores = tuple(
            min(
                (self._score(total, a, tolerance, model.proven, is_law) for a in algebras), key=size
            )
            for total in model.sums
        )
        if model.limits:
            low, high = (limit * self.task.y_scale + self.task.y_level for limit in model.limits)
            floored = call("max", scores[0], number(shortest(low, tolerance)))
            scores = (call("min", floored, number(shortest(high, tolerance))),)
        if model.proven or self._is_safe(list(scores)):
            return Finished(scores, (), True)
        conditions = (condition for score in scores for condition in self._conditions(score))
        return Finished(scores, tuple(dict.fromkeys(conditions)), False)

    def _tape(self, expressions: list[Expression]) -> Tape:
        store = Store(len(self.task.inputs))
        tokens = tuple(token for expression in expressions for token in expression)
        return Tape.of(store, store.build(to_steps(tokens, self.task.inputs)))

    def _values(self, tape: Tape, n_slopes: int = 0) -> np.ndarray:
        return tape.outputs(self.rows.columns, n_slopes)[:, : self.rows.count]

    def _is_safe(self, expressions: list[Expression]) -> bool:
        return is_proven(self._tape(expressions), self.task.safe_box)

    def _score(
        self, total: Sum, algebra: Algebra, tolerance: float, proven: bool, is_law: bool
    ) -> Expression:
        task, linear = self.task, Linear()
        trees = np.split(total.tape.steps(), total.tape.ends + 1)
        for steps, weight in zip(trees, total.weights.tolist(), strict=False):
            term = from_steps([(int(op), value) for op, value in steps.tolist()], task.inputs)
            linear.add(algebra.linear(term, self.scales), weight * task.y_scale)
        wanted = total.scores(self.scaled.columns)[: self.rows.count] * task.y_scale + task.y_level
        signed = algebra.signed_terms(linear)
        signs = np.array([-1.0 if minus else 1.0 for minus, _ in signed])
        exact = [term for _, term in signed]

        tape = self._tape(exact)
        owners = tape.ends.searchsorted(np.flatnonzero(tape.ops == CONSTANT))
        values, slopes = np.split(self._values(tape, len(owners)), [len(exact)])

        def spread(matrix: np.ndarray) -> np.ndarray:
            """An intercept, set last, takes up what shifts all rows alike. A law may have none."""
            return matrix.std(axis=-1) if has_intercept else np.sqrt((matrix**2).mean(axis=-1))

        has_intercept = not is_law or abs(linear.constant) > tolerance
        budget = tolerance / np.sqrt(len(exact) + 1)
        kept = np.flatnonzero(spread(values) > budget)
        allowed = budget / (spread(slopes) * np.sqrt(np.bincount(owners)[owners]))
        terms: dict[Any, Expression] = dict(enumerate(exact))
        doubtful = kept
        for care in 10.0 ** -np.arange(9):  # slopes can mislead, so each rounding is checked
            if not len(doubtful):
                break
            tried = [
                round_constants(exact[k], allowed[owners == k].tolist(), care) for k in doubtful
            ]
            tape = self._tape(tried)
            good = spread(self._values(tape) - values[doubtful]) <= 1.5 * budget
            good &= np.isfinite(tape.bounds(task.safe_box)[:, 0]) | (not proven)
            terms |= {k: term for k, term, fits in zip(doubtful, tried, good, strict=True) if fits}
            doubtful = doubtful[~good]
        rest = wanted - signs[kept] @ self._values(self._tape([terms[k] for k in kept]))
        if not spread(rest) <= 10 * tolerance + 1e-7 * task.y_scale:
            raise ArithmeticError
        intercept = shortest(float(rest.mean()), tolerance / 2) if has_intercept else 0.0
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
                if not (low > 0 or high < 0) and not self._is_safe([whole]):
                    if values.min() >= 0:
                        conditions.append(watched)
                    elif values.max() <= 0:
                        conditions.append(call("neg", watched))
            return whole

        fold(score, lambda leaf: (leaf,), visit)
        return conditions
