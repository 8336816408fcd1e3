"""Errors and outputs of trees on one set of rows, computed on demand.

On a small table each node's output stays in memory, so a child costs only its new nodes. Where
that would leave the cache or the budget, the same program runs block by block, and a subtree is
computed once for all the trees that share it.
"""

import numpy as np

from graftwork.core import program as programs
from graftwork.core.losses import LOSSES, RMSE, Loss
from graftwork.core.program import OUTPUTS, Program
from graftwork.core.rows import LANES, Rows, aligned
from graftwork.core.store import INDEX, NONE, Store
from graftwork.core.workers import Workers

MEMORY_BUDGET = 128 * 2**20  # bytes of node outputs, for one evaluator or one thread
RESIDENT_ROWS = 400  # past this, fetching a stored output is slower than recomputing it
BLOCK_ROWS = 256
CALL_WORK = 2**24  # node-rows in one kernel call: milliseconds, so that Ctrl-C is heard


class Evaluator:
    def __init__(
        self,
        store: Store,
        rows: Rows,
        loss: Loss = RMSE,
        workers: Workers | None = None,
        memory_budget: int = MEMORY_BUDGET,
        resident: bool = True,
    ) -> None:
        """Unless `resident`, no output is kept, and `rows` may be exchanged between calls."""
        self.store, self.rows, self.loss = store, rows, loss
        self.workers, self.memory_budget = workers or Workers(), memory_budget
        self.node_rows = 0  # the work really done, for those who count it
        self._capacity, self._may_reside = 0, resident
        self._subset: Evaluator | None = None

    def errors(self, roots: np.ndarray) -> np.ndarray:
        """Each tree's loss; infinity where an output is not finite."""
        self._follow_store()
        serials = self.store.serials[roots]
        unscored = self._scored[roots] != serials
        new = roots[unscored]
        if len(new):
            errors = self.loss.finish(self.sums(new, self.loss), self.rows)
            self._errors[new] = np.fmin(errors, np.inf)
            self._scored[roots] = serials
        return self._errors[roots]

    def errors_on(self, positions: np.ndarray, roots: np.ndarray) -> np.ndarray:
        """Each tree's loss on some of the rows. No other row is evaluated."""
        rows = self.rows.take(positions)
        if self._subset is None:
            settings = self.loss, self.workers, self.memory_budget
            self._subset = Evaluator(self.store, rows, *settings, resident=False)
        self._subset.rows, self._subset.node_rows = rows, 0
        errors = self.loss.finish(self._subset.sums(roots, self.loss), rows)
        self.node_rows += self._subset.node_rows
        return np.fmin(errors, np.inf)

    def sums(self, roots: np.ndarray, loss: Loss) -> np.ndarray:
        """What `loss` adds up over the rows, for each tree."""
        return self._run(roots, LOSSES.index(loss), np.zeros((len(roots), loss.n_sums)))

    def outputs(self, roots: np.ndarray) -> np.ndarray:
        """A row of values for each tree."""
        return self.padded_outputs(roots)[:, : self.rows.count]

    def padded_outputs(self, roots: np.ndarray) -> np.ndarray:
        return self._run(roots, OUTPUTS, aligned(len(roots), self.rows.width))

    def _follow_store(self) -> None:
        """Start the records afresh when the store has grown."""
        capacity, width = self.store.capacity, self.rows.width
        if self._capacity == capacity:
            return
        self._capacity = capacity
        self._scored, self._errors = np.full(capacity, NONE), np.empty(capacity)
        self._known = np.full(capacity, NONE)
        self._known[: self.store.n_variables] = self.store.serials[: self.store.n_variables]
        self._slot_of, self._program = np.empty(capacity, INDEX), Program.empty(0)
        fits = width <= RESIDENT_ROWS and capacity * width * 8 <= self.memory_budget
        self._resident = aligned(capacity, width) if fits and self._may_reside else None

    def _run(self, roots: np.ndarray, loss: int, results: np.ndarray) -> np.ndarray:
        self._follow_store()
        store, rows = self.store, self.rows
        if len(self._program.constants) < self._capacity + len(roots):
            self._program = Program.empty(self._capacity + 2 * len(roots))
        stack = store.arrays.stack
        length = programs.schedule(store.nodes, roots, self._known, stack, self._program)
        program, table = self._program.first(length), (rows.columns, rows.target, rows.weights)
        self.node_rows += (length - len(roots)) * rows.count
        if self._resident is not None:
            programs.run(program, *table, 0, rows.width, self._resident, loss, results)
            return results

        code = program.instructions
        n_slots = max(1, programs.pack(code, store.n_variables, self._known, self._slot_of, stack))
        affordable = self.memory_budget // (8 * n_slots) // LANES * LANES
        block = max(LANES, min(BLOCK_ROWS, affordable, rows.width))
        # The chunks never depend on the number of threads, so neither does any rounding.
        chunk = max(1, CALL_WORK // (max(1, length) * block)) * block

        def run_chunk(start: int) -> np.ndarray:
            part = results if loss == OUTPUTS else np.zeros(results.shape)
            stop, scratch = min(start + chunk, rows.width), self.workers.scratch(n_slots, block)
            programs.run(program, *table, start, stop, scratch, loss, part)
            return part

        for part in self.workers.map(run_chunk, range(0, rows.width, chunk)):
            if part is not results:
                with np.errstate(all="ignore"):
                    results += part
        return results
