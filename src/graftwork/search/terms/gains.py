"""What a sum would gain from a candidate, as a new term or in place of an old one."""

import numpy as np

from graftwork.core.moments import standardise
from graftwork.search.solving import solve
from graftwork.search.terms.fitting import Fit, Fitter


class Appraiser:
    """Exact for least squares, with every weight refitted, for one dot product a term."""

    def __init__(self, fitter: Fitter, fit: Fit, sample: np.ndarray | None) -> None:
        rows = slice(None) if sample is None else sample
        weights, target = fitter.objective.working(fit.scores)
        total, target = weights.sum(), target[rows]
        self.shares = weights[rows] / weights[rows].sum()
        self.ridge = fitter.ridge / total
        basis = np.array(fit.outputs[:, rows], order="C")
        spreads = standardise(basis, self.shares)[1]
        weighted, target = basis * self.shares, target - target @ self.shares
        ridge = self.ridge * (fit.amplitudes / spreads) ** 2
        self.inverse = solve(weighted @ basis.T, ridge, np.eye(len(basis)))
        self.weights = self.inverse @ (weighted @ target)
        residual = target - self.weights @ basis
        self.error = residual**2 @ self.shares + ridge @ self.weights**2 + 1e-28
        if not fitter.objective.is_quadratic:
            self.error = (fitter.objective.noise(fit.loss) + 1e-28) / total
        self.is_quadratic = fitter.objective.is_quadratic
        self._against = np.vstack([weighted, residual * self.shares])

    def _relative(self, drop: np.ndarray) -> np.ndarray:
        """Twice the gain in log-likelihood per row."""
        share = drop / self.error
        return -np.log(np.maximum(1 - share, 1e-12)) if self.is_quadratic else share

    def removal_gains(self) -> np.ndarray:
        return self._relative(-(self.weights**2) / self.inverse.diagonal())

    def gains(
        self,
        outputs: np.ndarray,
        amplitudes: np.ndarray,
        likeness: float,
        signs: np.ndarray | None = None,
    ) -> np.ndarray:
        """A column for each candidate; a row for each term it may replace, then one for none.

        A candidate that correlates with a term by more than `likeness` may only replace it.
        One whose weight would go against its sign gains nothing.
        """
        spreads = standardise(outputs, self.shares)[1]
        products = self._against @ outputs.T
        overlap, pull = products[:-1], products[-1]
        through = self.inverse @ overlap
        novelty = 1 - np.einsum("ij,ij->j", overlap, through)
        novelty = np.maximum(novelty, 1e-11) + self.ridge * (amplitudes / spreads) ** 2
        weight = pull / novelty
        drops = np.empty(products.shape)
        drops[-1] = pull * weight
        old_weights = self.weights[:, None] - weight * through
        variances = self.inverse.diagonal()[:, None] + through * through / novelty
        drops[:-1] = drops[-1] - old_weights * old_weights / variances
        gains = self._relative(drops)
        gains[:, ~(np.isfinite(spreads) & np.isfinite(drops[-1]))] = -np.inf
        if signs is not None:
            weights = weight + np.vstack([old_weights * through / variances / novelty, 0 * weight])
            gains[~(weights * signs >= 0)] = -np.inf
        if likeness < 1:
            alike = np.abs(overlap) > likeness
            gains[alike.sum(axis=0) > np.vstack([alike, np.zeros_like(pull, bool)])] = -np.inf
        # Equivalent terms must tie, or rounding, and with it the user's units, would pick one.
        return gains.round(8)
