"""Threads for kernels, which release the GIL. Each fit owns its own, so forking is safe."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import numpy as np

from graftwork.core.rows import aligned

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    def __init__(self, count: int = 1) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count) if count > 1 else None
        self._local = threading.local()

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Results in the order of the items."""
        return self._pool.map(work, items) if self._pool and len(items) > 1 else map(work, items)

    def scratch(self, count: int, width: int) -> np.ndarray:
        """A matrix that belongs to the calling thread until it asks again."""
        memory = getattr(self._local, "memory", None)
        if memory is None or len(memory) < count * width:
            memory = self._local.memory = aligned(1, 2 * count * width)[0]
        return memory[: count * width].reshape(count, width)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
