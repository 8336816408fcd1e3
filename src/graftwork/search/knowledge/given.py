"""A user's own formula, and finding values for its constants."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from graftwork.core.store import CONSTANT
from graftwork.formula.expression import Column, Expression, Number, Token, number, substituted
from graftwork.search.table import Table

STARTS = 300  # random ones, for each constant that is not linear
POLISHED = 8
SEARCH_ROWS = 256


class Given(NamedTuple):
    text: str
    expression: Expression  # in which each constant to fit is a column of its own
    starts: dict[Column, float | None]  # of those

    @property
    def numbers(self) -> list[Token]:
        """Those that were typed, and the constants, as often as they appear."""
        return [t for t in self.expression if isinstance(t, Number) or t in self.starts]

    def with_values(self, values: np.ndarray) -> Expression:
        pairs = zip(self.starts, values.tolist(), strict=True)
        return substituted(self.expression, {name: number(value) for name, value in pairs})

    def named(self, numbers: tuple[float, ...]) -> dict[str, float]:
        """The constants by name, from all numbers of the fitted formula in their order."""
        values = dict(zip(self.numbers, numbers, strict=True))
        return {name.name: values[name] for name in self.starts if name.name.isidentifier()}


class Constants:
    """Least squares for the constants of a given formula, on some rows of a table."""

    def __init__(self, given: Given, table: Table, positions: np.ndarray) -> None:
        self.given, self.table, self.positions = given, table, positions
        self.tape, self.read = table.tape([given.with_values(np.ones(len(given.starts)))])
        self.columns = table.columns(self.read, positions)
        numbers = given.numbers
        # Which of the tape's numbers each constant is; one may stand in several places.
        self.ties = np.array([[token == name for token in numbers] for name in given.starts], bool)
        self.ties = self.ties.reshape(len(given.starts), len(numbers))

    def outputs(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The formula's values, and their slopes by each constant."""
        names, numbers = self.ties.nonzero()
        self.tape.values[np.flatnonzero(self.tape.ops == CONSTANT)[numbers]] = values[names]
        outputs = self.tape.outputs(self.columns, self.ties.shape[1])[:, : len(self.positions)]
        slopes = np.array([outputs[1:][own].sum(axis=0) for own in self.ties])
        return outputs[0], np.nan_to_num(slopes, posinf=0.0, neginf=0.0)

    def polished(
        self, values: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The error and the constants, from a start."""
        roots = np.sqrt(weights / weights.sum()) / (np.abs(y).max() or 1.0)
        scales = np.where(values, np.abs(values), 1.0)

        def residuals(scaled: np.ndarray) -> np.ndarray:
            return np.fmax(np.fmin((self.outputs(scaled * scales)[0] - y) * roots, 1e50), -1e50)

        def jacobian(scaled: np.ndarray) -> np.ndarray:
            return np.clip(
                self.outputs(scaled * scales)[1].T * scales * roots[:, None], -1e50, 1e50
            )

        method = "lm" if len(y) >= len(values) else "trf"
        settings = {"x_scale": "jac", "ftol": 1e-12, "xtol": 1e-14, "gtol": 1e-15, "max_nfev": 300}
        fit = least_squares(residuals, values / scales, jacobian, method=method, **settings)
        return float(fit.cost), fit.x * scales

    def found(
        self,
        y: np.ndarray,
        weights: np.ndarray,
        rng: np.random.Generator,
        is_over: Callable[[], bool],
    ) -> np.ndarray:
        """The best constants from many starts, where the user has not given one."""
        some = np.sort(rng.permutation(len(y))[:SEARCH_ROWS])
        few, rows = (
            Constants(self.given, self.table, self.positions[some]),
            (y[some], weights[some]),
        )
        ranked = few._starts(*rows, rng, is_over)[:POLISHED]
        ranked = sorted((few.polished(values, *rows) for _, values in ranked), key=_error)
        return min((self.polished(values, y, weights) for _, values in ranked[:2]), key=_error)[1]

    def _starts(
        self,
        y: np.ndarray,
        weights: np.ndarray,
        rng: np.random.Generator,
        is_over: Callable[[], bool],
    ) -> list[tuple[float, np.ndarray]]:
        """Best first. Constants start at sizes that the columns suggest; linear ones are solved."""
        stated = np.array([np.nan if s is None else s for s in self.given.starts.values()])
        logs = np.log([np.abs(y).mean(), *np.abs(self.columns).mean(axis=1)])
        logs, roots = np.nan_to_num(logs, neginf=0.0), np.sqrt(weights)
        is_linear = self._linear_ones(np.isnan(stated), rng)
        ranked = []
        for count in range(1 + STARTS * min(4, (np.isnan(stated) & ~is_linear).sum())):
            exponents = rng.choice([-1, 0, 1], (len(stated), len(logs)), p=[0.2, 0.6, 0.2])
            exponents *= rng.random((len(stated), 1)) < 0.75
            drawn = np.exp(exponents @ logs + rng.normal(0, 1.5, len(stated)))
            drawn *= rng.choice([1, 1, -1], len(stated))
            values = np.where(
                is_linear, 0.0, np.where(np.isnan(stated), drawn if count else 1.0, stated)
            )
            outputs, slopes = self.outputs(values)
            rest, basis = (y - outputs) * roots, slopes[is_linear] * roots
            norms = np.linalg.norm(basis, axis=1) + 1e-300
            error = np.inf
            if np.isfinite(rest @ rest + norms.sum()):
                values[is_linear] = np.linalg.lstsq(basis.T / norms, rest)[0] / norms
                error = np.fmin(np.sum((rest - values[is_linear] @ basis) ** 2), np.inf)
            ranked.append((float(error), np.nan_to_num(values)))
            if is_over():
                break
        return sorted(ranked, key=_error)

    def _linear_ones(self, are_open: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As many of the open constants as the formula is linear in, all together."""
        is_linear, values = np.zeros(len(are_open), bool), rng.uniform(0.5, 1.5, len(are_open))
        slopes = self.outputs(values)[1]
        for index in np.flatnonzero(are_open):
            trial = is_linear | (np.arange(len(values)) == index)
            moved = self.outputs(values * (1 + 0.3 * trial))[1]
            if slopes[index].any() and np.allclose(moved[trial], slopes[trial], 1e-12, 0.0):
                is_linear = trial
        return is_linear


def _error(pair: tuple[float, np.ndarray]) -> float:
    return pair[0]
