"""Run independent jobs on local cores or on a Dask cluster, through one interface."""

import logging
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from affectkit.errors import InputError, require
from affectkit.workers.process import end_with, one_blas_thread, run_job
from affectkit.workers.standby import dismiss, in_batches

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

CONNECT_S = 10
PATIENCE_S = 3.0
IN_PROCESSES: dict[str, Any] = {"backend": "loky", "inner_max_num_threads": 1}
_ONE_AT_A_TIME = threading.Lock()

log = logging.getLogger(__name__)


def no_progress(results: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    return results


@dataclass(frozen=True)
class Workers:
    """`jobs` cores, all of them, or a `cluster`: a Dask client or its scheduler's address.

    `progress` wraps the stream of results, to show a bar.
    """

    jobs: int | None = None
    progress: Progress = no_progress
    cluster: Any = None

    @property
    def count(self) -> int:
        return self.jobs or cpu_count()

    def map(
        self,
        work: Callable[[Job], Result],
        jobs: Sequence[Job],
        label: str,
        processes: bool = False,
    ) -> Iterator[Result]:
        """Yield `work(job)` in order.

        Threads start at once and share memory, so they are the default; a command's `standby`
        processes join them. Ask for `processes` where the work is long and holds the interpreter's
        lock, or draws from a global random generator.
        Every job gets one BLAS thread, so that results do not depend on the number of cores.
        """
        if jobs:
            run = self._locally if self.cluster is None else self._on_cluster
            yield from self.progress(run(work, jobs, processes), len(jobs), label)

    def _locally(self, work: Callable, jobs: Sequence[Any], processes: bool) -> Iterator[Any]:
        count = min(self.count, len(jobs))
        backend: dict[str, Any] = {"backend": "threading"}
        if processes:
            dismiss()
            backend = IN_PROCESSES | {"initializer": end_with, "initargs": (os.getpid(),)}
        with one_blas_thread():
            with parallel_config(**backend):
                parallel = Parallel(count, return_as="generator")
            if processes or count == 1:
                yield from parallel(delayed(run_job)(work, job) for job in jobs)
            else:
                run, batches = in_batches(work, jobs)
                yield from chain.from_iterable(parallel(map(delayed(run), batches)))

    def _on_cluster(self, work: Callable, jobs: Sequence[Any], alone: bool) -> Iterator[Any]:
        # joblib's Dask backend would run the jobs here whenever the cluster has only one worker.
        dumps = require("cloudpickle", "cluster").dumps
        with ExitStack() as stack:
            client = self._client(stack)
            # Scattered data is lost when its worker dies. A task's result is computed again.
            shared = client.submit(pickle.loads, dumps(work), pure=False)
            run = partial(client.submit, _unpack_and_work, shared, alone=alone, pure=False)
            futures = deque(run(dumps(job)) for job in jobs)
            while futures:
                yield _result(futures.popleft(), client)

    def _client(self, stack: ExitStack) -> Any:
        distributed = require("distributed", "cluster")
        if not isinstance(self.cluster, str):
            return self.cluster
        try:
            client = distributed.Client(self.cluster, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--cluster {self.cluster}: {error}. Start `dask scheduler` and workers, and give "
                "the address that it prints."
            ) from error
        return stack.enter_context(client)


def _result(future: Any, client: Any) -> Any:
    """Wait as long as it takes, since a batch queue may start workers hours later."""
    told = False
    while True:
        try:
            future.exception(timeout=PATIENCE_S)
        except TimeoutError:
            if (idle := not client.nthreads()) and not told:
                address = client.scheduler.address
                log.warning(
                    f"Waiting for workers: the cluster has none. Start some with `dask worker "
                    f"{address}`, or press Ctrl-C and leave --cluster out."
                )
            told = idle
        else:
            return future.result()


def _unpack_and_work(work: Callable, job: bytes, alone: bool) -> Any:
    with _ONE_AT_A_TIME if alone else nullcontext(), one_blas_thread():
        return run_job(work, pickle.loads(job))
