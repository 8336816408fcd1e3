"""The evolving population of terms that one sum draws on."""

from typing import NamedTuple

import numpy as np

from graftwork.core import streams
from graftwork.core.operators import ARITIES, CODES
from graftwork.core.proposals import AMPLITUDE, MAX_TERM_SIZE, NICHE, SIZE, propose
from graftwork.core.rows import aligned
from graftwork.core.store import INDEX, Store
from graftwork.core.tape import Tape
from graftwork.core.variation import Grammar
from graftwork.search.knowledge.rules import Guard

PROBE_ROWS = 32


class Space(NamedTuple):
    """What terms may be made of."""

    codes: dict[str, int]  # of the operators
    costs: tuple[np.ndarray, np.ndarray]  # of each leaf, and by code: their sizes as printed
    near_box: np.ndarray  # (low, high) of each leaf: the training range and a margin
    safe_box: np.ndarray  # the same with a wide margin
    guard: Guard | None = None

    @property
    def overhead(self) -> int:
        """A term prints with a sign, a weight and a times."""
        return int(1 + self.costs[1][CODES["add"]] + self.costs[1][CODES["mul"]])


class Candidates(NamedTuple):
    roots: np.ndarray
    sizes: np.ndarray  # as printed, without weight and sign
    amplitudes: np.ndarray  # NaN without a proof
    niches: np.ndarray  # equal for terms of the same variables

    def take(self, positions: np.ndarray) -> "Candidates":
        return Candidates(*(field[positions] for field in self))


class Proposer:
    def __init__(self, store: Store, space: Space, needs_proof: bool) -> None:
        self.store, self.space, self.needs_proof = store, space, needs_proof
        codes = np.array(list(space.codes.values()), np.int64)
        self.grammar = Grammar(codes, MAX_TERM_SIZE, MAX_TERM_SIZE, 3)
        allowed = np.isin(np.arange(len(ARITIES)), codes)
        functions = codes[~np.isin(codes, [CODES["add"], CODES["sub"], CODES["mul"]])]
        self._probe = aligned(store.n_variables, PROBE_ROWS)
        room = 2 * MAX_TERM_SIZE
        scratch = Tape.blank(room, codes), aligned(room, PROBE_ROWS), np.empty((room, 2))
        boxes = space.near_box, space.safe_box
        self._tools = streams.new_stream(), allowed, functions, self._probe, *boxes, *scratch
        self._path = np.empty(room, INDEX)

    def look_at_rows(self, columns: np.ndarray, n_rows: int, rng: np.random.Generator) -> None:
        self._probe[:] = columns[:, rng.integers(n_rows, size=PROBE_ROWS)]

    def __call__(
        self, given: np.ndarray, parents: np.ndarray, count: int, rng: np.random.Generator
    ) -> Candidates:
        """The `given` terms, followed by `count` new ones."""
        roots, facts = np.empty(len(given) + count, INDEX), np.empty((len(given) + count, 3))
        roots[: len(given)] = given
        self.store.run(
            propose,
            *(self._tools, streams.draw_key(rng), self.grammar, parents, self._path),
            *(self.space.costs, self.needs_proof, len(given), roots, facts),
        )
        return Candidates(roots, facts[:, SIZE], facts[:, AMPLITUDE], facts[:, NICHE])
