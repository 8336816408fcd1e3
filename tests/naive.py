"""Slow, obvious twins of the kernels."""

import numpy as np

from graftwork.core.operators import TABLE
from graftwork.core.store import CONSTANT, VARIABLE

FUNCTIONS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide,
    "pdiv": lambda a, b: np.where(b == 0, 1.0, np.divide(a, b)), "neg": np.negative,
    "sqrt": np.sqrt, "square": np.square, "exp": np.exp, "log": np.log, "sin": np.sin,
    "cos": np.cos, "asin": np.arcsin, "tanh": np.tanh, "abs": np.abs, "min": np.minimum,
    "max": np.maximum, "pow": np.power,
}  # fmt: skip


def children(store, root):
    node = store.nodes[root]
    return [node.left, node.right][: TABLE[node.op].arity] if node.op >= 0 else []


@np.errstate(all="ignore")
def evaluate(store, root, X):
    node = store.nodes[root]
    if node.op == VARIABLE:
        return X[:, root]
    if node.op == CONSTANT:
        return np.full(len(X), node.value)
    operands = [evaluate(store, child, X) for child in children(store, root)]
    return FUNCTIONS[TABLE[node.op].name](*operands)


def size(store, root):
    return 1 + sum(size(store, child) for child in children(store, root))


def levels(store, root):
    return 1 + max((levels(store, child) for child in children(store, root)), default=0)


@np.errstate(all="ignore")
def rmse(outputs, y, weights=None):
    error = np.sqrt(np.average((outputs - y) ** 2, weights=weights))
    return error if np.isfinite(error) else np.inf


def error_rate(outputs, y, weights=None):
    wrong = (outputs >= 0) != (y == 1)
    return np.average(wrong, weights=weights) if np.isfinite(outputs).all() else np.inf


def run_text(text, columns):
    """Evaluate a printed formula as a reader would."""
    helpers = {"fill": lambda x, value: np.where(np.isnan(x), value, x), "missing": np.isnan}
    helpers["pi"] = np.pi
    with np.errstate(all="ignore"):
        return eval(text.replace("^", "**"), {**FUNCTIONS, **helpers, **columns})
