"""Where tasks run: in this process, in local ones, or on a Dask cluster.

Each way yields the outcomes of every task as it ends, and sends a worker each table once.
"""

import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

# Unlike multiprocessing, it sends lambdas and needs no main guard.
from joblib.externals import loky

from graftwork.study import work
from graftwork.study.datasets import Data
from graftwork.study.ledger import Outcome
from graftwork.study.plan import Task

Outcomes = Generator[list[Outcome], None, None]
Tables = Mapping[str, Data]

_tables: dict[str, Data] = {}  # of a local worker


def in_this_process(tasks: Sequence[Task], tables: Tables) -> Outcomes:
    for task in tasks:
        yield work.perform(task, tables[task.cells[0].dataset])


def in_processes(tasks: Sequence[Task], tables: Tables, count: int) -> Outcomes:
    waiting = deque(tasks)
    while waiting:
        # A worker that dies breaks the pool. Running the suspects alone shows which was to blame.
        for suspect in (yield from _until_broken(waiting, tables, count)):
            if (yield from _until_broken(deque([suspect]), tables, 1)):
                yield work.failed(suspect, ChildProcessError("the worker process died"))


def _until_broken(
    waiting: deque[Task], tables: Tables, count: int
) -> Generator[list[Outcome], None, list[Task]]:
    start = pickle.dumps(_Start(tables, os.getpid()))
    pool = loky.ProcessPoolExecutor(count, initializer=pickle.loads, initargs=(start,))
    running: dict[Future, Task] = {}
    try:
        while waiting or running:
            while waiting and len(running) < 2 * count:
                future = pool.submit(_perform, waiting[0])
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                error = future.exception()
                if isinstance(error, loky.BrokenProcessPool):
                    raise error
                task = running.pop(future)
                yield work.failed(task, error) if error else future.result()
    except loky.BrokenProcessPool:
        return list(running.values())
    finally:
        started = list(pool._processes.values())
        pool.shutdown(kill_workers=bool(running))
        for worker in started:  # the pool loses them if it is interrupted while it starts them
            worker.terminate()
            worker.join()
    return []


class _Start(NamedTuple):
    """Unpickling it sets a worker up. Sent as it is, each worker's imports would delay the next."""

    tables: Tables
    parent: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _start, tuple(self)


def _start(tables: Tables, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    _tables.update(tables)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    if os.name == "posix":
        threading.Thread(target=end_with_parent, daemon=True).start()


def _perform(task: Task) -> list[Outcome]:
    return work.perform(task, _tables[task.cells[0].dataset])


def on_cluster(tasks: Sequence[Task], tables: Tables, address: str) -> Outcomes:
    try:
        import distributed
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install distributed.") from None

    with distributed.Client(address, set_as_default=False) as client:
        # Not scattered: the scheduler can hand a task's result out again after losing every holder.
        sent = {name: client.submit(_same, data, pure=False) for name, data in tables.items()}
        pending: dict[str, Task] = {}
        finishing = distributed.as_completed(loop=client.loop)
        for order, task in enumerate(tasks):
            data = sent[task.cells[0].dataset]
            future = client.submit(_perform_held, _Held(task), data, pure=False, priority=-order)
            pending[future.key] = task
            finishing.add(future)
        for future in finishing:
            task = pending.pop(future.key)
            try:
                yield future.result()
            except distributed.KilledWorker as error:
                yield work.failed(task, error)
            except Exception as error:
                if future.status != "error":
                    raise ConnectionError(f"Lost the scheduler at {address}: {error}") from error
                yield work.failed(task, error)
            future.release()


class _Held:
    """Keeps Dask from looking inside a task's tuples."""

    def __init__(self, task: Task) -> None:
        self.task = task


def _same(data: Data) -> Data:
    return data


def _perform_held(held: _Held, data: Data) -> list[Outcome]:
    return work.perform(held.task, data)
