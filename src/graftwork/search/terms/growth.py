"""Growing one sum of terms, a move at a time: add a term, replace one, or drop one."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graftwork.core.evaluator import Evaluator
from graftwork.core.rows import Rows
from graftwork.core.store import INDEX, Step, Store
from graftwork.core.tape import Tape
from graftwork.search.terms.candidates import Candidates, Proposer, Space
from graftwork.search.terms.fitting import Fit, Fitter, Sum
from graftwork.search.terms.gains import Appraiser
from graftwork.search.terms.objectives import Objective
from graftwork.search.terms.styles import Style

STEP_COST = 2.0  # nodes charged for any move, so that a tiny free gain does not win every time
BARGAIN = 0.85  # a node's price, as a share of the best gain per node on offer
POOL = 30  # candidates that survive a round
SAMPLE_ROWS = 1024  # that candidates are first scored on, drawn anew for each move
DAMPING = 0.01


class Move(NamedTuple):
    terms: np.ndarray
    sizes: np.ndarray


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
        self.store = Store(len(rows.columns), 4096)
        self.evaluator = Evaluator(self.store, rows, resident=False)
        own = {n: code for n, code in space.codes.items() if style.allows(n, code)}
        space, self.guard = space._replace(codes=own or space.codes), space.guard
        self.overhead = space.overhead
        self.propose = Proposer(self.store, space, style.needs_proof)
        self.fitter = Fitter(rows.columns, space, objective, 0.0, style.needs_proof)
        self.terms = self.pool = np.empty(0, INDEX)
        self.sizes = np.empty(0)
        if self.guard:
            self._take(self.guard.first_terms(space.costs[0], self.overhead))
        self.fit = self.fitter.weigh(Tape.of(self.store, self.terms), scores)
        self.price = np.inf  # the gain that a node had to bring at the last move
        self._just_dropped = False

    @property
    def size(self) -> int:
        return 1 + int(self.sizes.sum()) + self.overhead * len(self.sizes)

    def cheapest_loss(self) -> float:
        """The least that dropping a term would lose for each node."""
        if not len(self.terms):
            return np.inf
        losses = -Appraiser(self.fitter, self.fit, None).removal_gains()
        return float((losses / (self.sizes + self.overhead)).min())

    def reweigh(self, objective: Objective) -> None:
        self.fitter.objective, (model, outputs, amplitudes, scores, *_) = objective, self.fit
        trial = self.fitter.newton(model.tape, outputs, amplitudes, scores)
        if trial.penalised < self.fitter.measured(model, outputs, amplitudes).penalised:
            self.fit = trial

    def _take(self, steps: Sequence[Step] | np.ndarray) -> None:
        self.terms = self.store.build(steps)
        self.sizes = self.propose(self.terms, self.terms, 0, self.rng).sizes

    def restore(self, model: Sum) -> None:
        """Go back to an earlier model."""
        self._take(model.tape.steps())
        outputs = model.tape.outputs(self.rows.columns)
        self.fit = self.fitter.measured(model, outputs, self.fitter.amplitudes(model.tape, outputs))

    def step(
        self, objective: Objective, room: float, guests: list[Tape], is_over: Callable[[], bool]
    ) -> None:
        """Grow by at most `room` nodes. `guests` are terms from elsewhere to consider."""
        fitter, store, n_rows = self.fitter, self.store, self.rows.count
        fitter.objective = objective
        fitter.ridge = self.style.ridge * objective.prior_ridge(self.fit.loss) / n_rows
        if guests:
            self.pool = np.append(self.pool, store.build(np.vstack([g.steps() for g in guests])))
        before = fitter.measured(self.fit.model, self.fit.outputs, self.fit.amplitudes)
        appraiser, candidates, gains = self._evolve_candidates(room, is_over)

        move, fit = Move(self.terms, self.sizes), before
        for offer in self._offers(appraiser, candidates, gains, room):
            trial = fitter.weigh(Tape.of(store, offer.terms), before.scores, newton_steps=4)
            if self._pays(offer, trial, before) or (room < 0 and np.isfinite(trial.penalised)):
                move, fit = offer, trial
                break
        self._just_dropped = len(move.terms) < len(self.terms)
        ridge = self.style.ridge * objective.prior_ridge(fit.loss) / n_rows
        if ridge < 0.7 * fitter.ridge:  # less noise, so less ridge
            fitter.ridge = ridge
            fit = fitter.weigh(fit.model.tape, fit.scores, newton_steps=4)
        self.fit = fitter.tune(fit, self.style.tuning, DAMPING, tolerance=0.3 / n_rows)
        self.sizes, self.terms = move.sizes, store.build(self.fit.model.tape.steps())
        is_idle = (self.fit.model.weights == 0) & ~self._sole_holdings().any(axis=1)
        if self.guard and is_idle.any():
            self.terms, self.sizes = self.terms[~is_idle], self.sizes[~is_idle]
            self.fit = fitter.weigh(Tape.of(store, self.terms), self.fit.scores)
        store.collect(np.concatenate([self.terms, self.pool]))

    def _sole_holdings(self) -> np.ndarray:
        """For each term, the required columns that no other term reads."""
        if not self.guard:
            return np.zeros((len(self.terms), 0), bool)
        holds = self.guard.holds(self.fit.model.tape)
        return holds & (holds.sum(axis=0) == 1)

    def _evolve_candidates(
        self, room: float, is_over: Callable[[], bool]
    ) -> tuple[Appraiser, Candidates, np.ndarray]:
        """Leaves the best in the pool, and returns their gains on all rows."""
        style, rows, rng = self.style, self.rows, self.rng
        self.propose.look_at_rows(rows.columns, rows.count, rng)
        sample = None
        if rows.count > 1.5 * SAMPLE_ROWS:
            sample = np.sort(rng.choice(rows.count, SAMPLE_ROWS, replace=False))
            self.evaluator.rows = rows.take(sample)
        appraiser = Appraiser(self.fitter, self.fit, sample)
        given = np.append(np.arange(self.store.n_variables, dtype=INDEX), self.pool)
        for _ in range(style.rounds * style.effort):
            copies = max(1, len(self.pool) // max(1, len(self.terms)))
            parents = np.concatenate([self.terms.repeat(copies), self.pool])
            candidates = self.propose(given, parents, style.candidates, rng)
            gains = self._gains(appraiser, candidates)
            order = (-self._worth(gains, candidates, room).max(axis=0)).argsort(kind="stable")
            # Mostly the best of each niche, so that the pool is not many versions of one term.
            leaders = np.sort(np.unique(candidates.niches[order], return_index=True)[1])
            best = order[np.union1d(leaders[: POOL * 2 // 3], np.arange(POOL // 3))]
            best = np.append(best, (gains[-1] / self._cost(candidates.sizes)).argmax())
            given = self.pool = candidates.roots[best]
            if is_over():
                break
        candidates, gains = candidates.take(best), gains[:, best]
        if sample is not None:
            self.evaluator.rows = rows
            appraiser = Appraiser(self.fitter, self.fit, None)
            gains = self._gains(appraiser, candidates)
        return appraiser, candidates, gains

    def _gains(self, appraiser: Appraiser, candidates: Candidates) -> np.ndarray:
        outputs = self.evaluator.padded_outputs(candidates.roots)
        amplitudes = candidates.amplitudes if self.style.needs_proof else np.ptp(outputs, axis=1)
        if not self.guard:
            return appraiser.gains(outputs, amplitudes, self.style.likeness)
        tape = Tape.of(self.store, candidates.roots)
        gains = appraiser.gains(outputs, amplitudes, self.style.likeness, self.guard.signs(tape))
        gains[:-1][self._sole_holdings() @ ~self.guard.holds(tape).T] = -np.inf
        return gains

    def _cost(self, sizes: np.ndarray) -> np.ndarray:
        return self.overhead + 1 + self.style.surcharge * (sizes - 1)

    def _worth(self, gains: np.ndarray, candidates: Candidates, room: float) -> np.ndarray:
        """Gains less the price of the nodes that they take. Without room: per node freed."""
        if room < np.inf:
            growth = candidates.sizes - np.append(self.sizes, -self.overhead)[:, None]
            gains = np.where(growth > max(room, -1), -np.inf, gains)
            if room < 0:
                self.price = 0.0
                return gains / np.clip(-growth, 1, -room)
        costs = self._cost(candidates.sizes) - np.append(self._cost(self.sizes), 0)[:, None]
        self.price = BARGAIN * max((gains / (np.maximum(costs, 0) + STEP_COST)).max(), 0.0)
        return gains - self.price * costs

    def _offers(
        self, appraiser: Appraiser, candidates: Candidates, gains: np.ndarray, room: float
    ) -> Iterator[Move]:
        """The best move and, since gains other than in squared error are estimates, the best
        plain addition to fall back on."""

        def exchange(old: Any, new: Any) -> Move:
            kept = np.arange(len(self.terms)) != old
            terms = np.append(self.terms[kept], candidates.roots[new])
            return Move(terms, np.append(self.sizes[kept], candidates.sizes[new]))

        worth = self._worth(gains, candidates, room)
        drops = appraiser.removal_gains() + self.price * self._cost(self.sizes)
        drops[self._sole_holdings().any(axis=1)] = -np.inf
        if room < 0:
            drops /= np.minimum(self.sizes + self.overhead, -room)
        if len(drops) and drops.max() > worth.max() and (room < 0 or not self._just_dropped):
            yield exchange(drops.argmax(), slice(0))
        if worth.max() > (0 if room >= 0 else -np.inf):
            yield exchange(*np.unravel_index(worth.argmax(), worth.shape))
        gains[:-1] = -np.inf
        worth = self._worth(gains, candidates, room)[-1]
        if worth.max() > 0:
            yield exchange(None, worth.argmax())

    def _pays(self, move: Move, after: Fit, before: Fit) -> bool:
        gain = self.fitter.objective.gain(before.penalised, after.penalised)
        extra = self._cost(move.sizes).sum() - self._cost(self.sizes).sum()
        return bool(gain > self.price * extra * (1.0 if extra < 0 else 0.5) + 1e-12)
