"""Fixing a law's numbers at plain values, wherever the data cannot tell, and pruning it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graftwork.core.operators import CODES
from graftwork.formula.rounding import shortest
from graftwork.search.laws.law import ADD, MUL, Data, Law, tape_of
from graftwork.search.solving import solve

# What it costs to write each thing, in the units of n log(error).
FREE_COST, NODE_COST, ABS_COST = 15.0, 2.0, 6.0
_FUNCTION_COSTS = {CODES[name]: 6.0 for name in ("sin", "cos", "tanh", "asin", "exp", "log")}
_WHOLE = {1: 2, 2: 3.5, 3: 6, 4: 7, 5: 8, 6: 9}
_PARTS = {1 / 2: 5, 3 / 2: 8, 5 / 2: 9, 1 / 3: 10, 2 / 3: 10, 1 / 4: 10, 3 / 4: 10, 4 / 3: 11}
_EXPONENTS = {0.0: 0.0} | {s * value: c for s in (1, -1) for value, c in (_WHOLE | _PARTS).items()}
_COEFFICIENTS = {
    math.log(top / bottom * math.pi**power): 1.5 * math.log2(top * bottom) + 4.0 * abs(power)
    for power in (0, 1, -1, 2, -2)
    for top in (1, 2, 3, 4, 5, 6, 8)
    for bottom in (1, 2, 3, 4, 5, 6, 8)
    if math.gcd(top, bottom) == 1
}
SIMPLEST = 2.5  # the cost up to which a coefficient is likely enough to need no precision
COINCIDENCE = 0.02  # the chance, at most, that any other number would pass for a plain one
MAX_REFUSALS = 3  # and one for each slot


class Options(NamedTuple):
    values: np.ndarray
    costs: np.ndarray
    loosest: np.ndarray  # the standard error up to which each may be chosen


def _options() -> Options:
    """A row for coefficients and one for exponents."""
    table = np.full((3, 2, len(_COEFFICIENTS)), np.inf)
    for row, costs in enumerate((_COEFFICIENTS, _EXPONENTS)):
        table[:2, row, : len(costs)] = list(costs), list(costs.values())
    costs = table[1, 0]
    rivals = (costs <= costs[:, None]).sum(axis=1)  # each takes 4 errors of some 7 in logarithm
    table[2, 0] = np.where(costs <= SIMPLEST, np.inf, COINCIDENCE * 7 / 4 / rivals)
    return Options(*table)


_OPTIONS = _options()


def shape_length(law: Law) -> float:
    return sum(_FUNCTION_COSTS.get(op, NODE_COST) for op in law.ops)


def written_length(law: Law) -> float:
    pairs = zip(law.numbers[~law.free].tolist(), law.are_exponents[~law.free], strict=True)
    fixed = sum(
        (_EXPONENTS if is_exponent else _COEFFICIENTS).get(value, FREE_COST)
        for value, is_exponent in pairs
    )
    signs_alone = np.count_nonzero(law.signs[:, 1:] * (law.numbers[:, 1:] % 2 != 1))
    return fixed + FREE_COST * law.free.sum() + shape_length(law) + ABS_COST * signs_alone


def description_length(law: Law, n_rows: int) -> float:
    """What it takes to write the law and its errors down. The shortest is the most believable."""
    return round(n_rows * math.log(law.error) + written_length(law), 4)  # equal laws must tie


def _covariance(law: Law, data: Data) -> np.ndarray:
    """Of the free numbers."""
    jacobian = data.linearised(law).jacobian
    gram = jacobian @ jacobian.T
    norms = np.sqrt(gram.diagonal()) + 1e-150
    scaled = np.nan_to_num(gram / norms / norms[:, None], posinf=0.0, neginf=0.0)
    strengths, directions = np.linalg.eigh(scaled)
    variances = max(law.error, 1e-18) / data.count / (np.abs(strengths) + 1e-12)
    directions /= norms[:, None]
    # Numbers that only make up for each other are unknown, however exact the fit.
    unknown = (strengths < 1e-14) / (directions**2).sum(axis=0)
    return directions * np.maximum(variances, unknown) @ directions.T


def _fixed(
    law: Law, data: Data, covariance: np.ndarray, ranks: np.ndarray, values: np.ndarray
) -> Law:
    """With some of its free numbers set. The others move along, as the linearised fit says."""
    places, change = np.flatnonzero(law.free)[ranks], np.zeros(law.numbers.shape)
    gaps, own = values - law.numbers.flat[places], covariance[np.ix_(ranks, ranks)]
    norms = np.sqrt(np.abs(own.diagonal())) + 1e-150
    pull = solve(own / norms / norms[:, None], np.zeros(len(ranks)), gaps / norms) / norms
    change[law.free] = np.nan_to_num(covariance[:, ranks] @ pull)
    free, trials = law.free.copy(), []
    free.flat[places] = False
    for step in (change, np.zeros_like(change)):
        step.flat[places] = gaps
        step[:, 0] -= (step @ data.sample.pivots) * free[:, 0]
        numbers = law.numbers + step
        numbers.flat[places] = values
        trials.append(data.fitted(replace(law, numbers=numbers, free=free), 0))
    return data.fitted(min(trials, key=lambda trial: trial.error), 15, 1e-6)


def _prices(law: Law, covariance: np.ndarray) -> np.ndarray:
    """For each free number and each option, what it would add to the description length."""
    variances = _variances(covariance)[:, None]
    values, costs, loosest = (option[1 * law.are_exponents[law.free]] for option in _OPTIONS)
    prices = costs + (law.numbers[law.free][:, None] - values) ** 2 / variances
    return np.where(variances > loosest**2, np.inf, prices)


def _variances(covariance: np.ndarray) -> np.ndarray:
    return np.nan_to_num(covariance.diagonal(), nan=1.0).clip(1e-300, 1.0)


def snapped_length(law: Law, data: Data) -> float:
    """A quick estimate of the description length after snapping."""
    prices = _prices(law, _covariance(law, data)).min(axis=1)
    prices = np.where(law.are_exponents[law.free], prices.clip(1.0, FREE_COST), FREE_COST / 2)
    return round(description_length(law, data.count) + (prices - FREE_COST).sum(), 2)


def snapped(law: Law, data: Data) -> Law:
    refused = np.zeros((*law.numbers.shape, _OPTIONS.costs.shape[1]), bool)
    length, together = description_length(law, data.count), True
    while law.free.any() and refused.sum() < MAX_REFUSALS + len(law.signs):
        covariance, is_exponent = _covariance(law, data), law.are_exponents[law.free]
        variances, prices = _variances(covariance), _prices(law, covariance)
        prices[refused[law.free]] = np.inf
        # A coefficient means nothing until its exponents stand.
        prices[~is_exponent & (law.free[:, 1:].sum(axis=1) > 0)[law.free.nonzero()[0]]] = np.inf
        choices, prices = prices.argmin(axis=1), prices.min(axis=1)
        if not (prices < 3 * FREE_COST).any():
            break
        # The surest first: each one fixed makes the others surer.
        doubts = prices + 2 * np.log(variances) + 40 * ~is_exponent
        ranks = np.flatnonzero(is_exponent & (prices < 8) & (variances < 0.01) & together)
        if len(ranks) < 2:
            ranks = np.where(prices < 3 * FREE_COST, doubts, np.inf).argmin(axis=0, keepdims=True)
        values = _OPTIONS.values[1 * is_exponent[ranks], choices[ranks]]
        trial = _fixed(law, data, covariance, ranks, values)
        if (shorter := description_length(trial, data.count)) < length:
            law, length = trial, shorter
        elif len(ranks) > 1:
            together = False
        else:
            slots, columns = law.free.nonzero()
            refused[slots[ranks], columns[ranks], choices[ranks]] = True
    return law


def with_short_exponents(law: Law, data: Data) -> Law:
    """Those that did not snap get as few digits as the data support."""
    while len(ranks := np.flatnonzero(law.are_exponents[law.free])[:1]):
        covariance = _covariance(law, data)
        error = np.sqrt(np.abs(covariance.diagonal()[ranks])).item()
        value = shortest(law.numbers[law.free][ranks].item(), float(np.fmin(0.5 * error, 0.02)))
        law = _fixed(law, data, covariance, ranks, np.array([value]))
    return law


def _prunings(law: Law) -> Iterator[Law]:
    """The law with a sum or a product replaced by one of its two sides."""
    tape, steps = tape_of(law.ops), np.arange(len(law.ops))
    starts = tape.starts()
    for at in np.flatnonzero(np.isin(tape.ops, (ADD, MUL))):
        for end in (tape.lefts[at], at - 1):
            yield law.without((steps == at) | ((starts[end] <= steps) & (steps <= end)))


def simplest(law: Law, data: Data) -> Law:
    """Snapped, and without the parts that earn nothing."""
    law = snapped(law, data)
    while trials := [data.fitted(pruned.released(), 6) for pruned in _prunings(law)]:
        trial = min(trials, key=lambda one: one.error)
        if not trial.error < (1 + 50 / data.count) * law.error + 1e-20:
            break
        trial = snapped(trial, data)
        if description_length(trial, data.count) >= description_length(law, data.count):
            break
        law = trial
    return law
