"""Threads for kernels, which release the GIL. Each fit owns its own, so forking is safe."""

import contextvars
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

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
        if not self._pool or len(items) < 2:
            return map(work, items)
        context = contextvars.copy_context()  # holds NumPy's error settings
        return self._pool.map(lambda item: context.copy().run(work, item), items)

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


_libraries = cache(ThreadpoolController)  # finding the libraries takes milliseconds
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []  # one for each fit under way; the first knows the user's setting


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS's own threads would make rounding depend on the machine, and slow small products."""
    with _blas_lock:
        _blas_limits.append(_libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_limits.pop().restore_original_limits()
