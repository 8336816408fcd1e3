"""What the training rows say of a formula beyond them: where it holds, and which caps are idle."""

import numpy as np

from graftwork.formula.expression import Custom, Expression, call, fold, number
from graftwork.search.table import Table


def conditions(score: Expression, table: Table, positions: np.ndarray) -> list[Expression]:
    """What must not be negative: each operand that may fail keeps the sign it has on these rows."""
    found = []

    def visit(name: str, operands: list[Expression]) -> Expression:
        whole = call(name, *operands)
        if name in ("div", "sqrt", "log", "pow", "asin"):
            watched = operands[-1] if name == "div" else operands[0]
            if name == "asin":
                watched = call("sub", number(1), call("abs", watched))
            (low, high), values = (
                table.safe_bounds([watched])[0],
                table.values([watched], positions),
            )
            if not (low > 0 or high < 0) and not table.is_safe([whole]):
                if values.min() >= 0:
                    found.append(watched)
                elif values.max() <= 0:
                    found.append(call("neg", watched))
        return whole

    fold(score, lambda leaf: (leaf,), visit)
    return found


def without_idle_caps(term: Expression, table: Table, positions: np.ndarray) -> Expression:
    """A cap that no row reaches tames a noisy fit, but would spoil an exact one further out."""

    def visit(operator: str | Custom, operands: list[Expression]) -> Expression:
        whole = call(operator, *operands)
        if operator in ("min", "max"):
            own, *sides = table.values([whole, *operands], positions)
            return next(
                (o for o, side in zip(operands, sides, strict=True) if (side == own).all()), whole
            )
        return whole

    return fold(term, lambda leaf: (leaf,), visit, visit)
