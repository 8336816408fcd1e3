"""Trees as a straight-line program, and the one kernel that runs such programs over rows.

An instruction is (op, destination, left, right). An address below the number of variables is a
column of the table, read in place; any other is a row of the scratch matrix.
"""

from typing import NamedTuple

import numpy as np

from graftwork.core.jit import inline, kernel, prefetch
from graftwork.core.losses import add_block
from graftwork.core.operators import apply_operator
from graftwork.core.store import CONSTANT, INDEX, NONE, Store

AHEAD = 4  # instructions
EMIT = -4  # hands `left` over as the result of tree number `destination`
OUTPUTS = -1  # in place of a loss's code: keep each row's value


class Program(NamedTuple):
    instructions: np.ndarray
    constants: np.ndarray  # beside the instructions that load them

    @staticmethod
    def empty(length: int) -> "Program":
        return Program(np.empty((length, 4), np.int32), np.empty(length))

    def first(self, length: int) -> "Program":
        return Program(self.instructions[:length], self.constants[:length])


@inline
def _write(code: np.ndarray, at: int, op: int, destination: int, left: int, right: int) -> None:
    code[at, 0], code[at, 1], code[at, 2], code[at, 3] = op, destination, left, right


@kernel
def schedule(
    nodes: np.ndarray, roots: np.ndarray, known: np.ndarray, stack: np.ndarray, program: Program
) -> int:
    """Write each node that is not yet `known` once, operands first; addresses are node indices.

    A node is known when `known` holds its serial. Returns the program's length.
    """
    code, length = program.instructions, 0
    for tree in range(len(roots)):
        root = roots[tree]
        stack[0] = root
        top = np.int64(known[root] != nodes[root].serial)
        while top:
            index = stack[top - 1]
            node = nodes[index]
            waiting = node.left if known[node.left] != nodes[node.left].serial else node.right
            if (node.op != CONSTANT) & (known[waiting] != nodes[waiting].serial):
                stack[top] = waiting
                top += 1
            else:
                _write(code, length, node.op, index, node.left, node.right)
                program.constants[length] = node.value
                known[index] = node.serial
                length += 1
                top -= 1
        _write(code, length, EMIT, tree, root, root)
        length += 1
    return length


@kernel
def pack(
    code: np.ndarray, n_variables: int, known: np.ndarray, slot_of: np.ndarray, spare: np.ndarray
) -> int:
    """Rename addresses so that a scratch row is reused after its last reader; count the rows.

    No value outlives such a program, so its nodes stop being `known`.
    """
    n_slots = n_spare = 0
    for at in range(len(code) - 1, -1, -1):
        for operand in range(2, 4):
            node = code[at, operand]
            if node < n_variables:
                continue
            if known[node] != NONE:  # walking backwards, the first reader met is the last
                known[node] = NONE
                if n_spare:
                    n_spare -= 1
                    slot_of[node] = spare[n_spare]
                else:
                    slot_of[node] = n_variables + n_slots
                    n_slots += 1
            code[at, operand] = slot_of[node]
        if code[at, 0] != EMIT:
            code[at, 1] = spare[n_spare] = slot_of[code[at, 1]]
            n_spare += 1
    return n_slots


@inline
def _fetch(scratch: np.ndarray, instruction: np.ndarray, n_variables: int) -> None:
    """Stored outputs lie scattered beyond the fast caches, so ask for them early."""
    width = scratch.shape[1]
    for offset in range(0, width, 8):
        for field in range(1, 4):
            prefetch(scratch, max(instruction[field] - n_variables, 0) * width + offset)


@kernel
def run(
    program: Program,
    columns: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    first_row: int,
    last_row: int,
    scratch: np.ndarray,
    loss: int,
    results: np.ndarray,
) -> None:
    """Run the whole program on one block of rows after another; scratch is one block wide."""
    code, n_variables, block = program.instructions, len(columns), scratch.shape[1]
    is_resident = block == columns.shape[1] and scratch.size > 2**16
    for start in range(first_row, last_row, block):
        count = min(block, last_row - start)
        stop = start + count
        for at in range(len(code)):
            op, to, left, right = code[at, 0], code[at, 1], code[at, 2], code[at, 3]
            if is_resident and at + AHEAD < len(code):
                _fetch(scratch, code[at + AHEAD], n_variables)
            a = columns[left, start:stop] if left < n_variables else scratch[left - n_variables]
            b = columns[right, start:stop] if right < n_variables else scratch[right - n_variables]
            if op >= 0:
                apply_operator(op, scratch[to - n_variables, :count], a, b)
            elif op == CONSTANT:
                out, value = scratch[to - n_variables], program.constants[at]
                for row in range(count):
                    out[row] = value
            elif loss == OUTPUTS:
                out = results[to, start:stop]
                for row in range(count):
                    out[row] = a[row]
            else:
                add_block(loss, (results[to], a[:count], target[start:stop], weights[start:stop]))


def standalone(store: Store, roots: np.ndarray) -> tuple[Program, int]:
    """A packed program that no longer needs the store, and its number of scratch rows."""
    known = np.where(np.arange(store.capacity) < store.n_variables, store.serials, NONE)
    program, stack = Program.empty(store.used + len(roots)), store.arrays.stack
    program = program.first(schedule(store.nodes, roots, known, stack, program))
    slot_of = np.empty(store.capacity, INDEX)
    return program, max(1, pack(program.instructions, store.n_variables, known, slot_of, stack))
