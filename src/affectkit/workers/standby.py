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
from contextlib import contextmanager, suppress
from importlib import import_module
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any, TypeVar
from uuid import uuid4

from affectkit.workers.process import end_with, one_blas_thread, run_job

# Each process has its own copy of the libraries, and of the data that all its jobs share.
MOST_PROCESSES, MOST_SHARED_BYTES = 3, 50e6
# A trip to a process takes a millisecond, so many short jobs travel together.
LARGEST_BATCH, FEWEST_BATCHES = 8, 40
# A shorter pause is only the step from one kind of job to the next.
IDLE_S = 0.1

Result = TypeVar("Result")

_standing: list["Standby"] = []
_held: dict[str, Callable] = {}


class Standby:
    """One process at the end of a pipe. An executor could hang when its process is ended early."""

    def __init__(self, modules: Sequence[str]) -> None:
        context, self._lock = multiprocessing.get_context("spawn"), Lock()
        self._pipe, theirs = context.Pipe()
        arguments = theirs, modules, os.getpid(), gc.get_threshold()
        self.process = context.Process(target=_serve, args=arguments, daemon=True)
        with theirs:
            self.process.start()

    def call(self, function: Callable, *arguments: Any) -> Any:
        """None if it fails there for any reason, or the process has died."""
        with self._lock, suppress(Exception):
            self._pipe.send((function, arguments))
            return self._pipe.recv()


@contextmanager
def standing_by(count: int, *modules: str) -> Iterator[None]:
    """Start up to `count` processes. Only the command line may call this.

    They import the first of the `modules` at once, and the others whenever they are idle.
    Python runs the main script anew in each, and they know nothing that a script has set up.
    """
    # They inherit this, so that Ctrl-C reaches the command alone.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):  # Where a machine allows no more processes, threads do all the work.
        _standing.extend(Standby(modules) for _ in range(min(count, MOST_PROCESSES)))
    signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        dismiss()


def dismiss() -> None:
    """End the processes, as when other work needs their memory."""
    while _standing:
        _standing.pop().process.kill()


def elsewhere(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call it in a process that has had time to import its libraries, or else in place."""
    return (_standing and _standing[0].call(function, *arguments)) or function(*arguments)


def in_batches(work: Callable, jobs: Sequence[Any]) -> tuple[Callable, list[Sequence[Any]]]:
    """Batches of the jobs, and the function that runs one: in an idle process, or else in place."""
    idle: SimpleQueue[Standby] = SimpleQueue()
    name, size = uuid4().hex, 1

    def join(process: Standby) -> None:
        if process.call(_hold, name, packed):
            idle.put(process)

    def run(batch: Sequence[Any]) -> list[Any]:
        with suppress(Empty):
            process = idle.get_nowait()
            if results := process.call(_run, name, batch):
                idle.put(process)
                return results
        # What failed over there is done again here, where a user's mistake gets its message.
        return [run_job(work, job) for job in batch]

    if _standing and (packed := _packed(work)):
        size = min(len(jobs) // FEWEST_BATCHES + 1, LARGEST_BATCH)
        for process in _standing:
            Thread(target=join, args=(process,), daemon=True).start()
    return run, [jobs[first : first + size] for first in range(0, len(jobs), size)]


def _packed(work: Callable) -> bytes | None:
    """None for a closure, and for work that is too large to copy. That needs their memory."""
    arrays: list[pickle.PickleBuffer] = []
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        pickle.dumps(work, 5, buffer_callback=arrays.append)
        if sum(array.raw().nbytes for array in arrays) <= MOST_SHARED_BYTES:
            return pickle.dumps(work, 5)
        dismiss()
    return None


def _serve(pipe: Any, modules: Sequence[str], parent: int, thresholds: tuple[int, ...]) -> None:
    end_with(parent)
    gc.set_threshold(*thresholds)
    first, *later = modules
    import_module(first)
    with suppress(EOFError, OSError):  # The command has ended.
        while True:
            while later and not pipe.poll(IDLE_S):
                import_module(later.pop(0))
            message, result = pipe.recv_bytes(), None
            with suppress(Exception):
                function, arguments = pickle.loads(message)
                result = pickle.dumps(function(*arguments), 5)
            pipe.send_bytes(result or pickle.dumps(None))


def _hold(name: str, packed: bytes) -> bool:
    _held.clear()
    _held[name] = pickle.loads(packed)
    return True


def _run(name: str, batch: Sequence[Any]) -> list[Any]:
    with one_blas_thread():
        return [run_job(_held[name], job) for job in batch]
