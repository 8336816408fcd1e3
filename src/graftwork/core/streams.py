"""Random streams (SplitMix64). Each work item seeds its own, so no result depends on scheduling."""

import numpy as np

from graftwork.core.jit import inline

_STEP = np.uint64(0x9E3779B97F4A7C15)


def new_stream() -> np.ndarray:
    return np.zeros(1, np.uint64)


def draw_key(rng: np.random.Generator) -> int:
    """A key from which one kernel call derives the streams of its items."""
    return int(rng.bit_generator.random_raw()) >> 1


@inline
def _next(stream: np.ndarray) -> np.uint64:
    stream[0] += _STEP
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def start(stream: np.ndarray, key: int, item: int) -> None:
    stream[0] = np.uint64(key) + np.uint64(item) * _STEP
    stream[0] = _next(stream)


@inline
def uniform(stream: np.ndarray) -> float:
    return float(np.int64(_next(stream) >> np.uint64(11))) * 2.0**-53


@inline
def below(stream: np.ndarray, bound: int) -> int:
    """A whole number from 0 up to, but not including, `bound`."""
    return int(np.int64(((_next(stream) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)))
