"""Fitting the weights of terms by ridge regression, and their inner constants by Gauss-Newton."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graftwork.core.moments import standardise
from graftwork.core.store import CONSTANT
from graftwork.core.tape import Tape
from graftwork.search.solving import solve, solve_signed
from graftwork.search.terms.candidates import Space
from graftwork.search.terms.objectives import Objective


class Sum(NamedTuple):
    """intercept + weights . terms"""

    tape: Tape
    weights: np.ndarray
    intercept: float

    def scores(self, columns: np.ndarray) -> np.ndarray:
        return self.intercept + self.weights @ self.tape.outputs(columns)


class Fit(NamedTuple):
    model: Sum
    outputs: np.ndarray  # of the terms
    amplitudes: np.ndarray
    scores: np.ndarray
    loss: float
    penalised: float


@dataclass
class Fitter:
    """Minimises loss + ridge * sum((weight * amplitude)^2).

    A term's amplitude is how far it can range over the box. So the ridge falls hardest on terms
    that could run away just outside the data.
    """

    columns: np.ndarray
    space: Space
    objective: Objective
    ridge: float
    needs_proof: bool

    def amplitudes(self, tape: Tape, outputs: np.ndarray) -> np.ndarray:
        if not self.needs_proof:
            return np.ptp(outputs, axis=1)
        return tape.amplitudes(self.space.near_box)

    def measured(self, model: Sum, outputs: np.ndarray, amplitudes: np.ndarray) -> Fit:
        scores = model.intercept + model.weights @ outputs
        loss, reach = self.objective.loss(scores), model.weights * amplitudes
        return Fit(model, outputs, amplitudes, scores, loss, loss + self.ridge * (reach @ reach))

    def weigh(self, tape: Tape, scores: np.ndarray, newton_steps: int = 1) -> Fit:
        """The best weights for these terms, by Newton's method from `scores`."""
        outputs = tape.outputs(self.columns)
        amplitudes = self.amplitudes(tape, outputs)
        fit = self.newton(tape, outputs, amplitudes, scores)
        before = 0.0 if self.objective.is_quadratic else self.objective.loss(scores)
        for stride in 0.4, 0.15, 0.05:  # a full step may leave the loss's domain
            if before and not fit.loss < 2 * before:
                trial = self.newton(tape, outputs, amplitudes, scores, stride)
                fit = trial if not trial.penalised >= fit.penalised and trial.loss < np.inf else fit
        for _ in range(0 if self.objective.is_quadratic else newton_steps - 1):
            better = self.newton(tape, outputs, amplitudes, fit.scores)
            if not better.penalised < fit.penalised:
                break
            fit, gain = better, fit.penalised - better.penalised
            if gain < 1e-3 * fit.penalised:
                break
        return fit

    def newton(
        self,
        tape: Tape,
        outputs: np.ndarray,
        amplitudes: np.ndarray,
        scores: np.ndarray,
        stride: float = 1.0,
    ) -> Fit:
        weights, target = self.objective.working(scores)
        target = target if stride == 1 else scores + stride * (target - scores)
        total = weights.sum()
        shares, basis = weights / total, outputs.copy()
        means, spreads = standardise(basis, shares)
        weighted, level = basis * shares, target @ shares
        ridge = self.ridge / total * (amplitudes / spreads) ** 2
        problem = weighted @ basis.T, ridge, weighted @ (target - level)
        guard = self.space.guard
        fitted = (solve_signed(*problem, guard.signs(tape)) if guard else solve(*problem)) / spreads
        return self.measured(Sum(tape, fitted, level - fitted @ means), outputs, amplitudes)

    def tune(self, fit: Fit, iterations: int, damping: float, tolerance: float) -> Fit:
        """Levenberg-Marquardt on all constants together, with the weights solved at each trial."""
        places = np.flatnonzero(fit.model.tape.ops == CONSTANT)
        if not len(places):
            return fit
        owners, n_terms = fit.model.tape.ends.searchsorted(places), len(fit.outputs)
        floor, moved = 1e-3 * damping, True
        for _ in range(iterations):
            tape, term_weights = fit.model.tape, fit.model.weights
            if moved:
                weights, target = self.objective.working(fit.scores)
                total = weights.sum()
                shares, basis = weights / total, tape.outputs(self.columns, len(places))
                spreads = standardise(basis, shares)[1]
                weighted = basis * shares
                gram, pull = weighted @ basis.T, weighted @ (target - fit.scores)
                ridge = np.empty(len(basis))
                ridge[:n_terms] = self.ridge / total * (fit.amplitudes / spreads[:n_terms]) ** 2
                pull[:n_terms] -= ridge[:n_terms] * term_weights * spreads[:n_terms]
            ridge[n_terms:] = damping
            step = (solve(gram, ridge, pull) / spreads)[n_terms:] / term_weights[owners]
            trial = self.weigh(self._stepped(tape, places, owners, step), fit.scores)
            gain = fit.penalised - trial.penalised
            if moved := gain > 0:
                fit, damping = trial, max(damping / 8, floor)
                if gain < tolerance * self.objective.noise(fit.loss):
                    break
            else:
                damping *= 12
        return fit

    def _stepped(
        self, tape: Tape, places: np.ndarray, owners: np.ndarray, step: np.ndarray
    ) -> Tape:
        """Take the step, except in terms that it would rob of their proof."""
        values = tape.values.copy()
        # Where a slope all but vanishes, as in a saturated tanh, the step says nothing.
        trusted = 0.5 * np.abs(values[places]) + 0.25
        values[places] += np.where(np.isfinite(step), step.clip(-trusted, trusted), 0.0)
        moved = Tape(tape.ops, values, tape.lefts, tape.ends)
        if self.needs_proof:
            back = places[
                np.isnan(
                    moved.amplitudes(self.space.near_box)[owners]
                    + moved.bounds(self.space.safe_box)[owners, 0]
                )
            ]
            values[back] = tape.values[back]
        return moved
