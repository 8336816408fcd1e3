"""The values of expressions on a table, by the same kernel that the searches use."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from graftwork.core import program as programs
from graftwork.core.evaluator import BLOCK_ROWS
from graftwork.core.rows import aligned, padded
from graftwork.core.store import Store
from graftwork.formula.expression import (
    Category,
    Expression,
    Input,
    Missing,
    expanded,
    inputs_of,
    to_steps,
)

CHUNK_ROWS = 4096  # gathered at a time, so that a row-major table is read from memory once
_UNUSED = np.empty(0)


class Cells(NamedTuple):
    """A table by column name: numbers with NaN for a gap, or objects (text) with None."""

    n_rows: int
    column: Callable[[str], np.ndarray]


def gaps(values: np.ndarray) -> np.ndarray:
    return np.equal(values, None) if values.dtype == object else np.isnan(values)  # type: ignore[call-overload]


def label_text(cell: object) -> str | None:
    """3.0 is the label 3, in a column that a gap has turned into floats."""
    if cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>")):
        return None
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def input_values(leaf: Input, values: np.ndarray) -> np.ndarray:
    """What a leaf makes of its column."""
    if isinstance(leaf, Category):
        return values == leaf.label
    if isinstance(leaf, Missing):
        return gaps(values)
    return values if leaf.fill is None else np.where(gaps(values), np.float64(leaf.fill), values)


class Compiled:
    """Expressions, ready to run."""

    def __init__(self, expressions: Sequence[Expression]) -> None:
        tokens = tuple(token for expression in expressions for token in expanded(expression))
        self.inputs, self.count = inputs_of(tokens), len(expressions)
        store = Store(len(self.inputs))
        roots = store.build(to_steps(tokens, self.inputs))
        self.program, self.n_slots = programs.standalone(store, roots)

    def __call__(self, cells: Cells) -> np.ndarray:
        """A row of values for each expression."""
        width = min(CHUNK_ROWS, padded(max(1, cells.n_rows)))
        scratch = aligned(self.n_slots, min(BLOCK_ROWS, width))
        table = aligned(len(self.inputs) + self.count, width)
        chunk, outputs = table[: len(self.inputs)], table[len(self.inputs) :]
        results = np.empty((self.count, cells.n_rows))
        sources = [cells.column(leaf.name) for leaf in self.inputs]
        for start in range(0, cells.n_rows, width):
            count = min(width, cells.n_rows - start)
            for index, (leaf, source) in enumerate(zip(self.inputs, sources, strict=True)):
                chunk[index, :count] = input_values(leaf, source[start : start + count])
            programs.run(
                self.program, chunk, _UNUSED, _UNUSED, 0, count, scratch, programs.OUTPUTS, outputs
            )
            results[:, start : start + count] = outputs[:, :count]
        return results


def constant_value(expression: Expression) -> float:
    """The value of an expression without inputs."""
    return float(Compiled([expression])(Cells(1, lambda _: _UNUSED))[0, 0])
