"""Interval arithmetic that operators share. NaN at either end marks a domain error."""

import math

import numpy as np

from graftwork.core.jit import helper

Interval = tuple[float, float]
UNDEFINED = (np.nan, np.nan)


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
