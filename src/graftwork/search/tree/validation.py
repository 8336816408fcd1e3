"""Who is validated. A rule returns positions in a full generation; the first wins a tie."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graftwork.search.tree.generation import Generation

ValidationRule = Callable[[Generation], np.ndarray]


@dataclass(frozen=True)
class TrainingBest:
    """Rivero et al.: the `count` best on the training rows. One is Backwarding."""

    count: int

    def __call__(self, generation: Generation) -> np.ndarray:
        return generation.best(self.count)
