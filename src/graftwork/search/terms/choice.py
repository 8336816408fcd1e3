"""Choosing among validated entries."""

from collections.abc import Iterable, Sequence

import numpy as np

from graftwork.search.terms.blocks import Blocks
from graftwork.search.terms.folds import Entry, Folds

SMOOTHING = 0.5  # the share of an entry's error that is taken from its neighbours in size
TOLERANCE = 0.5  # standard errors of the difference that count as "about as good"...
MOST_TOLERATED = 0.03  # ...up to this share of a squared error, or half of it of a log loss
NEGLIGIBLE = 0.002  # of the variance, or of the log loss of guessing
# Standard errors by which an entry must beat the safer ones, beside its style's own handicap.
PROOF_HANDICAP, WIDE_HANDICAP, CLASS_HANDICAP = 1.0, 2.0, 1.0
SHORT = 25  # below this size, a shorter formula carries no handicap


def _smoothed(losses: np.ndarray) -> np.ndarray:
    """Losses by size, blended with their neighbours, since one size's luck says little."""
    edged = np.vstack([losses[:1], losses, losses[-1:]])
    # On a steep slope the neighbours differ for a reason, and are left out.
    near = [
        np.where(abs(np.log(side.sum(1) / losses.sum(1)))[:, None] < 0.2, side, losses)
        for side in (edged[:-2], edged[2:])
    ]
    return losses + SMOOTHING * (sum(near) / 2 - losses)


def _handicaps(folds: Folds, entries: Sequence[Entry]) -> np.ndarray:
    # Where the rows say little about each column, a few columns can fit by luck.
    is_wide = len(folds.task.leaves) > len(folds.final_positions) / 2
    luck = WIDE_HANDICAP if is_wide else CLASS_HANDICAP if folds.task.n_classes else 0.0
    searched = [entry.style.handicap + luck if entry.style else 0.0 for entry in entries]
    return np.array(searched) + [PROOF_HANDICAP * (not entry.model.proven) for entry in entries]


class Judge:
    """An entry's merit is its validated error plus a handicap for its risk. Lower is better."""

    def __init__(self, folds: Folds, families: Iterable[list[Entry]], blocks: Blocks) -> None:
        self.entries: list[Entry] = []
        self.is_regression, self.weights = not folds.task.n_classes, blocks.sums(1.0, folds.weights)
        parts = []
        for family in families:
            losses = np.array([blocks.sums(entry.losses, folds.weights) for entry in family])
            parts.append(_smoothed(losses) if family[0].style else losses)
            self.entries += family
        self.losses, entries = np.vstack(parts), self.entries

        errors, handicaps = self.losses.sum(axis=1), _handicaps(folds, entries)
        if any(entry.family == "bounded" for entry in entries):  # the safe twin of "linear"
            errors[[entry.family == "linear" for entry in entries]] = np.inf
        safest = int(np.where(handicaps == 0, errors, np.inf).argmin())
        self.offsets = handicaps * np.minimum(self.standard_errors(safest), 0.25 * errors)
        limit = entries[safest].model.size
        self.offsets[[e.model.proven and e.model.size < limit <= SHORT for e in entries]] = 0.0
        self.offsets[errors == np.inf] = np.inf
        self.merits = errors + self.offsets

    def standard_errors(self, other: int) -> np.ndarray:
        """Of each entry's error less that of `other`."""
        gaps = self.losses - self.losses[other]
        return np.linalg.norm(gaps - gaps.sum(axis=1, keepdims=True) * self.weights, axis=1)

    def _tolerances(self, best: int) -> np.ndarray:
        noise, error = self.standard_errors(best), self.merits[best]
        most = MOST_TOLERATED * error / (1 if self.is_regression else 2)
        is_whole = [entry.is_whole for entry in self.entries]
        tolerances = np.where(is_whole, 2 * noise, TOLERANCE * noise).clip(max=most)
        tolerances[0] = noise[0]  # any formula must clearly beat the mean
        # Where little is unexplained, a large share of it is still not worth a longer formula.
        slight = min(NEGLIGIBLE * self.merits[0], 0.5 * error)
        return np.maximum(tolerances, slight + 1e-20)

    def default(self, by_size: Sequence[int]) -> int:
        """Of these entries, the first that is about as good as the best."""
        best = min(by_size, key=lambda index: self.merits[index])
        good = self.merits <= self.merits[best] + self._tolerances(best)
        return next((index for index in by_size if good[index]), best)
