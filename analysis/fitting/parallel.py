"""Runs independent fits here, on all cores or on a Dask cluster, with identical results."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Lock
from typing import TypeVar

import scipy.linalg  # noqa: F401  (it loads a second BLAS, which must be there to be limited)
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from specvigil.common.errors import InputError

T = TypeVar("T")
Progress = Callable[[int, int], None]  # tasks done, and tasks in all

WORTH_STARTING_WORKERS = 3.0  # seconds of work; each worker must first import scikit-learn


class _OneThread:
    """BLAS sums in an order that depends on its threads, and models must not.

    The limit belongs to the process, so it is lifted only when the last of its users leaves.
    """

    def __init__(self) -> None:
        self._libraries = ThreadpoolController()
        self._lock, self._users = Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = self._libraries.limit(limits=1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


one_thread = _OneThread()


def _alone(task: Callable[[], T]) -> T:
    with one_thread():
        return task()


def run_all(tasks: Sequence[Callable[[], T]], progress: Progress | None = None) -> list[T]:
    """Run `tasks`, which should take about equally long, and give their results in order."""
    results: list[T] = []

    def collect(tasks: Sequence[Callable[[], T]], jobs: int, total: int) -> None:
        for result in Parallel(jobs, return_as="generator")(map(delayed(_alone), tasks)):
            results.append(result)
            if progress:
                progress(len(results), total)

    _, jobs = get_active_backend()
    with one_thread():
        if jobs is not None:
            collect(tasks, jobs, len(tasks))
            return results
        # The first task shows whether the rest are worth the workers.
        pilot = ThreadPoolExecutor(1)
        first = pilot.submit(tasks[0])
        pilot.shutdown(wait=False)
        quick, _ = wait([first], WORTH_STARTING_WORKERS / len(tasks))
        collect(tasks[1:], 1 if quick else -1, len(tasks) - 1)
        return [first.result(), *results]


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Make training within it use `jobs` processes, or the cluster at the address `scheduler`."""
    if scheduler is None:
        with parallel_config(n_jobs=jobs):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'specvigil[cluster]'") from None
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{scheduler}: no Dask scheduler answers ({error}). Check the address."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError:
            raise InputError(
                f"{scheduler}: the cluster has no workers. Start some, with specvigil installed."
            ) from None
        with parallel_config(backend="dask", n_jobs=jobs or -1):
            yield
