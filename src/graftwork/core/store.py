"""The expression store: immutable nodes that all trees share.

A tree is the index of its root. Equal subtrees are one node, and a child copies only the path
from its cut to its root. Node `i` below `n_variables` is variable `i`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graftwork.core.jit import helper, inline, kernel
from graftwork.core.operators import ARITIES

CONSTANT, VARIABLE, FREE = -1, -2, -3  # `op` of nodes that hold no operator
NONE = -1
INDEX = np.uint32  # unsigned, so that Numba adds no test for counting from the end
SIZE_LIMIT = 30_000  # of a tree that is bred: the counts below are 16 bits wide

_FIELDS = [
    ("serial", np.int64),  # never reused, unlike the index: caches compare it
    ("value", np.float64),
    ("op", np.int16),
    ("height", np.int16),  # a leaf is one level
    ("left", INDEX),
    ("right", INDEX),  # equals `left` for a unary operator
    ("size", np.int16),
    ("inner", np.int16),  # how many of `size` are operators
    ("left_inner", np.int16),  # copies, which spare a lookup on each step down a tree
    ("left_leaves", np.int16),
    ("references", np.int32),
    ("next", np.int32),  # in its hash bucket, or in the free list
]
NODE = np.dtype((np.record, np.dtype(_FIELDS, align=True)))

# Helpers compile once for each integer type they meet, so stored indices are widened first.
wide: Any = np.int64

# Slots of `Arrays.state`.
USED, FIRST_FREE, LAST_SERIAL, OVERFLOWED, N_VARIABLES = range(5)

# One step of a tree in postfix order: an operator's code, or CONSTANT or VARIABLE with its value.
Step = tuple[int, float]


class Arrays(NamedTuple):
    """What kernels see of a store."""

    nodes: np.ndarray
    buckets: np.ndarray
    state: np.ndarray
    stack: np.ndarray  # scratch space for walking a tree


@inline
def _bucket(store: Arrays, op: int, left: int, right: int) -> int:
    mixed = left * 2654435761 + right * 2246822519 + op * 374761393
    return (mixed >> 11) & (len(store.buckets) - 1)


@inline
def _allocate(store: Arrays) -> int:
    index = store.state[FIRST_FREE]
    if index >= 0:
        store.state[FIRST_FREE] = store.nodes[index].next
    elif store.state[USED] < len(store.nodes):
        index = store.state[USED]
        store.state[USED] += 1
    else:
        store.state[OVERFLOWED] = 1
        return NONE
    store.state[LAST_SERIAL] += 1
    store.nodes[index].serial = store.state[LAST_SERIAL]
    store.nodes[index].references = 0
    return index


@helper
def constant(store: Arrays, value: float) -> int:
    index = _allocate(store)
    if index == NONE:
        return 0
    node = store.nodes[index]
    node.op, node.value, node.size, node.inner, node.height = CONSTANT, value, 1, 0, 1
    node.left = node.right = index
    return index


@inline
def combine(store: Arrays, op: int, left: int, right: int) -> int:
    """The node `op(left, right)`; a unary operator ignores `right`."""
    nodes, binary = store.nodes, ARITIES[op] - 1
    right = right if binary else left
    bucket = _bucket(store, op, left, right)
    a, b = nodes[INDEX(left)], nodes[INDEX(right)]
    # An operand that nothing refers to yet rules out an equal node.
    index = store.buckets[bucket] if min(a.references, b.references) else NONE
    while index >= 0:
        node = nodes[index]
        if (node.left == left) & (node.right == right) & (node.op == op):
            return index
        index = node.next
    fresh = _allocate(store)
    if fresh < 0:
        return 0
    node = nodes[fresh]
    node.op, node.left, node.right = op, left, right
    node.size = 1 + a.size + binary * b.size
    node.inner = 1 + a.inner + binary * b.inner
    node.left_inner, node.left_leaves = a.inner, a.size - a.inner
    node.height = 1 + max(a.height, b.height)
    node.next, store.buckets[bucket] = store.buckets[bucket], fresh
    a.references += 1
    b.references += 1
    return fresh


@helper
def join(store: Arrays, op: int, left: int, right: int) -> int:
    """`combine` as a call, where speed matters less than the time to compile."""
    return combine(store, op, left, right)


@kernel
def _build(store: Arrays, ops: np.ndarray, values: np.ndarray) -> int:
    stack, top = store.stack, 0
    for step in range(len(ops)):
        op = ops[step]
        if op == VARIABLE:
            node = int(values[step])
        elif op == CONSTANT:
            node = constant(store, values[step])
        else:
            top -= ARITIES[op]
            node = join(store, op, wide(stack[top]), wide(stack[top + ARITIES[op] - 1]))
        stack[top] = node
        top += 1
    return top


@kernel
def _collect(store: Arrays, roots: np.ndarray) -> None:
    nodes, stack = store.nodes, store.stack
    for root in roots:
        nodes[root].references += 1
    dead = 0
    for index in range(store.state[N_VARIABLES], store.state[USED]):
        stack[dead] = index
        dead += nodes[index].references == 0
    done = 0
    while done < dead:
        index = stack[done]
        node = nodes[index]
        done += 1
        if node.op != CONSTANT:
            bucket = _bucket(store, node.op, wide(node.left), wide(node.right))
            before = store.buckets[bucket]
            if before == index:
                store.buckets[bucket] = node.next
            else:
                while nodes[before].next != index:
                    before = nodes[before].next
                nodes[before].next = node.next
            for child in (node.left, node.right):
                nodes[child].references -= 1
                stack[dead] = child
                dead += nodes[child].references == 0
        node.op, node.references = FREE, -1
        node.next, store.state[FIRST_FREE] = store.state[FIRST_FREE], index
    for root in roots:
        nodes[root].references -= 1


@kernel
def _rehash(store: Arrays) -> None:
    for index in range(store.state[USED]):
        node = store.nodes[index]
        if node.op >= 0:
            bucket = _bucket(store, node.op, wide(node.left), wide(node.right))
            node.next, store.buckets[bucket] = store.buckets[bucket], index


class Store:
    """Owns the arrays, and grows them when a kernel runs out of room."""

    def __init__(self, n_variables: int, capacity: int = 1024) -> None:
        self.n_variables = n_variables
        variables = np.zeros(n_variables, NODE)
        variables["op"] = VARIABLE
        variables["value"] = variables["left"] = variables["right"] = np.arange(n_variables)
        for field in ("size", "height", "references"):
            variables[field] = 1
        state = np.array([n_variables, NONE, 0, 0, n_variables])
        self._resize(variables, state, n_variables + capacity)

    def _resize(self, old_nodes: np.ndarray, state: np.ndarray, wanted: int) -> None:
        self.capacity = 1 << (wanted - 1).bit_length()
        self.nodes = np.zeros(self.capacity, NODE)
        self.nodes[: len(old_nodes)] = old_nodes
        buckets = np.full(2 * self.capacity, NONE, np.int32)
        self.arrays = Arrays(self.nodes, buckets, state, np.empty(2 * self.capacity, INDEX))
        self.serials, self.sizes = self.nodes["serial"], self.nodes["size"]
        _rehash(self.arrays)

    def reserve(self, capacity: int) -> None:
        if capacity > self.capacity:
            self._resize(self.nodes, self.arrays.state, capacity)

    @property
    def used(self) -> int:
        """One past the highest index that a node has had."""
        return int(self.arrays.state[USED])

    def run(self, making_nodes: Callable[..., Any], *arguments: Any) -> Any:
        """Call a kernel that makes nodes, again with more room if it ran out."""
        while True:
            result = making_nodes(self.arrays, *arguments)
            if not self.arrays.state[OVERFLOWED]:
                return result
            self.arrays.state[OVERFLOWED] = 0
            self.reserve(2 * self.capacity)

    def build(self, steps: Sequence[Step] | np.ndarray) -> np.ndarray:
        """Add the trees that are written one after another in postfix; return their roots."""
        ops, values = np.array(steps, np.float64).reshape(-1, 2).T
        self.reserve(len(ops))
        count = self.run(_build, ops.astype(np.int64), values.copy())
        return self.arrays.stack[:count].copy()

    def postfix(self, root: int) -> list[Step]:
        steps, pending = [], [int(root)]
        while pending:
            _, value, op, _, left, right, *_ = self.nodes.item(pending.pop())
            steps.append((op, value if op < 0 else 0.0))
            if op >= 0:
                pending += (left, right)[: ARITIES[op]]
        return steps[::-1]

    def pin(self, root: int) -> None:
        """Keep a tree through `collect` until it is unpinned."""
        self.nodes["references"][root] += 1

    def unpin(self, root: int) -> None:
        self.nodes["references"][root] -= 1

    def collect(self, roots: np.ndarray) -> None:
        """Free every node that neither these trees nor a pinned one uses."""
        _collect(self.arrays, roots)
