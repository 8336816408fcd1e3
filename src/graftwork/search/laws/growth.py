"""Larger laws from a law: a part of it gains a factor or a neighbour."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graftwork.core.operators import ARITIES, CODES, N_BUILT_IN
from graftwork.core.powers import MAX_FREE, MAX_STEPS
from graftwork.core.store import VARIABLE
from graftwork.search.laws.guesses import Gap, Group, Products, Screen, bends, plain_groups
from graftwork.search.laws.law import ADD, MUL, Data, Law, tape_of

# Factors in postfix, each with the sizes that its product `g` starts from: its sign, and what it
# is at its least (<), in the middle (=) or at its greatest (>). `c` is a constant to fit.
FACTORS = {
    "1 g add": "=0.5 =-1 >-0.7",
    "1 g add -1 pow": "=2 >-0.7 <-1.5",
    "1 g add 0.5 pow": "=2 >-0.7",
    "1 g add -0.5 pow": "=2 >-0.7",
    "1 g add 2 pow": "=-1",
    "1 g add -2 pow": "=1 >-0.7",
    "g exp": "=0.5 =-1 =-8",
    "g log": "=1 =5",
    "g log -1 pow": "=3",
    "1 g add log": "=0.2 =3",
    "g tanh": "=1",
    "g asin": ">0.8",
    "-one g exp add": "=0.7 =-1",
    "-one g exp add -1 pow": "=0.2 =1.5",
    "1 c g exp mul add -1 pow": "=1 =-1",
}
WAVE_FACTORS = ("g WAVE", "1 c g WAVE mul add", "1 -c g WAVE mul add", "1 -c g WAVE mul add -1 pow")
WAVES = {"sin": np.sin, "cos": np.cos}
POWERS = np.array([1.0, -1.0, 2.0, -2.0])  # of a group, which no linear screen tells apart
# For the words that are slots: the logarithm or the value, the sign, and whether it is fitted.
_SLOTS = {
    "1": (0, 1, 0),
    "-one": (0, -1, 0),
    "g": (0, 1, 1),
    "c": (-0.3, 1, 1),
    "-c": (-0.3, -1, 1),
}
LONGEST_FACTOR = 1 + max(len(factor.split()) for factor in (*FACTORS, *WAVE_FACTORS))
GROUPS = 6  # tried at each site
SITES = 3
ITERATIONS = 5
KEPT = 3  # of the starts of each factor


class Site(NamedTuple):
    """The part of a law that ends at step `at`. Its `slots` together set its size."""

    law: Law
    at: int
    slots: list[int]
    slope: np.ndarray  # of the weighted law, by the part's logarithm
    values: np.ndarray
    residuals: np.ndarray


def _scaling_slots(law: Law) -> list[list[int]]:
    """For each step, the slots whose coefficients scale it, if there are any."""
    tape, slots = tape_of(law.ops), list[list[int]]()
    for at, op in enumerate(law.ops):
        if op == VARIABLE:
            slot = int(tape.values[at])
            slots.append([slot] if law.is_product[slot] and law.free[slot, 0] else [])
        else:
            left, right = slots[tape.lefts[at]], slots[at - 1]
            both = left + right if op == ADD and left and right else []
            slots.append(left or right if op == MUL else both)
    return slots


class Extender:
    def __init__(self, data: Data, codes: Mapping[str, int], rng: np.random.Generator) -> None:
        self.data, self.codes = data, {**codes, "add": ADD, "mul": MUL}
        own = [name for name, code in codes.items() if code >= N_BUILT_IN and ARITIES[code] == 1]
        self.factors = {
            factor: sizes.split()
            for factor, sizes in FACTORS.items()
            if all(word in self.codes for word in factor.split() if word in CODES)
        } | {f"g {name}()": ["=0.3", "=1", "=3", "=-1"] for name in own}
        self.codes |= {f"{name}()": codes[name] for name in own}  # which may be named g, or c
        self.screen = Screen(data, rng, None)
        self.waves = {
            name: Screen(data, rng, wave) for name, wave in WAVES.items() if name in codes
        }

    def extensions(self, law: Law, known: Sequence[Group]) -> list[Law]:
        """Roughly fitted. `known` are groups that other laws have found."""
        if (
            len(law.ops) > MAX_STEPS - LONGEST_FACTOR
            or law.free.sum() > MAX_FREE - 2 * law.free.shape[1]
        ):
            return []
        law = self.data.fitted(law, 3) if len(law.ops) > 1 else law
        residuals, jacobian, slopes, values = map(np.array, self.data.linearised(law))
        if not np.isfinite(jacobian).all():
            return []
        basis = np.linalg.qr(jacobian.T)[0].T
        gap = Gap(basis, residuals - (basis @ residuals) @ basis)
        sites = [
            Site(law, at, slots, slopes[at], values[at], residuals)
            for at, slots in enumerate(_scaling_slots(law))
            if slots and law.ops[at] != MUL
        ]
        screens = self.screen, *self.waves.values()
        sites.sort(key=lambda site: -max(each.best(gap, site.slope, 1)[1] for each in screens))
        return [new for site in sites[:SITES] for new in self._grown(site, gap, known)]

    def _grown(self, site: Site, gap: Gap, known: Sequence[Group]) -> Iterator[Law]:
        relative = self.screen.best(gap, site.slope, 3)[0]
        found = plain_groups(relative.numbers[:2, 1:]) + bends(gap, site.slope, self.data)
        groups = np.array(list(dict.fromkeys([*found[:1], *found[2:], *known, *found]))[:GROUPS])
        if len(groups):
            powers = Products.of(np.vstack([power * groups for power in POWERS]), self.data)
            for factor, sizes in self.factors.items():
                yield from self._times(site, factor, self._sized(powers, sizes))
        for name, screen in self.waves.items():
            phases = screen.best(gap, site.slope, 4)[0]
            for factor in WAVE_FACTORS:
                yield from self._times(site, factor.replace("WAVE", name), phases)
        yield from self._plus(site, gap, relative)

    def _sized(self, products: Products, sizes: Sequence[str]) -> Products:
        logs, stacks = products.numbers @ self.data.sample.logs, []
        anchors = {"<": logs.min(axis=1), "=": 0.0, ">": logs.max(axis=1)}
        for size in sizes:
            numbers, signs, value = products.numbers.copy(), products.signs.copy(), float(size[1:])
            numbers[:, 0] += np.log(abs(value)) - anchors[size[0]]
            signs[:, 0] = np.sign(value)
            stacks.append((numbers, signs))
        return Products(*map(np.vstack, zip(*stacks, strict=True)))

    def _times(self, site: Site, factor: str, starts: Products) -> Iterator[Law]:
        """New exponents stay at their plain values, where a fit converges in a few steps."""
        words = factor.split()
        ops = tuple(
            self.codes.get(word, VARIABLE) if word not in _SLOTS else VARIABLE for word in words
        )
        slots = [word for word, op in zip(words, ops, strict=True) if op == VARIABLE]
        facts = np.array(
            [_SLOTS[word] if word in _SLOTS else (float(word), 0, 0) for word in slots]
        )
        numbers, signs = np.zeros((2, len(starts.numbers), len(slots), starts.numbers.shape[1]))
        free = np.zeros(numbers.shape[1:], bool)
        numbers[:, :, 0], signs[:, :, 0], free[:, 0] = facts.T
        numbers[:, slots.index("g")], signs[:, slots.index("g")] = starts

        guessed = self.data.products(*starts)
        constants = np.where(facts[:, 1], facts[:, 1] * np.exp(facts[:, 0]), facts[:, 0])
        columns = constants[:, None].repeat(guessed.size, axis=1)
        columns[slots.index("g")] = guessed.ravel()
        along = site.slope * tape_of(ops).outputs(columns).reshape(guessed.shape)
        scales = along @ (site.slope + site.residuals) / (along * along).sum(axis=1)
        return self._fitted(site, Law((*ops, MUL), numbers, signs, free), scales)

    def _plus(self, site: Site, gap: Gap, relative: Products) -> Iterator[Law]:
        """A neighbour that is a constant, plain in itself, or a plain multiple of the part."""
        slope = np.nan_to_num(site.slope / site.values)
        groups = self.screen.best(gap, slope, 4)[0].numbers[:, 1:]
        groups = np.vstack([0 * groups[:1], groups])
        numbers, signs = Products.of(groups, self.data)
        if site.law.ops[site.at] == VARIABLE:
            numbers = np.vstack([numbers, relative.numbers + site.law.numbers[site.slots]])
            odd = (relative.signs + np.abs(site.law.signs[site.slots])) % 2
            signs = np.vstack([signs, odd + (np.arange(odd.shape[1]) == 0)])
        along = slope * self.data.products(numbers, signs)
        new = gap.left(along)
        weights = (
            new @ gap.residuals / ((new * new).sum(axis=1) + 1e-3 * (along * along).sum(axis=1))
        )
        scales = 1 - weights * (along @ site.slope) / (site.slope @ site.slope)
        numbers[:, 0] += np.log(np.abs(weights) + 1e-300)
        signs[:, 0] = np.where(weights < 0, -1.0, 1.0)
        for start, is_plain in enumerate(np.arange(len(numbers)) < len(groups)):
            free = np.arange(numbers.shape[1]) < (1 if is_plain else numbers.shape[1])
            own = numbers[None, None, start], signs[None, None, start], free[None]
            yield from self._fitted(site, Law((VARIABLE, ADD), *own), scales[None, start])

    def _fitted(self, site: Site, suffix: Law, scales: np.ndarray) -> Iterator[Law]:
        """The best few starts of the law whose part is scaled, and followed by the suffix."""
        law, usable = site.law, np.isfinite(scales) & (scales != 0)
        cut = int(tape_of(law.ops).values[site.at]) + 1

        def spliced(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            old = np.broadcast_to(old, (*new.shape[:-2], *old.shape))
            return np.concatenate([old[..., :cut, :], new, old[..., cut:, :]], axis=-2)

        stack = Law(
            (*law.ops[: site.at + 1], *suffix.ops, *law.ops[site.at + 1 :]),
            np.ascontiguousarray(spliced(law.numbers, suffix.numbers[usable])),
            np.ascontiguousarray(spliced(law.signs, suffix.signs[usable])),
            spliced(law.free, suffix.free),
        )
        stack.numbers[:, site.slots, 0] += np.log(np.abs(scales[usable, None]))
        stack.signs[:, site.slots, 0] *= np.sign(scales[usable, None])
        # The old exponents have been mimicking the new factor, so they first give way to it.
        self.data.fit_many(replace(stack, free=spliced(law.free, suffix.free & False)), 2)
        errors = self.data.fit_many(stack, ITERATIONS)
        lengths = self.data.count * np.log(errors) + np.abs(stack.numbers[:, :, 1:]).sum(
            axis=(1, 2)
        )
        for start in lengths.round(3).argsort(kind="stable")[:KEPT]:
            yield Law(
                stack.ops, stack.numbers[start], stack.signs[start], stack.free, errors[start]
            )
