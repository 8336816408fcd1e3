"""Branch-free elementary functions. The C library's are scalar calls, which stop vectorising."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from graftwork.core.jit import COMPILED, inline

# Past this size the argument of sin and cos cannot be reduced with three doubles of pi.
REDUCIBLE = 1e13

# Adding this rounds to a whole number and leaves that number in the low bits.
_ROUNDER = 1.5 * 2.0**52
_LN2, _LN2_REST = math.log(2), 2.3190468138462996e-17
_PI_REST, _PI_LAST = 1.2246467991473532e-16, -2.9947698097183397e-33
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

# Taylor coefficients, highest power first, long enough for full double precision.
_EXP = tuple(1 / math.factorial(n) for n in range(13, 0, -1))
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(10, 0, -1))
_ATANH = tuple(2 / (2 * n + 1) for n in range(10, -1, -1))
_ASIN = tuple(math.comb(2 * n, n) / 4**n / (2 * n + 1) for n in range(23, -1, -1))


def _fused_horner(_: Any, x: Any, coefficients: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, *rest = cgutils.unpack_tuple(builder, values[1])
        for coefficient in rest:
            total = builder.fma(total, values[0], coefficient)
        return total

    return types.float64(types.float64, coefficients), generate


# horner(x, (a, b)) is a*x + b with a single rounding, which range reduction relies on.
horner: Any = (
    intrinsic(_fused_horner)
    if COMPILED
    else lambda x, coefficients: np.float64(np.polyval(np.array(coefficients, np.longdouble), x))
)


@inline
def _bits(x: float) -> Any:
    return np.float64(x).view(np.int64)


@inline
def _from_bits(bits: int) -> Any:
    return np.int64(bits).view(np.float64)


@inline
def _split_exp(x: float) -> tuple[int, float]:
    """k and q such that exp(x) = 2^k * (1 + q)."""
    shifted = x * (1 / _LN2) + _ROUNDER
    k = shifted - _ROUNDER
    r = horner(k, (-_LN2_REST, horner(k, (-_LN2, x))))
    return _bits(shifted) - _bits(_ROUNDER), r * horner(r, _EXP)


@inline
def exp(x: float) -> float:
    # Clamping to where the result is still a normal number avoids slow subnormal arithmetic.
    k, q = _split_exp(710.0 if x > 710.0 else (-707.0 if x < -707.0 else x))
    value = (2.0 + 2.0 * q) * _from_bits((k + 1022) << 52)
    return 0.0 if x < -707.0 else value


@inline
def tanh(x: float) -> float:
    k, q = _split_exp(40.0 if abs(x) > 20.0 else 2.0 * abs(x))
    power = _from_bits((k + 1023) << 52)
    expm1 = power * q + (power - 1.0)
    return math.copysign(expm1 / (expm1 + 2.0), x)


@inline
def log(x: float) -> float:
    subnormal = x < 2.0**-1022
    bits = _bits(x * 2.0**54 if subnormal else x)
    k = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = _from_bits(bits - (k << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    exponent = float(np.int32(k)) - (54.0 if subnormal else 0.0)
    value = horner(exponent, (_LN2, s * horner(s * s, _ATANH)))
    value = value if x < np.inf else x
    return value if x > 0.0 else (-np.inf if x == 0.0 else np.nan)


@inline
def _wave(x: float, half_turns: float) -> float:
    """sin(x + half_turns * pi), for |x| up to REDUCIBLE."""
    shifted = (x * (1 / math.pi) + half_turns) + _ROUNDER
    k = (shifted - _ROUNDER) - half_turns
    r = horner(k, (-_PI_LAST, horner(k, (-_PI_REST, horner(k, (-math.pi, x))))))
    value = horner(r * r * r, (horner(r * r, _SIN), r))
    return -value if _bits(shifted) & 1 else value


@inline
def sin(x: float) -> float:
    return _wave(x, 0.0)


@inline
def cos(x: float) -> float:
    return _wave(x, 0.5)


@inline
def asin(x: float) -> float:
    near_one = abs(x) > 0.5
    s = np.sqrt(0.5 - 0.5 * abs(x)) if near_one else abs(x)
    series = s * horner(s * s, _ASIN)
    return math.copysign(math.pi / 2 - 2.0 * series if near_one else series, x)


@inline
def power(base: float, exponent: float) -> float:
    value = 1.0 if (base == 0.0) & (exponent == 0.0) else exp(exponent * log(abs(base)))
    even = np.floor(0.5 * exponent) == 0.5 * exponent
    sign = 1.0 if even else (-1.0 if np.floor(exponent) == exponent else np.nan)
    return sign * value if base < 0.0 else value
