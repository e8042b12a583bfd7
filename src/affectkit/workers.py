"""Run independent jobs on local cores or on a Dask cluster, through one interface."""

import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

from affectkit.errors import InputError, require

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]

CONNECT_S = 10
# Starting processes takes a second or two, so shorter work stays in threads.
WORTH_PROCESSES_S = 5.0
_ONE_AT_A_TIME = threading.Lock()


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
        processes: bool | None = False,
    ) -> Iterator[Result]:
        """Yield `work(job)` in order.

        Threads start at once and share memory, so they are the default. Ask for `processes` where
        the work holds the interpreter's lock or draws from a global random generator; None
        moves to them once the work proves long. Every job gets one BLAS thread, so that results do
        not depend on the number of cores.
        """
        if jobs:
            if self.cluster is not None:
                results = self._on_cluster(work, jobs, bool(processes))
            elif processes is None:
                results = self._as_it_proves(work, jobs)
            else:
                results = self._locally(work, jobs, processes)
            yield from self.progress(results, len(jobs), label)

    def _as_it_proves(self, work: Callable, jobs: Sequence[Any]) -> Iterator[Any]:
        """The first round of jobs pays for imports, and the second tells how long all will take."""
        size = max(self.count, len(jobs) // 20)
        yield from self._locally(work, jobs[:size], False)
        start, rest = time.perf_counter(), jobs[2 * size :]
        yield from self._locally(work, jobs[size : 2 * size], False)
        rest_s = (time.perf_counter() - start) * len(rest) / size
        processes = rest_s > WORTH_PROCESSES_S and self.count > 1
        yield from self._locally(work, rest, processes)
        if processes:
            # Left idle, they would hold their readers' libraries in memory while models train.
            get_reusable_executor(reuse=True).shutdown()

    def _locally(self, work: Callable, jobs: Sequence[Any], processes: bool) -> Iterator[Any]:
        count = min(self.count, len(jobs))
        with threadpool_limits(1):
            if count <= 1:
                yield from (_work(work, job) for job in jobs)
                return
            backend = {"backend": "loky", "inner_max_num_threads": 1}
            with parallel_config(**backend) if processes else parallel_config("threading"):
                yield from Parallel(count, return_as="generator")(
                    delayed(_work)(work, j) for j in jobs
                )

    def _on_cluster(self, work: Callable, jobs: Sequence[Any], alone: bool) -> Iterator[Any]:
        distributed, cloudpickle = (
            require(one, "cluster") for one in ("distributed", "cloudpickle")
        )
        with ExitStack() as stack:
            client = self.cluster
            if isinstance(client, str):
                try:
                    client = stack.enter_context(
                        distributed.Client(client, timeout=CONNECT_S, set_as_default=False)
                    )
                except (OSError, ValueError) as error:
                    raise InputError(
                        f"--cluster {self.cluster}: {error}. Start `dask scheduler` and workers, "
                        "and give the address that it prints."
                    ) from error
            # As a task, and not as scattered data, the shared part outlives a worker that dies.
            # As bytes, Dask does not search our tuples and texts for its own keys.
            shared = client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)
            futures = deque(
                client.submit(_run, shared, cloudpickle.dumps(job), alone, pure=False)
                for job in jobs
            )
            while futures:
                yield futures.popleft().result()


def _run(work: Callable, job: bytes, alone: bool) -> Any:
    with _ONE_AT_A_TIME if alone else nullcontext(), threadpool_limits(1):
        return _work(work, pickle.loads(job))


def _work(work: Callable, job: Any) -> Any:
    keep_freed_memory()
    return work(job)


@cache
def keep_freed_memory() -> None:
    """Spare each step the page faults of taking its arrays back from the system.

    glibc holds on to twice the largest block that it has seen freed, up to 32 MiB (see mallopt).
    """
    np.empty(31 * 2**20, dtype=np.uint8)
