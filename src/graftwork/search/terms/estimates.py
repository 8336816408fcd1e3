"""What `score` to expect of an entry on new rows, and how sure that is."""

import numpy as np

from graftwork.search.knowledge.losses import squared
from graftwork.search.terms.blocks import Blocks
from graftwork.search.terms.choice import Judge
from graftwork.search.terms.folds import Entry, Folds

RESAMPLES = 400


class Estimates:
    """Entries are named by their positions in the judge's list. `weights` are the user's own."""

    def __init__(
        self,
        folds: Folds,
        judge: Judge,
        blocks: Blocks,
        weights: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.has_own_loss = folds.task.loss is not squared
        self.judge, self.is_regression, self.n_blocks = judge, judge.is_regression, blocks.count
        weights, y = weights[folds.positions], folds.target
        self.score_weights = blocks.sums(1.0, weights)
        self.misses = np.array([blocks.sums(self._misses(e, y), weights) for e in judge.entries])
        y = y - np.average(y, weights=weights)
        self.moments = np.array([blocks.sums(y, weights), blocks.sums(y * y, weights)])
        evenly = np.full(blocks.count, 1 / blocks.count)
        self.drawn = rng.multinomial(blocks.count, evenly, RESAMPLES).T * 1.0

    def _misses(self, entry: Entry, target: np.ndarray) -> np.ndarray:
        if self.is_regression:
            return np.fmin((entry.scores[0] - target) ** 2, np.inf)
        scores = entry.scores
        return 1.0 * ((scores.argmax(axis=0) if len(scores) > 1 else scores[0] >= 0) != target)

    def _scores(self, misses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """R2 or accuracy, where each block counts as often as a column of `counts` says."""
        total = self.score_weights @ counts
        if self.is_regression:
            first, second = self.moments @ counts
            total = second - first**2 / total
            total = np.maximum(total, 0.05 * self.moments[1].sum())  # a resample of equal targets
        # As in scikit-learn, a constant target scores 1 if it is met and 0 if not.
        return 1 - np.where(total > 0, misses / total, misses > 0)

    def plain_score(self, index: int) -> float:
        everything = np.ones((self.n_blocks, 1))
        return float(self._scores(self.misses[index] @ everything, everything)[0])

    def score_spread(self, index: int, other: int | None = None) -> float:
        """The standard error of an entry's score, or of its lead over `other`."""
        scores = self._scores(self.misses[index] @ self.drawn, self.drawn)
        if other is not None:
            scores -= self._scores(self.misses[other] @ self.drawn, self.drawn)
        low, high = np.quantile(scores, [0.1587, 0.8413])
        return float(high - low) / 2

    def lead(self, index: int, score: float, other: int) -> float:
        """By how many standard errors an entry with this score beats another."""
        if not self.has_own_loss:
            return (score - self.plain_score(other)) / (self.score_spread(index, other) + 0.002)
        losses = self.judge.losses  # R2 would be at the mercy of the rows that the loss plays down
        spread = self.judge.standard_errors(other)[index] + 0.002 * losses[0].sum()
        return float((losses[other].sum() - losses[index].sum()) / spread)

    def corrected_score(self, index: int, rivals: np.ndarray) -> float:
        """The score of an entry, less what choosing it among `rivals` may have flattered it by.

        The choice is made again on each bootstrap sample, and scored on the blocks left out
        (bootstrap bias correction: Tsamardinos, Greasidou and Borboudakis, 2018).
        """
        judge = self.judge
        merits = judge.losses[rivals] @ self.drawn / (judge.weights @ self.drawn)
        merits += judge.offsets[rivals, None]
        merits[rivals == index] -= judge.merits[index] - judge.merits[rivals].min()
        left_out = self.drawn == 0
        # One runaway row of one rival says little about this entry, so it counts only so far.
        ceiling = np.maximum(self.misses[index], self.misses[0].max())
        picked = np.minimum(self.misses[rivals], ceiling)[merits.argmin(axis=0)].T
        # Against the entry's own misses on the same blocks, which cancels most of the noise.
        extra = ((picked - self.misses[index][:, None]) * left_out).sum(axis=0).mean()
        misses = self.misses[index].sum() + max(0.0, extra / max(left_out.mean(), 1e-9))
        return float(self._scores(np.array([misses]), np.ones((self.n_blocks, 1)))[0])
