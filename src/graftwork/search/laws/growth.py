"""Larger laws from a law: one leaf gains a factor or a neighbour."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graftwork.core.operators import CODES
from graftwork.core.store import CONSTANT, VARIABLE, Step
from graftwork.search.laws.law import ADD, MUL, POW, Law, Sample, Skeleton, tape_of

# The operators that a law may apply to a leaf, and the typical sizes of that leaf to start from.
FUNCTIONS = {
    "exp": (0.1, 3.0),
    "sin": (0.5, 14.0),
    "cos": (0.5, 14.0),
    "log": (0.3, 3.0),
    "tanh": (0.3, 3.0),
    "asin": (0.1, 0.7),
}
POWERS = {None: (1, -1, -0.5, 0.5, -2, 2), "exp": (1, -1), "sin": (1, -1), "cos": (1, -1)}
TRIALS = 400  # first guesses at a new leaf, for each function


def first_laws(sample: Sample) -> list[Law]:
    """One power product: as fitted, and as the envelope of a target that changes sign."""
    size = np.abs(sample.y) * sample.roots
    weights = np.minimum(size / np.median(size[size > 0]), 1.0)  # small values are mostly noise
    target = np.log(np.maximum(np.abs(sample.y), 1e-300))
    middle = np.r_[0.0, sample.logs[1:].mean(axis=1)]
    leaf = np.linalg.lstsq(((sample.logs - middle[:, None]) * weights).T, target * weights)[0]
    leaf[0] -= leaf @ middle
    sign = np.array([1.0 if sample.y @ sample.roots >= 0 else -1.0])
    envelope = Law(Skeleton(((VARIABLE, 0),)), sign, leaf, np.ones(len(leaf), bool))
    changes_sign = (sample.y * sign < 0).mean() > 0.1
    return [envelope.fitted(sample, 30), *[envelope.measured(sample)] * int(changes_sign)]


class Guess(NamedTuple):
    function: str | None
    leaf: np.ndarray
    sign: float
    values: np.ndarray


class Guesses:
    """Random sparse leaves, each passed through one function (or through none)."""

    def __init__(self, function: str | None, sample: Sample, rng: np.random.Generator) -> None:
        self.function, self.sample, self.is_wave = function, sample, function in ("sin", "cos")
        n_columns, count = len(sample.logs) - 1, TRIALS * (2 if self.is_wave else 1)
        used = rng.choice([1, 2, 3, 4, 5], (count, 1), p=[0.35, 0.25, 0.15, 0.15, 0.1])
        odds = [0.02, 0.23, 0.73, 0.02] if self.is_wave else [0.07, 0.43, 0.43, 0.07]
        self.exponents = rng.choice([-2.0, -1.0, 1.0, 2.0], (count, n_columns), p=odds)
        self.exponents *= rng.random((count, n_columns)).argsort(axis=1) < used
        low, high = np.log(FUNCTIONS.get(function or "", (1.0, 1.0)))
        self.levels = rng.uniform(low, high, count)
        self.signs = rng.choice([-1.0, 1.0], count) if function == "exp" else np.ones(count)
        self.values = self._made(self.levels, self.exponents, self.signs)[1]
        self.squares = self.values**2

    def _made(
        self, levels: np.ndarray, exponents: np.ndarray, signs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        logs = self.sample.logs
        leaves = np.column_stack([levels - exponents @ logs[1:].mean(axis=1), exponents])
        values = np.exp(leaves @ logs) * signs[:, None]
        if self.function:
            tape = tape_of([(VARIABLE, 0), (CODES[self.function], 0)])
            values = tape.outputs(values.reshape(1, -1)).reshape(len(leaves), -1)
        values[~(np.abs(values).max(axis=1) < 1e6)] = 0.0
        return leaves, values

    def near(self, index: int) -> list[Guess]:
        """A guess with its square and reciprocals, which a linear screen cannot tell apart."""
        forms = [(1.0, self.signs[index])]
        if self.function in (None, "exp", "tanh"):
            signs = (1.0, -1.0) if self.function == "exp" else (1.0,)
            forms = [(power, sign) for power in (1.0, -1.0, 2.0, -2.0) for sign in signs]
        powers, signs_ = np.array(forms).T
        levels = np.full(len(forms), self.levels[index])
        leaves, values = self._made(levels, powers[:, None] * self.exponents[index], signs_)
        made = zip(leaves, signs_, values, strict=True)
        return [Guess(self.function, *parts) for parts in made if np.ptp(parts[2]) > 0]


class Extension:
    """A law under construction."""

    def __init__(self, law: Law, site: int, times: float) -> None:
        """Starts with leaf number `site` multiplied by `times`."""
        self.skeleton, self.site, self.signs = law.skeleton, site, list(law.signs)
        self.leaves, self.powers = map(list, law.split(law.numbers.copy()))
        self.free_leaves, self.free_powers = map(list, law.split(law.free))
        self.leaves[site][0] += np.log(abs(times) + 1e-300)
        self.signs[site] *= 1.0 if times >= 0 else -1.0

    def leaf(self, numbers: np.ndarray, times: float, n_free: int) -> list[Step]:
        self.leaves.append(np.r_[numbers[0] + np.log(abs(times) + 1e-300), numbers[1:]])
        self.signs.append(1.0 if times >= 0 else -1.0)
        self.free_leaves.append(np.arange(len(numbers)) < n_free)
        return [(VARIABLE, len(self.leaves) - 1)]

    def applied(self, guess: Guess) -> list[Step]:
        return [*self.leaf(guess.leaf, guess.sign, 1), (CODES[str(guess.function)], 0.0)]

    def raised(self, power: float) -> list[Step]:
        if power == 1:
            return []
        self.powers.append(power)
        self.free_powers.append(False)
        return [(CONSTANT, len(self.powers) - 1), POW]

    def done(self, *suffix: Step) -> Law:
        at = self.skeleton.steps.index((VARIABLE, self.site)) + 1
        steps = (*self.skeleton.steps[:at], *suffix, *self.skeleton.steps[at:])
        free = np.r_[np.concatenate(self.free_leaves), np.array(self.free_powers, bool)]
        numbers = np.r_[np.concatenate(self.leaves), self.powers]
        return Law(Skeleton(steps), np.array(self.signs), numbers, free)


def _variants(
    law: Law, site: int, guess: Guess, slope: np.ndarray, target: np.ndarray
) -> Iterator[Law]:
    """The leaf M becomes M*g, M + M*g or M*(1 + g)^p, sized so that `slope` meets `target`.

    New exponents start fixed at their plain values, where a fit converges in a few steps.
    """
    along, zero = slope * guess.values, np.zeros(len(guess.leaf))
    stay, bring = np.linalg.lstsq(np.column_stack([slope, along]), target)[0]
    if guess.function:
        new = Extension(law, site, along @ target / (along @ along))
        yield new.done(*new.applied(guess), MUL)
    new, own = Extension(law, site, stay), law.split(law.numbers)[0][site]
    if not guess.function:
        yield new.done(*new.leaf(own + guess.leaf, bring * law.signs[site], len(own)), ADD)
    elif guess.function in ("sin", "cos"):
        copy = new.leaf(own, bring * law.signs[site], len(own))
        yield new.done(*copy, *new.applied(guess), MUL, ADD)

    # The line through what the base should be where the guess is low and where it is high.
    ends = np.sort(guess.values)[[len(slope) // 5, -len(slope) // 5]]
    wanted = stay + bring * ends
    for power in POWERS.get(guess.function, ()):
        side, bases = 1.0, wanted
        if power != 1:
            side = np.sign(wanted.sum())
            bases = np.maximum(side * wanted, 0.05 * np.abs(wanted).max()) ** (1 / power)
        tilt = (bases[1] - bases[0]) / (ends[1] - ends[0])
        level = bases[0] - tilt * ends[0]
        if power < 1 and (level + tilt * guess.values).min() <= 0:
            level = 0.1 * bases.min() - (tilt * guess.values).min()
        new = Extension(law, site, side * abs(level) ** power)
        one = new.leaf(zero, level / abs(level), 0)
        if guess.function:
            rest = [*new.leaf(zero, tilt / abs(level), 1), *new.applied(guess), MUL]
        else:
            rest = new.leaf(guess.leaf, tilt / abs(level), 1)
        yield new.done(*one, *rest, ADD, *new.raised(power), MUL)


def extensions(law: Law, sample: Sample, all_guesses: Sequence[Guesses], count: int) -> list[Law]:
    """Laws from the `count` guesses that best explain what refitting this one could not."""
    residuals, slopes, jacobian = law.linearised(sample)
    if not np.isfinite(jacobian).all():
        return []
    basis = np.linalg.qr(jacobian.T)[0].T
    unexplained, ranked = residuals - (basis @ residuals) @ basis, []
    for site in np.flatnonzero(law.split(law.free)[0].any(axis=1)).tolist():
        against = (np.vstack([basis, unexplained]) * slopes[site]).T
        for guesses in all_guesses:
            products, norms = guesses.values @ against, guesses.squares @ slopes[site] ** 2
            novelty = norms * (1 + 1e-9) - (products[:, :-1] ** 2).sum(axis=1) + 1e-300
            gains = np.nan_to_num(products[:, -1] ** 2 / novelty / law.error).round(9)
            # Without a function a guess is cheaper, and so gets a head start.
            # Of guesses that are about as good, the plainest is likeliest to be the truth.
            index = int((gains * 0.93 ** np.abs(guesses.exponents).sum(axis=1)).argmax())
            ranked.append((gains[index] * (1 if guesses.function else 1.5), site, guesses, index))
    ranked.sort(key=lambda item: -item[0])
    laws: list[Law] = []
    for _, site, guesses, index in ranked[:count]:
        slope = slopes[site]
        for guess in guesses.near(index):
            if guess.function not in (None, "tanh"):
                laws += _variants(law, site, guess, slope, residuals + slope)
            if guess.function in (None, "exp", "tanh"):
                # The fitted exponents mimic much of a smooth factor, so they first give way to it.
                change = slope * (guess.values - np.median(guess.values))
                new = change - (basis @ change) @ basis
                share = np.clip(
                    new @ residuals / (new @ new), *np.array([-2, 2]) / np.ptp(guess.values)
                )
                step = np.linalg.lstsq(jacobian.T, np.nan_to_num(residuals - share * change))[0]
                laws += _variants(
                    law.moved(step, sample),
                    site,
                    guess,
                    slope,
                    slope + np.nan_to_num(share) * change,
                )
    return laws
