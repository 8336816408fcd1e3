"""Which power products might explain what a law leaves unexplained."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from graftwork.search.laws.law import Data, Law

TRIALS = 400  # random products
WAVE_TRIALS = 600
WAVE_SIZES = 0.5, 14.0  # of a phase, in the middle of the data
PLAIN_FREQUENCIES = np.log([1.0, 1.0, 1.0, 2.0, 0.5, np.pi, 2 * np.pi])

Group = tuple[float, ...]  # the exponent of each column


class Products(NamedTuple):
    """A row for each, as in a law's slots."""

    numbers: np.ndarray
    signs: np.ndarray

    @staticmethod
    def of(groups: np.ndarray, data: Data) -> "Products":
        """Of size 1 in the middle of the data."""
        numbers = np.column_stack([-groups @ data.sample.pivots[1:], groups])
        signs = (data.is_signed & (numbers.round() % 2 == 1)) * 1.0
        signs[:, 0] = 1.0
        return Products(numbers, signs)

    def take(self, rows: np.ndarray) -> "Products":
        return Products(self.numbers[rows], self.signs[rows])


class Gap(NamedTuple):
    """What refitting a law cannot explain."""

    basis: np.ndarray  # of what it can
    residuals: np.ndarray

    def left(self, changes: np.ndarray) -> np.ndarray:
        return changes - (changes @ self.basis.T) @ self.basis


class Screen:
    """Random sparse products, as they are or through a wave."""

    def __init__(self, data: Data, rng: np.random.Generator, wave: np.ufunc | None) -> None:
        n_columns, count = len(data.columns), WAVE_TRIALS if wave else TRIALS
        used = rng.choice([1, 2, 3, 4, 5], (count, 1), p=[0.35, 0.25, 0.15, 0.15, 0.1])
        odds = [0.02, 0.23, 0.73, 0.02] if wave else [0.07, 0.38, 0.45, 0.1]
        groups = rng.choice([-2.0, -1.0, 1.0, 2.0], (count, n_columns), p=odds)
        groups *= rng.random((count, n_columns)).argsort(axis=1) < used
        self.products = Products.of(groups if wave else np.unique(groups, axis=0), data)
        if wave:  # angles often stand in a wave just as they are
            levels = self.products.numbers[:, 0]
            levels += rng.uniform(np.log(WAVE_SIZES[0]), np.log(WAVE_SIZES[1]), count)
            levels[::3] = rng.choice(PLAIN_FREQUENCIES, len(levels[::3]))
        self.values = data.products(*self.products)
        self.values = wave(self.values) if wave else self.values
        self.values[~(np.abs(self.values).max(axis=1) < 1e8)] = 0.0
        self.squares = self.values**2
        # Of guesses that are about as good, the plainest is likeliest to be the truth.
        self.priors = 0.93 ** np.abs(self.products.numbers[:, 1:]).sum(axis=1)

    def best(self, gap: Gap, slope: np.ndarray, count: int) -> tuple[Products, float]:
        """Those that, times `slope`, explain most of the gap; and the share that the first does."""
        products = self.values @ (np.vstack([gap.basis, gap.residuals]) * slope).T
        novelty = self.squares @ slope**2 * (1 + 1e-9) - (products[:, :-1] ** 2).sum(axis=1)
        gains = products[:, -1] ** 2 / (novelty + 1e-300) / (gap.residuals @ gap.residuals)
        gains = np.nan_to_num(gains).round(9) * self.priors
        order = (-gains).argsort(kind="stable")[:count]
        return self.products.take(order), float(gains[order[0]])


def plain_groups(directions: Iterable[np.ndarray]) -> list[Group]:
    """Each scaled and rounded to exponents that are whole or halves. The first of them is 1."""
    groups = []
    for direction in directions:
        if np.abs(direction).max() > 1e-3:
            scaled = direction / direction[np.abs(direction).argmax()]
            plain = np.where(np.abs(scaled) < 0.3, 0.0, np.where(np.abs(scaled) < 0.7, 0.5, 1.0))
            group = plain * np.sign(scaled) / plain[plain > 0].min()
            groups.append(tuple((group * np.sign(group[group != 0][0]) + 0.0).tolist()))
    return groups


def bends(gap: Gap, slope: np.ndarray, data: Data) -> list[Group]:
    """A function of one product bends, in logarithms, along that product's exponents alone."""
    centred = (data.sample.logs - data.sample.pivots[:, None])[1:].clip(-5, 5)
    first, second = np.triu_indices(len(centred))
    features = gap.left(centred[first] * centred[second] * slope)
    gram = features @ features.T
    gram += np.diag(1e-3 * gram.diagonal() + 1e-300)
    if not np.isfinite(gram).all():
        return []
    curvature = np.zeros((len(centred), len(centred)))
    curvature[first, second] = np.linalg.solve(gram, features @ gap.residuals)
    spreads = centred.std(axis=1) + 1e-300
    sizes, directions = np.linalg.eigh((curvature + curvature.T) * spreads * spreads[:, None])
    strongest = (-np.abs(sizes)).argsort(kind="stable")[:2]
    return plain_groups(directions.T[strongest] / spreads * spreads.mean())


def groups_in(laws: Iterable[Law]) -> list[Group]:
    """A law of the wrong shape has often found the right products inside it."""
    inner = (row for law in laws for row in law.numbers[1:, 1:])
    return list(dict.fromkeys(plain_groups(inner)))
