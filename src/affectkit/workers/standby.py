"""Processes that start with a command, and take jobs off its threads once they have loaded.

Threads take turns at the interpreter's lock, and a process needs a second to import its libraries.
So a command starts a few before its own imports, and its threads work on until one is ready.
"""

import gc
import multiprocessing
import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

from affectkit.workers.process import end_with, one_blas_thread, run_job

# Each process has its own copy of the libraries, and of the data that all its jobs share.
MOST_PROCESSES, MOST_SHARED_BYTES = 3, 50e6
# A trip to a process takes a millisecond, so many short jobs travel together.
LARGEST_BATCH, FEWEST_BATCHES = 8, 40

_standing: list[ProcessPoolExecutor] = []
_held: dict[str, Callable] = {}


@contextmanager
def standing_by(count: int, module: str) -> Iterator[None]:
    """Start up to `count` processes, which import `module`. Only the command line may call this.

    Python runs the main script anew in each, and they know nothing that a script has set up.
    """
    context, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    # They inherit this, so that Ctrl-C reaches the command alone.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A machine may lack the semaphores or the memory for them, and threads can do all the work.
    with suppress(OSError, NotImplementedError):
        for _ in range(min(count, MOST_PROCESSES)):
            process = ProcessPoolExecutor(1, context, end_with, (os.getpid(),))
            process.submit(_load, module, gc.get_threshold())
            _standing.append(process)
    signal.signal(signal.SIGINT, on_interrupt)
    started = set(multiprocessing.active_children()) - others
    try:
        yield
    finally:
        for child in started:
            child.kill()
        while _standing:
            _standing.pop().shutdown()


def in_batches(work: Callable, jobs: Sequence[Any]) -> tuple[Callable, list[Sequence[Any]]]:
    """Batches of the jobs, and the function that runs one: in an idle process, or else in place."""
    idle: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()
    name, size = uuid4().hex, 1

    def join(process: ProcessPoolExecutor, held: Future) -> None:
        if not held.exception():
            idle.put(process)

    def run(batch: Sequence[Any]) -> list[Any]:
        # Whatever fails over there is done again here, where a user's mistake gets its message.
        with suppress(Exception):
            process = idle.get_nowait()
            results = process.submit(_run, name, batch).result()
            idle.put(process)
            return results
        return [run_job(work, job) for job in batch]

    if _standing and (packed := _packed(work)):
        size = min(len(jobs) // FEWEST_BATCHES + 1, LARGEST_BATCH)
        for process in _standing:
            with suppress(RuntimeError):  # The process has died.
                process.submit(_hold, name, packed).add_done_callback(partial(join, process))
    return run, [jobs[first : first + size] for first in range(0, len(jobs), size)]


def _packed(work: Callable) -> bytes | None:
    """None for a closure, and for work whose arrays are too large to copy."""
    arrays: list[pickle.PickleBuffer] = []
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        pickle.dumps(work, 5, buffer_callback=arrays.append)
        if sum(array.raw().nbytes for array in arrays) <= MOST_SHARED_BYTES:
            return pickle.dumps(work, 5)
    return None


def _load(module: str, thresholds: tuple[int, ...]) -> None:
    gc.set_threshold(*thresholds)
    import_module(module)


def _hold(name: str, packed: bytes) -> None:
    _held.clear()
    _held[name] = pickle.loads(packed)


def _run(name: str, batch: Sequence[Any]) -> list[Any]:
    with one_blas_thread():
        return [run_job(_held[name], job) for job in batch]
