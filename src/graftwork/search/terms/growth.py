"""Growing one sum of terms, a move at a time."""

import numpy as np

from graftwork.core.evaluator import Evaluator
from graftwork.core.rows import Rows
from graftwork.core.store import INDEX, Store
from graftwork.core.tape import Tape
from graftwork.core.workers import Workers
from graftwork.search.terms.candidates import Candidates, Proposer, Space
from graftwork.search.terms.fitting import Fitter
from graftwork.search.terms.gains import Appraiser
from graftwork.search.terms.objectives import Objective
from graftwork.search.terms.styles import Style

TERM_OVERHEAD = 3  # a term prints with a sign, a weight and a times
STEP_COST = 2.0
BARGAIN = 0.85
POOL = 30
DAMPING = 0.01
SAMPLE_ROWS = 1024


class Grower:
    def __init__(
        self,
        rows: Rows,
        space: Space,
        style: Style,
        objective: Objective,
        scores: np.ndarray,
        seed: list[int],
    ) -> None:
        self.rows, self.style, self.rng = rows, style, np.random.default_rng(seed)
        self.store, self.workers = Store(len(rows.columns), 4096), Workers()
        self.evaluator = Evaluator(self.store, rows, workers=self.workers, resident=False)
        tame = tuple(name for name in space.operators if name in (style.operators or ()))
        space = space._replace(operators=tame or space.operators)
        self.propose = Proposer(self.store, space, style.needs_proof)
        self.fitter = Fitter(rows.columns, space, objective, 0.0, style.needs_proof)
        self.terms = self.pool = np.empty(0, INDEX)
        self.sizes, self.promise = np.empty(0), np.inf
        self.guests = []
        self.fit = self.fitter.weigh(Tape.of(self.store, self.terms), scores)

    @property
    def size(self) -> int:
        return 1 + int(self.sizes.sum()) + TERM_OVERHEAD * len(self.sizes)

    def _cost(self, sizes: np.ndarray) -> np.ndarray:
        return TERM_OVERHEAD + 1 + self.style.surcharge * (sizes - 1)

    def _worth(
        self, appraiser: Appraiser, outputs: np.ndarray, candidates: Candidates
    ) -> np.ndarray:
        """Gains less the price of the size that they take, at the going rate."""
        amplitudes = candidates.amplitudes if self.style.needs_proof else np.ptp(outputs, axis=1)
        gains = appraiser.gains(outputs, amplitudes)
        growth = self._cost(candidates.sizes) - np.append(self._cost(self.sizes), 0)[:, None]
        if self.room < np.inf:
            printed = candidates.sizes - np.append(self.sizes, -TERM_OVERHEAD)[:, None]
            gains[printed > max(self.room, -1)] = -np.inf
            if self.room < 0:
                self.rate = 0.0
                return gains / np.clip(-printed, 1, -self.room)
        rates = gains / (np.maximum(growth, 0) + STEP_COST)
        self.rate = BARGAIN * max(rates.max(), 0.0)
        return gains - self.rate * growth

    def step(self, objective: Objective, room: float = np.inf) -> None:
        self.room = room
        style, fitter, store, rng = self.style, self.fitter, self.store, self.rng
        fitter.objective = objective
        fitter.ridge = style.ridge * objective.noise(self.fit.loss) / self.rows.count
        self.propose.look_at_rows(self.rows.columns, self.rows.count, rng)

        sampled = self.rows.count > 1.5 * SAMPLE_ROWS
        rows = np.sort(rng.choice(self.rows.count, SAMPLE_ROWS, False)) if sampled else slice(None)
        self.evaluator.rows = self.rows.take(rows) if sampled else self.rows
        appraiser = Appraiser(fitter, self.fit, rows)
        given = np.append(np.arange(store.n_variables, dtype=INDEX), self.pool)
        if self.guests:
            given = np.append(given, store.build(np.vstack(self.guests)))
        for _ in range(style.rounds * style.effort):
            share = max(1, len(self.pool) // max(1, len(self.terms)))
            parents = np.concatenate([self.terms.repeat(share), self.pool])
            candidates = self.propose(given, parents, style.candidates, rng)
            outputs = self.evaluator.padded_outputs(candidates.roots)
            worth = self._worth(appraiser, outputs, candidates)
            order = (-worth.max(axis=0)).argsort(kind="stable")
            # The best of each niche first, so that the pool is not many versions of one term.
            leaders = np.sort(np.unique(candidates.niches[order], return_index=True)[1])
            places = np.union1d(leaders[: POOL * 2 // 3], np.arange(POOL // 3))
            best = order[places[places < len(order)]]
            given = self.pool = candidates.roots[best]
        candidates, worth = candidates.take(best), worth[:, best]
        if sampled:
            self.evaluator.rows = self.rows
            appraiser = Appraiser(fitter, self.fit, slice(None))
            worth = self._worth(appraiser, self.evaluator.padded_outputs(self.pool), candidates)

        replaced, chosen = np.unravel_index(worth.argmax(), worth.shape)
        removal = appraiser.removal_gains() + self.rate * self._cost(self.sizes)
        if room < 0:
            removal /= np.minimum(self.sizes + TERM_OVERHEAD, -room)
        terms, sizes = self.terms, self.sizes
        self.promise = self.rate
        if len(removal) and removal.max() > worth.max() and (self._may_remove or room < 0):
            keep = np.arange(len(terms)) != removal.argmax()
            terms, sizes = terms[keep], sizes[keep]
            self._may_remove = False
        elif worth.max() > (0 if room >= 0 else -np.inf):
            keep = np.arange(len(terms)) != replaced
            terms = np.append(terms[keep], candidates.roots[chosen])
            sizes = np.append(sizes[keep], candidates.sizes[chosen])
            self._may_remove = True
        fit = fitter.weigh(Tape.of(store, terms), self.fit.scores, 3)
        fit = fitter.tune(fit, style.tuning, DAMPING, 0.3 / self.rows.count)
        if np.isfinite(fit.penalised):
            self.fit, self.sizes, self.terms = fit, sizes, store.build(fit.model.tape.steps())
        store.collect(np.concatenate([self.terms, self.pool]))

    _may_remove = True
