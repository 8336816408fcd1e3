"""Physical units: checking a formula, and setting a search up so that it cannot break them.

By Buckingham's theorem a consistent formula is a carrier, a product of columns with the target's
dimension, times any function of dimensionless products. The search gets those as its leaves.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import null_space

from graftwork.core.dimensions import Dimension, alike
from graftwork.core.operators import OPERATORS
from graftwork.formula.algebra import Algebra, chain
from graftwork.formula.evaluation import constant_value
from graftwork.formula.expression import Column, Expression, Input, Number, call, fold, number
from graftwork.search.table import Table

MAX_BASES = 200  # choices of the columns that the others are measured against
SPARE_GROUPS = 12  # beyond the fewest that would do, since each may make a formula shorter


@cache
def _registry() -> Any:
    import pint  # slow to load

    registry: Any = pint.UnitRegistry()
    registry.define("currency = [currency] = _ = dollar = euro = USD = EUR = GBP = JPY = CNY")
    return registry


def _dimensionality(owner: str, unit: str) -> dict[str, float]:
    registry = _registry()
    # pint works out any power in a unit, however many digits it would have.
    if len(unit) > 100 or any(
        part.strip(" ()+-.0123456789") == "" for part in unit.replace("**", "^").split("^")[1:-1]
    ):
        raise ValueError(f"The unit of {owner} is too long, or raises a power to a power.")
    try:
        parsed = registry.parse_units(unit)
        is_shifted = registry.Quantity(0.0, parsed).to_base_units().magnitude != 0
    except Exception as error:  # pint's parser raises errors of many kinds
        raise ValueError(f"The unit of {owner}, {unit!r}, is not understood: {error}.") from None
    if is_shifted and parsed.dimensionality:
        raise ValueError(
            f"The unit of {owner}, {unit!r}, does not start at zero, so its ratios mean nothing. "
            "Convert a temperature to kelvin, or declare a difference as delta_degC."
        )
    return dict(parsed.dimensionality)


Group = list[Expression]  # a dimensionless product and its reciprocal, as far as they have values


class Layout(NamedTuple):
    carrier: Expression | None  # None if the target is dimensionless
    groups: list[Expression]


class Units:
    """Dimensions count only as far as the units that constants may have cannot make up for them."""

    def __init__(self, columns: Mapping[str, str], target: str, constants: Sequence[str]) -> None:
        named = [*((repr(name), unit) for name, unit in columns.items()), ("the target", target)]
        parsed = [_dimensionality(*pair) for pair in named + [("a constant", u) for u in constants]]
        bases = sorted({base for unit in parsed for base in unit}) or [""]
        vectors = np.array([[float(unit.get(base, 0)) for base in bases] for unit in parsed])
        kept = null_space(np.vstack([vectors[len(named) :], np.zeros(len(bases))]))
        *own, self.target = np.pad(vectors[: len(named)] @ kept, ((0, 0), (0, 1)))
        self.columns = dict(zip(columns, own, strict=True))

    def of(self, leaf: Input | Number) -> Dimension:
        return self.columns[leaf.name] if isinstance(leaf, Column) else 0.0 * self.target

    def is_consistent(self, score: Expression) -> bool:
        Part = tuple[Dimension, float]  # with its value, or NaN if it is no constant

        def leaf(token: Input | Number) -> Part:
            return self.of(token), token.value if isinstance(token, Number) else math.nan

        def apply(name: str, operands: list[Part]) -> Part:
            (a, a_value), (b, b_value) = operands[0], operands[-1]
            if not math.isnan(a_value + b_value):
                return a, constant_value(call(name, *(number(value) for _, value in operands)))
            if name in ("min", "max") and 0 in (a_value, b_value):  # 0 is 0 in any unit
                return a + b, math.nan
            return OPERATORS[name].units(a, b, b_value), math.nan

        dimension, value = fold(score, leaf, apply)
        return value == 0 or not np.isnan(alike(dimension, self.target)).any()

    def layout(self, table: Table, operators: Sequence[str]) -> Layout:
        dimensions = np.array([self.of(leaf) for leaf in table.inputs])
        has_unit = np.abs(dimensions).sum(axis=1) > 1e-9
        products = _Products(table, dimensions, np.flatnonzero(has_unit), Algebra(operators))
        if products.exponents(products.columns, self.target) is None:
            raise ValueError(
                "No product of the columns has the target's unit, so no formula is consistent. If "
                "the law has a constant with a unit, add it as a column or list the unit in "
                "constant_units."
            )
        carriers, group_sets = products.by_each_basis(self.target)
        if not carriers:
            raise ValueError(
                "Each product of the columns with the target's unit divides by a column that "
                "holds 0, or takes a root of a negative one. Add a scale as a column, or list "
                "its unit in constant_units."
            )
        # A sum of terms cannot turn a group over for free, so it gets both ways up.
        first = min(group_sets, key=lambda groups: (-len(groups), sum(len(g[0]) for g in groups)))
        fewest = [group[0] for group in first]
        spare = [way for group in first for way in group[1:]]
        spare += sorted(
            (way for groups in group_sets for group in groups for way in group), key=len
        )
        pure: list[Expression] = [
            (table.inputs[place],) for place in np.flatnonzero(~has_unit).tolist()
        ]
        carrier = min(carriers, key=len)
        return Layout(
            None if carrier == number(1) else carrier,
            pure + list(dict.fromkeys(fewest + spare))[: len(fewest) + SPARE_GROUPS],
        )


class _Products:
    """Power products of the columns that have a unit."""

    def __init__(
        self, table: Table, dimensions: np.ndarray, columns: np.ndarray, algebra: Algebra
    ) -> None:
        self.table, self.dimensions, self.algebra = table, dimensions, algebra
        self.is_positive = table.box[:, 0] > 0
        self.is_zero = (table.X[: table.n_training] == 0).any(axis=0) | (table.box == 0).any(axis=1)
        self.columns = sorted(columns.tolist(), key=lambda place: not self.is_positive[place])

    def exponents(self, places: Sequence[int], wanted: Dimension) -> np.ndarray | None:
        own = self.dimensions[list(places)].T
        exponents = np.linalg.lstsq(own, wanted)[0]
        return exponents if np.allclose(own @ exponents, wanted) else None

    def by_each_basis(self, target: Dimension) -> tuple[list[Expression], list[list[Group]]]:
        """Carriers, and sets of groups that each hold all that there is to know."""
        rank = int(np.linalg.matrix_rank(self.dimensions, 1e-9))
        bases = (
            basis
            for basis in islice(combinations(self.columns, rank), 50 * MAX_BASES)
            if not rank or np.linalg.matrix_rank(self.dimensions[list(basis)], 1e-9) == rank
        )
        carriers, group_sets = [], []
        for basis in islice(bases, max(1, 10 * MAX_BASES // max(10, len(self.columns)))):
            carriers.append(self._written(self._powers(basis, target)))
            others = (place for place in self.columns if place not in basis)
            groups = (
                self._group({o: Fraction(1)} | self._powers(basis, -self.dimensions[o]))
                for o in others
            )
            group_sets.append([group for group in groups if group])
        return [carrier for carrier in carriers if carrier], group_sets

    def _powers(self, basis: Sequence[int], wanted: Dimension) -> dict[int, Fraction]:
        exponents = np.linalg.lstsq(self.dimensions[list(basis)].T, wanted)[0]
        fractions = (Fraction(exponent).limit_denominator(60) for exponent in exponents)
        return {place: power for place, power in zip(basis, fractions, strict=True) if power}

    def _group(self, powers: dict[int, Fraction]) -> Group:
        """With whole exponents. The way up that divides by positive columns comes first."""
        whole = math.lcm(*(power.denominator for power in powers.values()))
        sides = [{p: power * side * whole for p, power in powers.items()} for side in (1, -1)]
        sides.sort(key=lambda own: sum(not self.is_positive[p] for p in own if own[p] < 0))
        return [way for way in map(self._written, sides) if way]

    def _written(self, powers: dict[int, Fraction]) -> Expression | None:
        """None if it has no value in some row."""
        factors = [number(1)]
        for place, power in sorted(powers.items()):
            is_root = power.denominator > 1
            if (power < 0 and self.is_zero[place]) or (is_root and self.table.box[place, 0] < 0):
                return None
            factors.append(call("pow", (self.table.inputs[place],), number(float(power))))
        return self.algebra.simplified(chain("mul", factors))
