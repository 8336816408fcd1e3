"""Candidate terms, made by varying the terms that a search has and likes."""

import numpy as np

from graftwork.core import streams
from graftwork.core.jit import helper, kernel
from graftwork.core.operators import ARITIES
from graftwork.core.shapes import (
    ADD,
    DIV,
    MUL,
    SUB,
    Bench,
    bend,
    between,
    look_at,
    paired,
    range_of,
    shifted,
    sign,
    weighted_like,
)
from graftwork.core.store import CONSTANT, N_VARIABLES, VARIABLE, Arrays, constant, join, wide
from graftwork.core.tape import MAX_PHASE, Tape, amplitude
from graftwork.core.variation import Grammar, crossover, graft, pick_any_point, point_mutation

MAX_TERM_SIZE = 32

# Columns of the facts that `propose` notes about each candidate.
SIZE, AMPLITUDE, NICHE = range(3)


@helper
def _piece(bench: Bench, parents: np.ndarray, path: np.ndarray) -> int:
    """A variable or a part of a parent, as it is or bent."""
    store, stream = bench.store, bench.stream
    node = streams.below(stream, store.state[N_VARIABLES])
    if len(parents) and streams.uniform(stream) < 0.5:
        donor = wide(parents[streams.below(stream, len(parents))])
        part = pick_any_point(store.nodes, stream, donor, path)[0]
        node = donor if store.nodes[part].op == CONSTANT else part
    return bend(bench, node) if streams.uniform(stream) < 0.35 else node


@helper
def _grown(bench: Bench, node: int, piece: int, is_root: bool) -> int:
    """The tree joined to another piece."""
    store, stream = bench.store, bench.stream
    choice = streams.uniform(stream)
    if choice < 0.4 and bench.allowed[MUL]:
        return join(store, MUL, node, piece)
    if choice < 0.6 and bench.allowed[DIV]:
        return join(store, DIV, node, piece)
    if choice < 0.67 and len(bench.functions):
        op = bench.functions[streams.below(stream, len(bench.functions))]
        if ARITIES[op] == 2:
            return paired(bench, op, node, weighted_like(bench, piece, node))
    mixed = join(store, ADD, node, weighted_like(bench, piece, node))
    return bend(bench, mixed) if is_root else mixed  # a plain sum is two terms


@helper
def _regraft(bench: Bench, path: np.ndarray, depth: int, scion: int) -> int:
    """Graft, and move the nearest shift above the cut, so that a bend stays where the data are."""
    store = bench.store
    for level in range(depth - 1, -1, -1):
        above = store.nodes[wide(path[level]) >> 1]
        if above.op == SUB and store.nodes[above.right].op == CONSTANT and path[level] & 1 == 0:
            operand = graft(store, path[level + 1 :], depth - level - 1, scion)
            moved = look_at(bench, operand)[0] - look_at(bench, wide(above.left))[0]
            scion, depth = shifted(store, operand, store.nodes[above.right].value + moved), level
            break
    return graft(store, path, depth, scion)


@helper
def _varied(bench: Bench, grammar: Grammar, parents: np.ndarray, path: np.ndarray) -> int:
    store, stream = bench.store, bench.stream
    piece, choice = _piece(bench, parents, path), streams.uniform(stream)
    if not len(parents) or choice < 0.25:
        if choice < 0.1:
            return bend(bench, piece)
        return _grown(bench, piece, _piece(bench, parents, path), np.bool_(True))

    parent = wide(parents[streams.below(stream, len(parents))])
    if choice < 0.29:
        donor = wide(parents[streams.below(stream, len(parents))])
        return crossover(store, stream, grammar, parent, donor, path)
    if choice < 0.33:
        return point_mutation(store, stream, grammar, parent, path)

    cut, depth = pick_any_point(store.nodes, stream, parent, path)
    if streams.uniform(stream) < 0.25:
        cut, depth = parent, 0
    old = store.nodes[cut]
    if old.op == CONSTANT:
        nudged = old.value * (1.0 + sign(stream) * between(stream, 0.02, 1.0))
        return graft(store, path, depth, constant(store, nudged))
    if choice < 0.7:
        scion = _grown(bench, cut, piece, depth == 0)
    elif choice < 0.8:
        scion = bend(bench, cut)
    elif choice < 0.9 or old.op == VARIABLE:
        scion = piece
    else:
        scion = wide(old.left if streams.uniform(stream) < 0.5 else old.right)
    return _regraft(bench, path, depth, scion)


@helper
def _note(bench: Bench, root: int, costs: tuple, facts: np.ndarray) -> None:
    leaf_costs, operator_costs = costs
    low, high = range_of(bench, root, bench.safe_box, np.inf)
    if low < high:
        low, high = range_of(bench, root, bench.near_box, MAX_PHASE)
    steps: Tape = bench.tape
    size, variables = 0.0, 0
    for at in range(min(bench.store.nodes[root].size, len(steps.ops))):
        op = steps.ops[at]
        if op == VARIABLE:
            size += leaf_costs[int(steps.values[at])]
            variables |= 1 << (int(steps.values[at]) % 52)
        else:
            size += 1 if op == CONSTANT else operator_costs[op]
    reach = amplitude(wide(bench.store.nodes[root].op), low, high) if low < high else np.nan
    facts[SIZE], facts[AMPLITUDE], facts[NICHE] = size, reach, variables


@kernel
def propose(
    store: Arrays,
    tools: tuple,
    key: int,
    grammar: Grammar,
    parents: np.ndarray,
    path: np.ndarray,
    costs: tuple,
    needs_proof: bool,
    n_given: int,
    roots: np.ndarray,
    facts: np.ndarray,
) -> None:
    """Fill `roots` after the first `n_given`, and note facts about them all."""
    bench = Bench(store, *tools)
    for item in range(n_given):
        _note(bench, wide(roots[item]), costs, facts[item])
    for item in range(n_given, len(roots)):
        streams.start(bench.stream, key, item)
        roots[item], facts[item, SIZE], facts[item, AMPLITUDE], facts[item, NICHE] = 0, 1, np.nan, 0
        for _ in range(4):
            root = _varied(bench, grammar, parents, path)
            if store.nodes[root].size <= grammar.max_size:
                roots[item] = root
                _note(bench, root, costs, facts[item])
                if facts[item, AMPLITUDE] > 0.0 or not needs_proof:
                    break
