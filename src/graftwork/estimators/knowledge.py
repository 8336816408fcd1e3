"""The parameters that hold an expert's knowledge, checked against the table."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import msgspec
import numpy as np

from graftwork.core.operators import OPERATORS
from graftwork.estimators import checks
from graftwork.formula.expression import Operation
from graftwork.formula.layout import ColumnSummary
from graftwork.formula.rounding import shortest
from graftwork.search.knowledge import losses
from graftwork.search.knowledge.constraints import Constraints
from graftwork.search.knowledge.losses import Huber, Own, RowLoss
from graftwork.search.knowledge.rules import Rules
from graftwork.search.knowledge.units import Units

FORGOTTEN_LOSS = "own"  # what a stored model has in place of a function
POISSON_FLOOR = 0.01  # of the least count above 0, or of the mean if that is less
_EXAMPLES = {
    **dict.fromkeys(
        ("required", "increasing", "decreasing"), "['dose', 'x0'], with columns by name"
    ),
    "costs": "{'sin': 3}, with whole numbers",
    "forbidden_nesting": "{'sin': ['sin', 'cos']}",
    "bounds": "(0, None)",
    "units": "{'speed': 'm/s'}",
    "target_unit": "'m/s'",
    "constant_units": "['m/s^2']",
}


def loss_of(loss: Any, y: np.ndarray) -> RowLoss:
    loss = Huber() if loss is Huber else loss
    if isinstance(loss, Huber):
        delta = loss.delta
        return Huber(
            delta if delta is None else checks.real("loss's delta", delta, 0, math.inf, False)
        )
    if callable(loss):
        own, spread = Own(loss), np.std(y) or 1.0
        try:
            excess = np.array([own.excess(y, y + shift * spread) for shift in (-0.01, 0.01, 1)])
        except TypeError as error:
            raise ValueError(
                f"loss(y, predicted) must take two arrays and return one: {error}."
            ) from error
        if (excess < -1e-9 * np.nanmax(np.abs(excess), initial=0)).any() or not (excess > 0).any():
            raise ValueError("loss(y, predicted) must be least where the prediction equals y.")
        return own
    if loss == FORGOTTEN_LOSS:
        raise ValueError("loss was a function, which a stored model does not hold. Set it again.")
    name = checks.one_of("loss, if no function,", loss, list(losses.NAMED))
    if name == "relative" and not y.all():
        raise ValueError(f"loss 'relative' divides by y, which is 0 in row {np.abs(y).argmin()}.")
    if name == "poisson" and (y.min() < 0 or not y.any()):
        raise ValueError("loss 'poisson' is for counts: y must not be negative, nor all 0.")
    return losses.NAMED[name]


def constraints_of(value: Any) -> Constraints:
    """From themselves or a dict, with their types checked."""
    fields = msgspec.structs.asdict(value) if isinstance(value, Constraints) else value or {}
    if not isinstance(fields, Mapping):
        raise ValueError(f"constraints must be a Constraints or a dict, not {value!r}.")
    fields = {
        checks.one_of("Each key of constraints", key, Constraints.__struct_fields__): fields[key]
        for key in fields
    }
    for key in ("required", "increasing", "decreasing", "constant_units"):
        fields[key] = [fields[key]] if isinstance(fields.get(key), str) else fields.get(key, ())
    if isinstance(nesting := fields.get("forbidden_nesting"), Mapping):
        fields["forbidden_nesting"] = {
            k: [v] if isinstance(v, str) else v for k, v in nesting.items()
        }
    try:
        plain = msgspec.to_builtins(
            fields, enc_hook=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)
        )
        constraints = msgspec.convert(plain, Constraints)
    except (TypeError, msgspec.ValidationError) as error:
        found = re.search(r"\$\.(\w+)", str(error))
        example = f"{found[1]} is written like {_EXAMPLES[found[1]]}" if found else error
        raise ValueError(f"constraints: {example}.") from None
    low, high = constraints.bounds
    constraints.bounds = None if low == -math.inf else low, None if high == math.inf else high
    return constraints


def rules_of(
    constraints: Constraints,
    operators: Mapping[str, Operation],
    max_size: int | None,
    columns: Sequence[ColumnSummary],
    n_classes: int,
) -> Rules:
    _check_operators(constraints, operators)
    _check_columns(constraints, {column.name: column for column in columns})
    if n_classes and constraints.bounds != (None, None):
        raise ValueError("constraints: bounds are for regression.")
    if n_classes > 2 and (constraints.increasing or constraints.decreasing):
        raise ValueError(
            "constraints: with more than two classes, no one score could be monotonic."
        )
    rules = Rules(constraints, operators, max_size, _units(constraints, columns, n_classes))
    # A weight, a constant, and the product of the columns.
    least = len(rules.bounded(())) + 2 * len(set(rules.required)) + 3
    if rules.required and least > rules.max_size:
        raise ValueError(
            f"max_size is {max_size}, but a search with those required needs at least {least}."
        )
    return rules


def with_bounds_checked(constraints: Constraints, loss: RowLoss, y: np.ndarray) -> Constraints:
    """An expected count must be above 0, which the formula shows as a lower bound."""
    low, high = constraints.bounds
    if loss is losses.poisson and (low is None or low <= 0):
        floor = POISSON_FLOOR * float(min(y.mean(), y[y > 0].min()))
        low = shortest(floor, floor / 2)
    ends = -math.inf if low is None else low, math.inf if high is None else high
    if not ends[0] < ends[1]:
        raise ValueError(f"constraints: the lower bound must be below the upper, not {ends}.")
    if y.max() < ends[0] or y.min() > ends[1]:
        raise ValueError(
            f"constraints: the bounds {ends} leave out all of y, {y.min():g} to {y.max():g}."
        )
    return msgspec.structs.replace(constraints, bounds=(low, high))


def _check_operators(constraints: Constraints, operators: Collection[str]) -> None:
    known = list(dict.fromkeys([*OPERATORS, *operators]))
    for name, cost in constraints.costs.items():
        own = OPERATORS.get(checks.one_of("constraints: each of costs", name, known))
        checks.whole(f"constraints: the cost of {name}", cost, own.printed_size if own else 1, 1000)
    for outer, inner in constraints.forbidden_nesting.items():
        for name in (outer, *inner):
            checks.one_of("constraints: each of forbidden_nesting", name, known)


def _check_columns(constraints: Constraints, columns: Mapping[str, ColumnSummary]) -> None:
    for key in ("required", "increasing", "decreasing", "units"):
        for name in getattr(constraints, key):
            column = columns[column_name(f"constraints: {key}", name, columns)]
            if key != "required" and column.labels is not None:
                raise ValueError(f"constraints: {key} names {name!r}, which holds text.")
            if (
                key == "required"
                and column.low == column.high
                and len(column.labels or ()) < 2
                and not column.has_gaps
            ):
                raise ValueError(
                    f"constraints: {name!r} is required, but is the same in every row."
                )
    if both := set(constraints.increasing) & set(constraints.decreasing):
        raise ValueError(f"constraints: {min(both)!r} is both increasing and decreasing.")


def column_name(owner: str, name: str, columns: Collection[str], advice: str = "") -> str:
    if name not in columns:
        close = [column for column in columns if column.casefold() == name.casefold()]
        close = close or get_close_matches(name, columns, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"{owner} names {name!r}, which is no column of X.{hint}{advice}")
    return name


def _units(
    constraints: Constraints, columns: Sequence[ColumnSummary], n_classes: int
) -> Units | None:
    if not constraints.units and constraints.target_unit is None and not constraints.constant_units:
        return None
    if absent := [c.name for c in columns if c.low is not None and c.name not in constraints.units]:
        raise ValueError(f"constraints: units lacks {absent[0]!r}. A pure number has the unit '1'.")
    if (constraints.target_unit is None) != bool(n_classes):
        problem = "is for regression" if n_classes else "is needed with units; '1' is a pure number"
        raise ValueError(f"constraints: target_unit {problem}.")
    return Units(constraints.units, constraints.target_unit or "", constraints.constant_units)
