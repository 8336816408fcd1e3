"""Checks of parameters. Each message names the parameter and what it may be."""

import os
from collections.abc import Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import joblib
import numpy as np
from sklearn.utils import check_random_state

from graftwork.core.operators import SEARCHABLE
from graftwork.formula.defining import NUMPY_NAMES, define
from graftwork.formula.expression import Apply, Custom, Operation
from graftwork.search.checkpoint import Checkpoint

MAX_OWN_OPERATORS = 20


def whole(name: str, value: Any, low: int, high: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        allowed = f"of at least {low}" if high == np.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def real(name: str, value: Any, low: float, high: float, ends: bool = True) -> float:
    """A number between `low` and `high`, which `ends` includes."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not (low <= value <= high if ends else low < value < high):
        allowed = f"from {low} to {high}" if ends else f"above {low} and below {high}"
        allowed = allowed.removesuffix(" and below inf")
        raise ValueError(f"{name} must be a number {allowed}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, options: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in options:
        close = get_close_matches(str(value).lower(), options, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"{name} must be one of {', '.join(options)}, not {value!r}.{hint}")
    return value


def operators(value: Any) -> dict[str, Operation]:
    """From names, definitions and functions in a list, or names and definitions in one string."""
    if isinstance(value, str):
        parts = (
            [part] if "=" in part else part.replace(",", " ").split() for part in value.split(";")
        )
        items = [item for part in parts for item in part]
    else:
        items = list(value) if np.iterable(value) else [value] * callable(value)
    if not items:
        raise ValueError(f"operators must name at least one operator, not {value!r}.")
    names, own = set[str](), dict[str, Custom]()
    for item in items:
        if (
            isinstance(item, np.ufunc)
            and NUMPY_NAMES.get(item.__name__, item.__name__) in SEARCHABLE
        ):
            item = NUMPY_NAMES.get(item.__name__, item.__name__)
        if callable(item) or (isinstance(item, str) and "=" in item):
            custom = define(item, own)
            if own.setdefault(custom.operator, custom) != custom:
                raise ValueError(f"operators defines {custom.operator!r} twice.")
        else:
            names.add(one_of("Each of operators, if no definition,", item, ["all", *SEARCHABLE]))
    if len(own) > MAX_OWN_OPERATORS:
        raise ValueError(f"operators defines {len(own)}; the limit is {MAX_OWN_OPERATORS}.")
    return {name: Apply(name) for name in SEARCHABLE if {name, "all"} & names} | own


def thread_count(n_jobs: Any) -> int:
    """As in scikit-learn: None is 1, and -1 is every core."""
    if n_jobs is None:
        return 1
    if whole("n_jobs", n_jobs, -1024, 1024) == 0:
        raise ValueError("n_jobs must not be 0. Use 1 for one thread, or -1 for every core.")
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


def seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    return whole("random_state", random_state, 0, 2**32 - 1)


def checkpoint(path: Any, random_state: Any) -> tuple[Checkpoint | None, int]:
    """With the seed of the fit."""
    if path is None:
        return None, seed(random_state)
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"checkpoint must be the path of a file, not {path!r}.")
    file = Checkpoint(path)
    return file, file.seed(seed(random_state), isinstance(random_state, Integral))
