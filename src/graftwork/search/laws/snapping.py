"""Fixing a law's numbers at plain values, one at a time, wherever the data cannot tell."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graftwork.search.laws.law import ADD, MUL, Law, Sample, tape_of
from graftwork.search.terms.fitting import solve

# Plain values, and what each costs to write, in the units of n log(error).
_EXPONENTS = {0.0: 0.0} | {
    sign * value: cost
    for sign in (1, -1)
    for value, cost in {
        1: 2,
        2: 3.5,
        3: 6,
        4: 7,
        5: 8,
        6: 9,
        1 / 2: 5,
        3 / 2: 8,
        5 / 2: 9,
        1 / 3: 10,
        1 / 4: 10,
    }.items()
}
_COEFFICIENTS = {
    math.log(top / bottom * math.pi**power): 1.5 * math.log2(top * bottom) + 3.0 * abs(power)
    for power in (0, 1, -1)
    for top in (1, 2, 3, 4, 5, 8)
    for bottom in (1, 2, 3, 4, 5, 8)
    if math.gcd(top, bottom) == 1
}
FREE_COST = 15.0
NODE_COST = 2.0


def _options(law: Law) -> list[dict[float, float]]:
    leaves, powers = law.split(law.numbers)
    return [_COEFFICIENTS, *[_EXPONENTS] * (leaves.shape[1] - 1)] * len(leaves) + [
        _EXPONENTS
    ] * len(powers)


def written_length(law: Law) -> float:
    numbers = zip(law.numbers.tolist(), law.free, _options(law), strict=True)
    written = sum(FREE_COST if free else costs.get(value, 0.0) for value, free, costs in numbers)
    return written + NODE_COST * len(law.skeleton.steps)


def description_length(law: Law, n_rows: int) -> float:
    """What it takes to write the law and its errors down. The shortest is the most believable."""
    return n_rows * math.log(law.error) + written_length(law)


def snapped(law: Law, sample: Sample) -> Law:
    n_rows, options = len(sample.y), _options(law)
    refused: set[tuple[int, float]] = set()
    while law.free.any() and len(refused) < 5:
        jacobian = law.linearised(sample)[2]
        norms = np.linalg.norm(jacobian, axis=1) + 1e-150
        gram = (jacobian / norms[:, None]) @ (jacobian / norms[:, None]).T
        inverse = solve(gram, np.full(len(gram), 1e-12), np.eye(len(gram))) / norms / norms[:, None]
        variances = np.clip(inverse.diagonal() * max(law.error, 1e-18) / n_rows, 1e-300, 1.0)
        free_leaves = law.split(law.free)[0]
        offers = []
        for rank, place in enumerate(np.flatnonzero(law.free).tolist()):
            is_coefficient = options[place] is _COEFFICIENTS
            if is_coefficient and free_leaves[place // free_leaves.shape[1], 1:].any():
                continue  # its value means nothing until its exponents stand
            for value, cost in options[place].items():
                strain = (law.numbers[place] - value) ** 2 / variances[rank]
                if strain + cost < 3 * FREE_COST and (place, value) not in refused:
                    # The surest first: each one fixed makes the others surer.
                    doubt = cost + strain + 2 * math.log(variances[rank]) + 40 * is_coefficient
                    offers.append((strain + cost, doubt, place, value, rank))
        if not offers:
            break
        likeliest = {offer[2]: offer for offer in sorted(offers, reverse=True)}
        _, _, place, value, rank = min(likeliest.values(), key=lambda offer: offer[1])
        # The other numbers move with it, as far as the linearised fit says.
        step = inverse[rank] / inverse[rank, rank] * (value - law.numbers[place])
        trials = []
        for start in (law.moved(step, sample), law):
            numbers, free = start.numbers.copy(), law.free.copy()
            numbers[place], free[place] = value, False
            trials.append(replace(law, numbers=numbers, free=free).measured(sample))
        trial = min(trials, key=lambda one: one.error).fitted(sample, 15, 1e-6)
        if description_length(trial, n_rows) < description_length(law, n_rows):
            law = trial
        else:
            refused.add((place, value))
    return law


def _prunings(law: Law) -> Iterator[Law]:
    """The law with a sum or a product replaced by one of its two sides."""
    steps, lefts = law.skeleton.steps, tape_of(law.skeleton.steps).lefts
    starts: list[int] = []  # of the subtree that ends at each step
    for at, (op, _) in enumerate(steps):
        starts.append(starts[lefts[at]] if op >= 0 else at)
        if steps[at] in (ADD, MUL):
            before, middle, after = steps[: starts[at]], lefts[at] + 1, steps[at + 1 :]
            for side in (steps[starts[at] : middle], steps[middle:at]):
                yield law.with_only((*before, *side, *after))


def simplest(law: Law, sample: Sample) -> Law:
    """Snapped, and without the parts that earn nothing."""

    def length(one: Law) -> float:
        return description_length(one, len(sample.y))

    law = snapped(law, sample)
    while len(law.signs) > 1:
        trials = [pruned.released().fitted(sample, 8) for pruned in _prunings(law)]
        trial = min(trials, key=lambda one: one.error)
        if not trial.error < 1.05 * law.error + 1e-20:
            break
        trial = snapped(trial, sample)
        if length(trial) >= length(law):
            break
        law = trial
    return law
