"""Constants with as few digits as keep the fit."""

from collections.abc import Mapping

import numpy as np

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


def round_constants(
    expression: Expression, tolerances: list[float], care: float, kept: Mapping[float, float]
) -> Expression:
    """Round the constants in their order, each to `care` times its tolerance; none to zero.

    Those in `kept` get the values that it has for them.
    """
    values = [token.value for token in expression if isinstance(token, Number)]
    least: dict[float, float] = {}  # equal constants stay equal
    for value, tolerance in zip(values, tolerances, strict=True):
        least[value] = np.fmin(least.get(value, 0.4 * abs(value)), tolerance)
    rounded = {value: kept.get(value, shortest(value, care * least[value])) for value in least}
    return tuple(Number(rounded[t.value]) if isinstance(t, Number) else t for t in expression)
