"""Interval arithmetic that operators share. NaN at either end marks a domain error."""

import math

import numpy as np

from graftwork.core.jit import helper

Interval = tuple[float, float]
UNDEFINED, ZERO, ONE = (np.nan, np.nan), (0.0, 0.0), (1.0, 1.0)
TINY = 1e-150  # stands in for 0 where a slope has no bound


@helper
def negated(a: Interval) -> Interval:
    return -a[1], -a[0]


@helper
def product(a: Interval, b: Interval) -> Interval:
    p, q, r, s = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
    return min(min(p, q), min(r, s)), max(max(p, q), max(r, s))


@helper
def quotient(a: Interval, b: Interval) -> Interval:
    return UNDEFINED if b[0] <= 0.0 <= b[1] else product(a, (1.0 / b[1], 1.0 / b[0]))


@helper
def magnitude(a: Interval) -> Interval:
    return max(max(a[0], -a[1]), 0.0), max(-a[0], a[1])


@helper
def sine(a: Interval) -> Interval:
    low, high = a[0] / math.tau, a[1] / math.tau
    p, q = np.sin(a[0]), np.sin(a[1])
    holds_trough = np.floor(high + 0.25) >= low + 0.25
    holds_peak = np.floor(high - 0.25) >= low - 0.25
    return -1.0 if holds_trough else min(p, q), 1.0 if holds_peak else max(p, q)


@helper
def power(a: Interval, b: Interval) -> Interval:
    whole = b[0] == b[1] and b[0] == np.floor(b[0])
    if (a[0] < 0.0 and not whole) or (a[0] <= 0.0 <= a[1] and b[0] <= 0.0):
        return UNDEFINED
    low, high = magnitude(a) if whole and b[0] % 2.0 == 0.0 else a
    p, q, r, s = low ** b[0], low ** b[1], high ** b[0], high ** b[1]
    return min(min(p, q), min(r, s)), max(max(p, q), max(r, s))


@helper
def cosine(a: Interval) -> Interval:
    return sine((a[0] + math.pi / 2, a[1] + math.pi / 2))


@helper
def square(a: Interval) -> Interval:
    return product(magnitude(a), magnitude(a))


@helper
def co_square(a: Interval) -> Interval:
    """1 - a^2"""
    return 1.0 - square(a)[1], 1.0 - square(a)[0]


@helper
def sign(a: Interval) -> Interval:
    return ONE if a[0] >= 0.0 else (-1.0, 1.0 if a[1] > 0.0 else -1.0)


@helper
def checked(a: Interval) -> Interval:
    return a if a[1] - a[0] < np.inf else UNDEFINED


@helper
def below(a: Interval, b: Interval) -> Interval:
    """1 where a is the less, otherwise 0."""
    return ONE if a[1] < b[0] else (ZERO if a[0] > b[1] else (0.0, 1.0))


@helper
def reciprocal_root(a: Interval) -> Interval:
    return 1.0 / np.sqrt(max(a[1], TINY)), 1.0 / np.sqrt(max(a[0], TINY))


@helper
def quotient_slopes(a: Interval, b: Interval) -> tuple[Interval, Interval]:
    return quotient(ONE, b), quotient(negated(a), square(b))


@helper
def power_slopes(a: Interval, b: Interval, value: Interval) -> tuple[Interval, Interval]:
    base = (TINY, max(a[1], TINY)) if a[0] == 0.0 else a
    by_base = product(b, power(base, (b[0] - 1.0, b[1] - 1.0)))
    return by_base, product(value, (np.log(base[0]), np.log(base[1])))


@helper
def chained(by_a: Interval, of_a: Interval, by_b: Interval, of_b: Interval) -> Interval:
    """The chain rule. An operand that does not move adds nothing, whatever the slope by it."""
    p = ZERO if of_a == ZERO else checked(product(by_a, of_a))
    q = ZERO if of_b == ZERO else checked(product(by_b, of_b))
    return p[0] + q[0], p[1] + q[1]
