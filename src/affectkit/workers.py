"""Run independent jobs on local cores or a cluster, through one interface."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

Job = TypeVar("Job")
Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


def no_progress(results: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    return results


@dataclass(frozen=True)
class Workers:
    """`jobs` cores, or all of them. `progress` wraps the stream of results, to show a bar."""

    jobs: int | None = None
    progress: Progress = no_progress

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

        Threads start at once and share memory, so they are the default. Ask for `processes` where
        the work holds the interpreter's lock or draws from a global random generator. Every job
        gets one BLAS thread, so that results do not depend on the number of cores.
        """
        if not jobs:
            return
        backend = {"backend": "loky", "inner_max_num_threads": 1}
        with (
            threadpool_limits(1),
            parallel_config(**backend) if processes else parallel_config("threading"),
        ):
            parallel = Parallel(min(self.count, len(jobs)), return_as="generator")
            yield from self.progress(parallel(delayed(work)(job) for job in jobs), len(jobs), label)
