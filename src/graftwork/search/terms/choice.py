"""Choosing among validated entries, and estimating how well the choice will do on new rows."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from graftwork.search.terms.folds import Entry, Folds

SMOOTHING = 0.5  # the share of an entry's error that is taken from its neighbours in size
TOLERANCE = 0.5  # standard errors of the difference that count as "about as good"...
MOST_TOLERATED = 0.03  # ...up to this share of a squared error, or half of it of a log loss
NEGLIGIBLE = 0.002  # of the variance, or of the log loss of guessing
# Standard errors by which an entry must beat the safer ones, beside its style's own handicap.
PROOF_HANDICAP, WIDE_HANDICAP, CLASS_HANDICAP = 1.0, 2.0, 1.0
SHORT = 25  # below this size, a shorter formula carries no handicap
RESAMPLES = 400
MAX_UNITS = 1000


class Judge:
    """Works on units, the rows or groups that are independent of each other."""

    def __init__(
        self,
        folds: Folds,
        entries: Sequence[Entry],
        groups: np.ndarray | None,
        score_weights: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.entries, self.is_regression = entries, not folds.task.n_classes
        labels = folds.positions if groups is None else groups[folds.positions]
        members = np.unique(labels, return_inverse=True)[1]
        members = (rng.permutation(members.max() + 1) % MAX_UNITS)[members]
        self.n_units = n_units = int(members.max()) + 1

        def by_unit(values: np.ndarray | float, weights: np.ndarray) -> np.ndarray:
            return np.bincount(members, np.minimum(values, 1e100) * weights, n_units)

        # Selection looks at smoothed losses, since one size's luck says little.
        self.weights = by_unit(1.0, folds.weights)
        losses = np.array([by_unit(entry.losses, folds.weights) for entry in entries])
        self.losses, start = losses.copy(), 0
        for _, family in groupby(entries, lambda entry: entry.family):
            own = losses[start : (stop := start + len(list(family)))]
            if entries[start].style:
                edged = np.vstack([own[:1], own, own[-1:]])
                # On a steep slope the neighbours differ for a reason, and are left out.
                near = [
                    np.where(abs(np.log(side.sum(1) / own.sum(1)))[:, None] < 0.2, side, own)
                    for side in (edged[:-2], edged[2:])
                ]
                self.losses[start:stop] = own + SMOOTHING * (sum(near) / 2 - own)
            start = stop
        errors = self.losses.sum(axis=1)
        handicaps = np.array([entry.style.handicap if entry.style else 0.0 for entry in entries])
        handicaps += [PROOF_HANDICAP * (not entry.model.proven) for entry in entries]
        # Where the rows say little about each column, a few columns can fit by luck.
        is_wide = len(folds.task.inputs) > len(folds.final_positions) / 2
        luck = WIDE_HANDICAP if is_wide else 0.0 if self.is_regression else CLASS_HANDICAP
        handicaps += [luck * bool(entry.style) for entry in entries]
        if any(entry.family == "bounded" for entry in entries):  # the safe twin of "linear"
            errors[[entry.family == "linear" for entry in entries]] = np.inf
        reference = int(np.where(handicaps == 0, errors, np.inf).argmin())
        self.offsets = handicaps * np.minimum(self._standard_errors(reference), 0.25 * errors)
        shorter = [e.model.size < entries[reference].model.size <= SHORT for e in entries]
        self.offsets[np.logical_and(shorter, [entry.model.proven for entry in entries])] = 0.0
        self.offsets[errors == np.inf] = np.inf
        self.merits = errors + self.offsets

        # What the user's score() measures: squared error against variance, or mistakes.
        weights = score_weights[folds.positions]
        self.score_weights, y = by_unit(1.0, weights), folds.target
        self.misses = np.array([by_unit(self._misses(entry, y), weights) for entry in entries])
        y = y - np.average(y, weights=weights)
        self.moments = np.array([by_unit(y, weights), by_unit(y * y, weights)])
        self.drawn = rng.multinomial(n_units, np.full(n_units, 1 / n_units), RESAMPLES).T * 1.0

    def _misses(self, entry: Entry, target: np.ndarray) -> np.ndarray:
        if self.is_regression:
            return entry.losses
        scores = entry.scores
        return 1.0 * ((scores.argmax(axis=0) if len(scores) > 1 else scores[0] >= 0) != target)

    def _standard_errors(self, other: int) -> np.ndarray:
        """Of each entry's error less that of `other`."""
        gaps = self.losses - self.losses[other]
        return np.linalg.norm(gaps - gaps.sum(axis=1, keepdims=True) * self.weights, axis=1)

    def _tolerances(self, best: int) -> np.ndarray:
        noise, error = self._standard_errors(best), self.merits[best]
        most = MOST_TOLERATED * error / (1 if self.is_regression else 2)
        is_law = [entry.family == "law" for entry in self.entries]
        tolerances = np.where(is_law, 2 * noise, TOLERANCE * noise).clip(max=most)
        tolerances[0] = noise[0]  # any formula must clearly beat the mean
        # Where little is unexplained, a large share of it is still not worth a longer formula.
        slight = min(NEGLIGIBLE * self.merits[0], 0.5 * error)
        return np.maximum(tolerances, slight + 1e-20)

    def default(self, by_size: Sequence[int]) -> int:
        """Of these entries, the first that is about as good as the best."""
        best = min(by_size, key=lambda index: self.merits[index])
        good = self.merits <= self.merits[best] + self._tolerances(best)
        return next((index for index in by_size if good[index]), best)

    def _scores(self, misses: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """R2 or accuracy, where each unit counts as often as a column of `counts` says."""
        total = self.score_weights @ counts
        if self.is_regression:
            first, second = self.moments @ counts
            total = second - first**2 / total
            total = np.maximum(total, 0.05 * self.moments[1].sum())  # a resample of equal targets
        # As in scikit-learn, a constant target scores 1 if it is met and 0 if not.
        return 1 - np.where(total > 0, misses / total, misses > 0)

    def plain_score(self, index: int) -> float:
        everything = np.ones((self.n_units, 1))
        return float(self._scores(self.misses[index] @ everything, everything)[0])

    def score_spread(self, index: int, other: int | None = None) -> float:
        """The standard error of an entry's score, or of its lead over `other`."""
        scores = self._scores(self.misses[index] @ self.drawn, self.drawn)
        if other is not None:
            scores -= self._scores(self.misses[other] @ self.drawn, self.drawn)
        low, high = np.quantile(scores, [0.1587, 0.8413])
        return float(high - low) / 2

    def corrected_score(self, index: int, rivals: Sequence[int]) -> float:
        """The score of an entry, less what choosing it among `rivals` may have flattered it by.

        The choice is made again on each bootstrap sample, and scored on the units left out
        (bootstrap bias correction: Tsamardinos, Greasidou and Borboudakis, 2018).
        """
        rivals = np.array(rivals)  # type: ignore[assignment]
        merits = self.losses[rivals] @ self.drawn / (self.weights @ self.drawn)
        merits += self.offsets[rivals, None]
        merits[rivals == index] -= self.merits[index] - self.merits[rivals].min()
        left_out = self.drawn == 0
        # One runaway row of one rival says little about this entry, so it counts only so far.
        ceiling = np.maximum(self.misses[index], self.misses[0].max())
        picked = np.minimum(self.misses[rivals], ceiling)[merits.argmin(axis=0)].T
        # Against the entry's own misses on the same units, which cancels most of the noise.
        extra = ((picked - self.misses[index][:, None]) * left_out).sum(axis=0)
        extra = extra.mean()
        misses = self.misses[index].sum() + max(0.0, extra / max(left_out.mean(), 1e-9))
        return float(self._scores(np.array([misses]), np.ones((self.n_units, 1)))[0])
