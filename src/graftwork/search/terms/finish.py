"""From a fitted model to the formula that is printed: in the user's units, simplified, rounded."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from graftwork.formula.algebra import Algebra, Expanding, Linear, signed_sum
from graftwork.formula.expression import (
    Apply,
    Expression,
    Number,
    call,
    from_steps,
    names_in,
    number,
    size,
)
from graftwork.formula.plain import plain_values, with_plain_forms
from graftwork.formula.rounding import round_constants, shortest
from graftwork.formula.simplify import simplify_exactly, tidied
from graftwork.search.terms.domain import conditions, without_idle_caps
from graftwork.search.terms.fitting import Sum
from graftwork.search.terms.models import Model, Written
from graftwork.search.terms.task import Task

ROUNDING_SHARE = 0.03  # of the model's error, by which rounding may move its predictions
FINEST = 1e-11  # share of the target's spread that counts as no error at all
ROUNDING_NOISE = 1e-6  # an error below this share of the spread may be doubled
SAMPLE_ROWS = 2000


class Finished(NamedTuple):
    scores: tuple[Expression, ...]
    domain: tuple[Expression, ...]  # what must not be negative for them to hold
    proven: bool
    breach: str | None  # the constraint that it breaks
    constants: tuple[float, ...]  # of a whole formula, in their order, before any is rewritten

    @property
    def size(self) -> int:
        return sum(map(size, self.scores))


class Leeway(NamedTuple):
    """How far predictions may move."""

    tolerance: float
    shares: np.ndarray  # of the rows
    is_centred: bool  # an intercept, set last, takes up what shifts all rows alike

    def spread(self, matrix: np.ndarray) -> np.ndarray:
        matrix = matrix - (matrix @ self.shares)[..., None] if self.is_centred else matrix
        largest = np.abs(matrix).max(axis=-1) + 1e-320  # squares could leave a double's range
        return largest * np.sqrt((matrix / largest[..., None]) ** 2 @ self.shares)


class Finisher:
    def __init__(self, task: Task, positions: np.ndarray) -> None:
        self.task, self.table, self.rules = task, task.table, task.rules
        self.rows = task.rows(positions[:: -(-len(positions) // SAMPLE_ROWS)])
        pairs = zip(task.leaves.expressions, task.leaves.scales, strict=True)
        self.leaves = [call("div", leaf, number(scale)) for leaf, scale in pairs]
        self.algebra = Algebra(task.rules.operators)

    def __call__(self, model: Model | Written) -> Finished | None:
        """None if it lacks a value in some row, or a double cannot hold one of its constants."""
        try:
            leeway = self._leeway(model)
            if isinstance(model, Written):
                rounded = self._whole(model, leeway)
                scores = [simplify_exactly(rounded) if model.is_law else tidied(rounded)]
                constants = tuple(token.value for token in rounded if isinstance(token, Number))
            else:
                scores, constants = self._sums(model, leeway), ()
        except ArithmeticError:
            return None
        if _is_exact(model) or (isinstance(model, Written) and model.is_law):
            plain = [with_plain_forms(score, self.rules.operators) for score in scores]
            scores = scores if self._breach(plain) else plain
        breach, scores = self._breach(scores), list(map(self._bounded, scores))
        is_as_proven = isinstance(model, Model) and not self.rules.units and not _is_exact(model)
        if (model.proven and is_as_proven) or self.table.is_safe(scores):
            return Finished(tuple(scores), (), True, breach, constants)
        positions = self.rows.positions
        if not all(self.table.has_values(score, positions) for score in scores):
            return None
        domain = (one for score in scores for one in conditions(score, self.table, positions))
        return Finished(tuple(scores), tuple(dict.fromkeys(domain)), False, breach, constants)

    def _bounded(self, score: Expression) -> Expression:
        bounded = self.rules.bounded(score)
        return simplify_exactly(bounded) if len(score) == 1 else bounded

    def _breach(self, scores: list[Expression]) -> str | None:
        if sum(self.rules.cost(self._bounded(score)) for score in scores) > self.rules.max_size:
            return "it is larger than max_size"
        return self.rules.breach(scores, self.table)

    def _leeway(self, model: Model | Written) -> Leeway:
        task, rows = self.task, self.rows
        weights, error = rows.weights, 1.0
        if not task.n_classes:  # rows count as the loss makes them count
            objective = task.whole_objective(rows)
            weights = objective.working(rows.pad(model.scores(rows)[0]))[0]
            error = np.sqrt(model.loss / weights.sum())
        tolerance = max((ROUNDING_SHARE if error > ROUNDING_NOISE else 1.0) * error, FINEST)
        if not np.isfinite(tolerance):
            raise ArithmeticError
        is_centred = isinstance(model, Model) and not task.leaves.carrier
        return Leeway(tolerance * task.y_scale, weights[: rows.count] / weights.sum(), is_centred)

    def _whole(self, model: Written, leeway: Leeway) -> Expression:
        """What the user typed, and what has snapped in a law, stays as it is."""
        numbers = _numbers(model.expression)
        if model.constants is not None:
            kept = {value: value for value in numbers - set(model.constants)}
        else:
            kept = {value: value for value in _exponents(model.expression)} | plain_values(numbers)
        (rounded,) = self._rounded(
            [model.expression], leeway, model.proven, kept, droppable=False
        ).values()
        return rounded

    def _sums(self, model: Model, leeway: Leeway) -> list[Expression]:
        task = self.task
        layouts = [(self.algebra, False), *[(self.algebra, True)] * bool(task.leaves.carrier)]
        layouts += [(Expanding(self.rules.operators), False)] * _is_exact(model)  # terms may cancel
        scores = [
            min(
                (self._score(total, model, leeway, *layout) for layout in layouts),
                key=self.rules.cost,
            )
            for total in model.sums
        ]
        if model.limits:
            ends = (limit * task.y_scale + task.y_level for limit in model.limits)
            low, high = (number(shortest(end, leeway.tolerance)) for end in ends)
            return [call("min", call("max", scores[0], low), high)]
        return scores

    def _score(
        self, total: Sum, model: Model, leeway: Leeway, algebra: Algebra, is_carrier_outside: bool
    ) -> Expression:
        task, rows = self.task, self.rows
        linear = self._linear(total, algebra, is_carrier_outside, _is_exact(model))
        signed = algebra.signed_terms(linear)
        signed += [(linear.constant < 0, number(abs(linear.constant)))] * bool(
            task.leaves.carrier and linear.constant
        )
        numbers = set().union(*(_numbers(term) for _, term in signed))
        kept = plain_values(numbers) if self.rules.units or _is_exact(model) else {}
        terms = self._rounded([term for _, term in signed], leeway, model.proven, kept)
        signs = np.array([-1.0 if signed[k][0] else 1.0 for k in terms])
        wanted = rows.frame._replace(limits=None)(total.scores(rows.columns))[: rows.count]
        rest = wanted * task.y_scale + task.y_level - signs @ self._values(list(terms.values()))
        rounding = 1e-7 * task.y_scale + 1e-14 * abs(task.y_level)
        if not leeway.spread(rest) <= 10 * leeway.tolerance + rounding:
            raise ArithmeticError
        intercept = shortest(float(rest @ leeway.shares), leeway.tolerance / 2) * leeway.is_centred
        parts = [(signed[k][0], simplify_exactly(term)) for k, term in terms.items()]
        if intercept or not parts:
            parts.append((intercept < 0, number(abs(intercept))))
        return signed_sum(parts)

    def _linear(
        self, total: Sum, algebra: Algebra, is_carrier_outside: bool, is_exact: bool
    ) -> Linear:
        """The sum in the user's units. Its constant is right only under a carrier."""
        task, linear = self.task, Linear()
        trees = np.split(total.tape.steps(), total.tape.ends + 1)
        for steps, weight in zip(trees, total.weights.tolist(), strict=False):
            if weight:
                term = from_steps(steps.tolist(), self.leaves, self.rules.operators.values())
                term = (
                    without_idle_caps(term, self.table, self.rows.positions) if is_exact else term
                )
                linear.add(algebra.linear(term), weight * task.y_scale)
        if not task.leaves.carrier:
            return linear
        linear.constant += total.intercept * task.y_scale
        carrier = call("div", task.leaves.carrier, number(task.leaves.carrier_scale))
        if is_carrier_outside:
            return algebra.linear(call("mul", carrier, algebra.write(linear)))
        whole = Linear().add(algebra.linear(carrier), linear.constant)
        for minus, term in algebra.signed_terms(linear):
            whole.add(algebra.linear(call("mul", carrier, term)), -1.0 if minus else 1.0)
        return whole

    def _values(self, expressions: list[Expression], n_slopes: int = 0) -> np.ndarray:
        return self.table.values(expressions, self.rows.positions, n_slopes)

    def _rounded(
        self,
        exact: list[Expression],
        leeway: Leeway,
        proven: bool,
        kept: Mapping[float, float],
        droppable: bool = True,
    ) -> dict[Any, Expression]:
        """The terms that matter, by position, with as few digits as the leeway allows."""
        counts = np.array([sum(isinstance(token, Number) for token in term) for term in exact], int)
        owners = np.arange(len(exact)).repeat(counts)
        values, slopes = np.split(self._values(exact, len(owners)), [len(exact)])
        budget = leeway.tolerance / np.sqrt(len(exact) + 1)
        matters = (leeway.spread(values) > budget) | (not droppable)
        for name in self.rules.required:
            holders = np.array([name in names_in(term) for term in exact], bool)
            matters |= holders & ~(matters & holders).any()
        allowed = budget / (leeway.spread(slopes) * np.sqrt(counts[owners]))
        allowed_in = np.split(allowed, counts.cumsum())
        doubtful = np.flatnonzero(matters)
        terms: dict[Any, Expression] = {k: exact[k] for k in doubtful}
        for care in 10.0 ** -np.arange(9):  # slopes can mislead, so each rounding is checked
            if not len(doubtful):
                break
            tried = [
                round_constants(exact[k], allowed_in[k].tolist(), care, kept) for k in doubtful
            ]
            good = leeway.spread(self._values(tried) - values[doubtful]) <= 1.5 * budget
            good &= np.isfinite(self.table.safe_bounds(tried)[:, 0]) | (
                not proven or bool(self.rules.units)
            )
            terms |= {k: term for k, term, fits in zip(doubtful, tried, good, strict=True) if fits}
            doubtful = doubtful[~good]
        return terms


def _is_exact(model: Model | Written) -> bool:
    """A long sum on a wide table can meet its rows without being right."""
    return isinstance(model, Model) and model.loss < ROUNDING_NOISE**2 and model.size <= 200


def _numbers(expression: Expression) -> set[float]:
    return {token.value for token in expression if isinstance(token, Number)}


def _exponents(expression: Expression) -> set[float]:
    pairs = pairwise(expression)
    return _numbers(tuple(token for token, after in pairs if after == Apply("pow")))
