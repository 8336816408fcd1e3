"""Checking constraints: on the terms of a search, and on the formula that is printed."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from graftwork.core.operators import CODES, by_code
from graftwork.core.store import VARIABLE, Step
from graftwork.core.tape import Tape
from graftwork.formula.expression import (
    Column,
    Expression,
    Operation,
    call,
    code,
    names_in,
    number,
    token_size,
)
from graftwork.search.knowledge.constraints import Constraints
from graftwork.search.knowledge.monotonic import is_monotonic
from graftwork.search.knowledge.units import Units
from graftwork.search.table import Table


class Rules:
    """Constraints whose names are known to be right."""

    def __init__(
        self,
        constraints: Constraints,
        operators: Mapping[str, Operation],
        max_size: int | None,
        units: Units | None = None,
    ) -> None:
        self.operators, self.max_size, self.units = operators, max_size or math.inf, units
        self.required = constraints.required
        self.bounds = constraints.bounds
        self.costs = constraints.costs
        self.directions = dict.fromkeys(constraints.increasing, 1) | dict.fromkeys(
            constraints.decreasing, -1
        )
        self.codes = CODES | {name: code(operation) for name, operation in operators.items()}
        self.nesting = constraints.forbidden_nesting
        self.operator_costs = by_code(lambda operator: float(operator.printed_size), 1.0)
        self.operator_costs[[self.codes[name] for name in self.costs]] = list(self.costs.values())

    def cost(self, expression: Expression) -> int:
        """Its size, unless some operators cost more."""
        return sum(
            self.costs.get(token.operator, token_size(token))
            if isinstance(token, Operation)
            else token_size(token)
            for token in expression
        )

    def bounded(self, score: Expression) -> Expression:
        for name, bound in zip(("max", "min"), self.bounds, strict=True):
            score = score if bound is None else call(name, score, number(bound))
        return score

    def misnested(self, tape: Tape, outer: str) -> np.ndarray:
        """Which trees have, inside the operator `outer`, one that is forbidden there."""
        seen = np.r_[
            0, np.isin(tape.ops, [self.codes[name] for name in self.nesting[outer]]).cumsum()
        ]
        steps = (tape.ops == self.codes[outer]) & (seen[:-1] > seen[tape.starts()])
        return _any_in_each_tree(steps, tape)

    def breach(self, scores: Sequence[Expression], table: Table) -> str | None:
        """Which constraint a formula breaks, other than its bounds and its size."""
        read = set().union(*map(names_in, scores))
        if absent := [name for name in self.required if name not in read]:
            return f"it lacks {absent[0]!r}"
        if self.units and not all(map(self.units.is_consistent, scores)):
            return "its units are not consistent"
        for outer, inner in self.nesting.items():
            if self.misnested(table.tape(scores)[0], outer).any():
                return f"it has {' or '.join(inner)} inside {outer}"
        for name, direction in self.directions.items():
            if name in read and not is_monotonic(scores[0], name, direction, table):
                trend = "increasing" if direction > 0 else "decreasing"
                return f"it cannot be proven {trend} in {name!r}"
        return None


def _any_in_each_tree(steps: np.ndarray, tape: Tape) -> np.ndarray:
    return np.diff(steps.cumsum(axis=0)[tape.ends], axis=0, prepend=0) > 0


class Guard:
    """Keeps a sum within the rules term by term, so that the search wastes no time outside them."""

    def __init__(
        self,
        rules: Rules,
        leaves: Sequence[Expression],
        box: np.ndarray,
        at_hand: set[str],
        room: float,
    ) -> None:
        """The leaves range over `box`. The columns `at_hand` are in any formula anyway."""
        self.rules, self.box, self.room = rules, box, room
        required = [name for name in rules.required if name not in at_hand]
        self.holders = np.array(
            [[name in names_in(leaf) for name in required] for leaf in leaves], bool
        )
        # Under units a column is part of several leaves, and only the whole formula is checked.
        self.directions = {
            place: rules.directions[leaf[0].name]
            for place, leaf in enumerate(leaves)
            if isinstance(leaf[0], Column) and leaf[0].name in rules.directions and not rules.units
        }

    def unless_idle(self) -> "Guard | None":
        return self if self.holders.size or self.directions or self.rules.nesting else None

    def first_terms(self, leaf_costs: np.ndarray, overhead: int) -> list[Step]:
        """A few leaves that hold every required column: apart or, in little room, as a product."""
        places = np.unique(self.holders.argmax(axis=0))
        steps: list[Step] = [(VARIABLE, place) for place in places.tolist()]
        fits = 1 + (leaf_costs[places] + overhead).sum() <= self.room
        return steps if fits else steps + [(CODES["mul"], 0.0)] * (len(steps) - 1)

    def holds(self, tape: Tape) -> np.ndarray:
        """For each term, which required columns it reads."""
        leaves = np.where(tape.ops == VARIABLE, tape.values, 0).astype(int)
        return _any_in_each_tree(self.holders[leaves] & (tape.ops == VARIABLE)[:, None], tape)

    def signs(self, tape: Tape) -> np.ndarray:
        """The sign that each term's weight must have: 0 for either, and NaN for none."""
        may_add, may_subtract = np.ones((2, len(tape.ends)), bool)
        for place, direction in self.directions.items():
            slopes = direction * tape.slope_bounds(self.box, place)
            may_add &= (slopes >= 0).all(axis=1)
            may_subtract &= (slopes <= 0).all(axis=1)
        signs = np.where(may_add | may_subtract, 1.0 * may_add - may_subtract, np.nan)
        for outer in self.rules.nesting:
            signs[self.rules.misnested(tape, outer)] = np.nan
        return signs
