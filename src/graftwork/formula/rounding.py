"""Constants with as few digits as keep the fit."""

import math

from graftwork.formula.expression import Expression, Number


def shortest(value: float, tolerance: float) -> float:
    """The number with the fewest significant digits within `tolerance` of `value`."""
    if abs(value) <= tolerance:
        return 0.0
    for digits in range(16):
        rounded = float(f"{value:.{digits}e}")
        if abs(rounded - value) <= tolerance:
            return rounded
    return value


def round_constants(expression: Expression, tolerances: list[float]) -> Expression:
    """Round the constants in their order, each to its tolerance; none of them to zero."""
    allowed = iter(tolerances)

    def rounded(value: float) -> Number:
        tolerance = next(allowed)
        tolerance = 0.0 if math.isnan(tolerance) else min(tolerance, 0.4 * abs(value))
        return Number(shortest(value, tolerance))

    return tuple(rounded(t.value) if isinstance(t, Number) else t for t in expression)
