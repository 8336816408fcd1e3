"""Where a formula without a proof can be trusted."""

import numpy as np

from graftwork.formula.expression import Expression, call, fold, number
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
