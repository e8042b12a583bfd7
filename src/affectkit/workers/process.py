"""What every process that runs jobs does, whoever started it."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

WATCH_S = 0.5


def run_job(work: Callable, job: Any) -> Any:
    keep_freed_memory()
    return work(job)


@cache
def keep_freed_memory() -> None:
    """Make glibc keep freed memory, which saves page faults when the next array is made.

    glibc holds on to twice the largest block that it has seen freed, up to 32 MiB (see mallopt).
    """
    np.empty(31 * 2**20, dtype=np.uint8)


def one_blas_thread() -> AbstractContextManager:
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Searching the loaded libraries is slow, and only an import can add one."""
    return ThreadpoolController()


def end_with(parent: int) -> None:
    """End this worker once its parent has gone, which after `kill -9` cannot tell it to."""

    def watch() -> None:
        # Windows keeps a dead parent's id, and gives a handle to wait on instead.
        if os.name == "nt" and (process := multiprocessing.parent_process()):
            process.join()
        else:
            while os.getppid() == parent:
                time.sleep(WATCH_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
