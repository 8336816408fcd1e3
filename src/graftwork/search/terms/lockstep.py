"""One style's paths, one on each fold and one on all rows, moved through the sizes together."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

import numpy as np

from graftwork.core.workers import Workers
from graftwork.search.terms.folds import Entry, Folds
from graftwork.search.terms.paths import EXACT, Path
from graftwork.search.terms.styles import Style

PATIENCE = 5  # sizes without a better validated error, after which growing ends
FEWEST_SIZES = 8
SWINGS = (1.3, 1.7, 1.3, 2.0, 1.3, 1.5)  # how far past a limit on size
GROWING = 0.7  # its share of the work, for progress


class Lockstep:
    def __init__(
        self,
        folds: Folds,
        style: Style,
        seed: list[int],
        workers: Workers,
        is_late: Callable[[], bool],
    ) -> None:
        self.folds, self.style, self.workers, self.is_late = folds, style, workers, is_late
        self.paths = [
            Path(folds.task, rows, style, [*seed, fold], is_late)
            for fold, rows in enumerate(folds.fitted)
        ]
        self.entries: list[Entry] = []  # one for each size reached

    def run(self, sizes: Sequence[int], max_size: float) -> Iterator[float]:
        """Grow while validation improves, then shrink back. Yields the share done."""
        for count in range(min(2, len(sizes)), len(sizes) + 1):
            reached = sizes[:count]
            self._move(Path.grow, reached[-1], reached)
            yield GROWING * count / len(sizes)
            best = int(np.argmin([entry.error for entry in self.entries]))
            is_stale = count - best > PATIENCE and count >= FEWEST_SIZES
            if is_stale or self.entries[-1].error < EXACT or self.is_late():
                break

        # With a limit, the time saved goes to swinging around it.
        for beyond in SWINGS * self.style.effort if sizes[best] == max_size else ():
            self._move(Path.grow, int(beyond * sizes[best]), reached)
            self._move(Path.shrink, sizes[best], reached)
            yield GROWING

        start = min(best + 1, count - 1)
        self._move(Path.go_back_to, sizes[start], reached)
        yield GROWING
        for level in range(start - 1, 0, -1):
            self._move(Path.shrink, sizes[level], reached)
            yield 1 - (1 - GROWING) * level / start

    def _move(self, move: Callable[[Path, int], None], size: int, reached: Sequence[int]) -> None:
        paths, final = self.paths, self.paths[-1]
        # The final path may borrow from the folds; they must not, or they would see held rows.
        lenders = paths[:-1] if len(paths) > len(self.folds.held) else []
        final.guests = [path.models[-1] for path in lenders]
        list(self.workers.map(lambda path: move(path, size), paths))
        if lenders and not self.is_late():
            final.adopt([path.best(size) for path in lenders], size)
        # A step can improve on any size, so each one is looked at again.
        self.entries = [
            self.folds.entry("terms", self.style, limit, [p.best(limit) for p in paths], earlier)
            for limit, earlier in zip_longest(reached, self.entries)
        ]
