"""Who is validated. A rule returns positions in a full generation; the first wins a tie."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graftwork.search.tree.generation import Generation
from graftwork.search.tree.parts import Part, Share, Weight

ValidationRule = Callable[[Generation], np.ndarray]


def share_of(population_size: int, share: float) -> int:
    return max(1, round(share * population_size))


@dataclass(frozen=True)
class TrainingBest:
    """Rivero et al.: the `count` best on the training rows. One is Backwarding."""

    count: int

    def __call__(self, generation: Generation) -> np.ndarray:
        return generation.best(self.count)


class WithinMargin(Part, frozen=True, tag="margin"):
    """All whose fitness is within `margin` times the best constant's error of the best fitness."""

    margin: Weight = 0.05

    def __call__(self, generation: Generation) -> np.ndarray:
        fitness = generation.fitness
        assert fitness is not None
        limit = fitness.min() + self.margin * generation.baseline
        return generation.best(int(np.count_nonzero(fitness <= limit)))


class Adaptive(Part, frozen=True, tag="adaptive"):
    """The more the training-best overfits, the more are validated: from one to a share, `most`."""

    most: Share = 0.5

    def __call__(self, generation: Generation) -> np.ndarray:
        train_error, _ = generation.leader()
        error = generation.validation_errors(generation.best(1)).item()
        gap = 1 - train_error / error if error > train_error else 0.0
        return generation.best(share_of(len(generation.roots), self.most * gap))


class Front(Part, frozen=True, tag="front"):
    """Each individual that is smaller than all fitter ones."""

    def __call__(self, generation: Generation) -> np.ndarray:
        ranked = generation.best(len(generation.roots))
        smallest = np.minimum.accumulate(generation.sizes[ranked])
        return ranked[np.concatenate(([True], smallest[1:] < smallest[:-1]))]


class Distinct(Part, frozen=True, tag="distinct"):
    """The fittest `share`, passing over any whose sketch repeats that of a fitter one."""

    share: Share = 0.1

    def __call__(self, generation: Generation) -> np.ndarray:
        count = share_of(len(generation.roots), self.share)
        looked_at = 2 * count
        while True:  # sketching everybody would cost more than validating them
            ranked = generation.best(looked_at)
            sketches = generation.sketcher.padded_outputs(generation.roots[ranked]) + 0.0  # no -0
            keys = sketches.view(f"V{sketches[0].nbytes}").ravel().tolist()
            first = sorted(dict(zip(keys[::-1], range(len(keys))[::-1], strict=True)).values())
            if len(first) >= count or len(ranked) < looked_at:
                return ranked[first[:count]]
            looked_at *= 3


AUTO = WithinMargin()  # docs/league.md says how it was chosen
RULES = (WithinMargin, Adaptive, Front, Distinct)
