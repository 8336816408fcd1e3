"""Making and changing trees: ramped half-and-half, crossover, subtree and point mutation."""

from typing import NamedTuple

import numpy as np

from graftwork.core import streams
from graftwork.core.jit import helper, inline, kernel
from graftwork.core.operators import ARITIES
from graftwork.core.store import CONSTANT, INDEX, N_VARIABLES, Arrays, combine, constant, join, wide

INNER_POINT_RATE = 0.9  # Koza's share of cuts that fall on an operator
REDRAWS = 100  # of crossover points, before the child is left a copy of its parent


class Grammar(NamedTuple):
    """Which trees may exist."""

    operators: np.ndarray  # codes
    max_depth: int  # in levels
    max_size: int
    initial_depth: int  # the deepest new random tree


@helper
def random_leaf(store: Arrays, stream: np.ndarray) -> int:
    """A variable or, as often as any one variable, an ephemeral constant between 0 and 1."""
    choice = streams.below(stream, store.state[N_VARIABLES] + 1)
    if choice < store.state[N_VARIABLES]:
        return choice
    return constant(store, streams.uniform(stream))


@helper
def random_tree(
    store: Arrays, stream: np.ndarray, operators: np.ndarray, depth: int, size: int, full: bool
) -> int:
    """A tree within `depth` and `size`. Unless `full`, each branch may stop early."""
    # For each open operator the stack holds its code, then its left operand once that is made.
    unmade = len(store.nodes)
    stack, level, promised = store.stack, 0, 1
    while True:
        op = operators[streams.below(stream, len(operators))]
        fits = level + 1 < depth and promised + ARITIES[op] <= size
        if fits and (full or level == 0 or streams.uniform(stream) < 0.5):
            promised += ARITIES[op]
            stack[2 * level], stack[2 * level + 1] = op, unmade
            level += 1
            continue
        node = random_leaf(store, stream)
        while level > 0 and (ARITIES[stack[2 * level - 2]] == 1 or stack[2 * level - 1] != unmade):
            level -= 1
            left = wide(stack[2 * level + 1])
            node = join(store, wide(stack[2 * level]), node if left == unmade else left, node)
        if level == 0:
            return node
        stack[2 * level - 1] = node


@inline
def pick_point(
    nodes: np.ndarray, stream: np.ndarray, root: int, inner_rate: float, path: np.ndarray
) -> tuple[int, int]:
    """A random node of the tree and its depth. `path` records the way down, for `graft`."""
    top = nodes[root]
    inner = wide((streams.uniform(stream) < inner_rate) & (top.inner > 0))
    rank = streams.below(stream, top.inner if inner else top.size - top.inner)
    node, depth = root, 0
    while (rank > 0) if inner else (nodes[node].op >= 0):
        here = nodes[INDEX(node)]
        rank -= inner
        on_left = here.left_inner if inner else here.left_leaves
        go_right = wide(rank >= on_left)
        path[depth] = 2 * node + go_right
        rank -= go_right * on_left
        node = wide(here.right if go_right else here.left)
        depth += 1
    return node, depth


@inline
def graft(store: Arrays, path: np.ndarray, depth: int, scion: int) -> int:
    """The tree that `path` starts in, with `scion` at the path's end."""
    for level in range(depth - 1, -1, -1):
        parent, on_right = store.nodes[wide(path[level]) >> 1], wide(path[level]) & 1
        left = wide(parent.left) if on_right else scion
        right = scion if on_right else wide(parent.right)
        scion = combine(store, wide(parent.op), left, right)
    return scion


@inline
def crossover(
    store: Arrays, stream: np.ndarray, grammar: Grammar, stock: int, donor: int, path: np.ndarray
) -> int:
    nodes = store.nodes
    for _ in range(REDRAWS):
        scion, _depth = pick_point(nodes, stream, donor, INNER_POINT_RATE, path)
        cut, depth = pick_point(nodes, stream, stock, INNER_POINT_RATE, path)
        size = nodes[stock].size - nodes[cut].size + nodes[scion].size
        if (depth + nodes[scion].height <= grammar.max_depth) & (size <= grammar.max_size):
            return graft(store, path, depth, scion)
    return stock


@helper
def pick_any_point(
    nodes: np.ndarray, stream: np.ndarray, root: int, path: np.ndarray
) -> tuple[int, int]:
    return pick_point(nodes, stream, root, nodes[root].inner / nodes[root].size, path)


@helper
def subtree_mutation(
    store: Arrays, stream: np.ndarray, grammar: Grammar, root: int, path: np.ndarray
) -> int:
    cut, depth = pick_any_point(store.nodes, stream, root, path)
    levels = min(1 + streams.below(stream, grammar.initial_depth), grammar.max_depth - depth)
    room = grammar.max_size - store.nodes[root].size + store.nodes[cut].size
    scion = random_tree(store, stream, grammar.operators, levels, room, np.bool_(False))
    return graft(store, path, depth, scion)


@helper
def point_mutation(
    store: Arrays, stream: np.ndarray, grammar: Grammar, root: int, path: np.ndarray
) -> int:
    """Redraw one leaf, or one operator among those of its arity."""
    cut, depth = pick_any_point(store.nodes, stream, root, path)
    old = store.nodes[cut]
    if old.op <= CONSTANT:
        return graft(store, path, depth, random_leaf(store, stream))
    for _ in range(REDRAWS):
        op = grammar.operators[streams.below(stream, len(grammar.operators))]
        if op != old.op and ARITIES[op] == ARITIES[old.op]:
            return graft(store, path, depth, join(store, op, wide(old.left), wide(old.right)))
    return root


@kernel
def ramped_half_and_half(
    store: Arrays, stream: np.ndarray, key: int, grammar: Grammar, roots: np.ndarray
) -> None:
    deepest = min(grammar.initial_depth, grammar.max_depth)
    shallowest = min(2, deepest)
    for item in range(len(roots)):
        streams.start(stream, key, item)
        depth = shallowest + item // 2 % (deepest - shallowest + 1)
        full = item % 2 == 0
        roots[item] = random_tree(store, stream, grammar.operators, depth, grammar.max_size, full)
