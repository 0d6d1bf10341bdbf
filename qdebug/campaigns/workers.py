"""One way to run many independent jobs: in this process, on a pool of processes, or on a Dask cluster."""

from __future__ import annotations

import os
import pickle
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Literal, TypeVar

from qdebug.campaigns.cluster import Cluster, WorkersDied, cluster_at
from qdebug.language.source.limits import usable_cores
from qdebug.runtime.workers.worker import Worker, WorkerError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Jobs handed out ahead for each thread: enough to keep it busy, few enough that items can be made lazily.
_BACKLOG = 8
# A job whose process died runs once more, since the death may have been none of its doing.
_ATTEMPTS = 2


@dataclass(frozen=True, slots=True)
class JobFailure:
    """Stands in for the result of a job that raised, ended its process or ran out of time."""

    kind: Literal["error", "crash", "timeout"]
    message: str


@dataclass(frozen=True, slots=True)
class Workers:
    """Where jobs run: on the Dask `scheduler` if given, else on `jobs` processes (by default one for each core).

    With `jobs=0` they run in this process, where nothing guards against a crash and `timeout` (seconds for each job)
    does not apply. Elsewhere the function must be importable by name, and items and results must pickle.
    """

    jobs: int | None = None
    scheduler: str | None = None
    timeout: float = 120.0

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result | JobFailure]:
        """Every item's result, in the order of the items."""
        with closing(self.as_completed(function, items)) as finished:
            results = dict(finished)
        return [results[index] for index in range(len(results))]

    def as_completed(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[tuple[int, Result | JobFailure], None, None]:
        """(Position of the item, its result), as each finishes. Closing the generator ends all work still running."""
        if self.jobs == 0 and self.scheduler is None:
            yield from ((index, _call(function, item)) for index, item in enumerate(items))
            return
        batch, waiting = os.urandom(8).hex(), enumerate(items)
        running: dict[Future[bytes], int] = {}
        with self._threads(batch) as threads:
            while True:
                for index, item in islice(waiting, max(0, threads.count() * _BACKLOG - len(running))):
                    job = pickle.dumps((function, item))
                    running[threads.executor.submit(_run_in_batch, batch, job, self.timeout)] = index
                if not running:
                    return
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    try:
                        result = pickle.loads(threads.result(future))
                    except WorkersDied:
                        result = JobFailure("crash", "every Dask worker that took it died")
                    yield running.pop(future), result

    def _threads(self, batch: str) -> AbstractContextManager[Cluster | _LocalThreads]:
        """Each thread, here or on the cluster, hands its jobs to a worker process of its own."""
        if self.scheduler:
            return cluster_at(self.scheduler, self.timeout, partial(_end_batch, batch))
        return closing(_LocalThreads(self.jobs or usable_cores(), batch))


@contextmanager
def isolated_calls() -> Iterator[Callable[[Callable[[Item], Result], Item, float], Result | JobFailure]]:
    """Gives `call(function, item, timeout)`, for jobs that each depend on the last. One worker serves them all."""
    with Worker() as worker:
        yield partial(_call_in, worker)


class _LocalThreads:
    def __init__(self, size: int, batch: str) -> None:
        self.executor = ThreadPoolExecutor(size)
        self._size, self._batch = size, batch

    def count(self) -> int:
        return self._size

    def result(self, future: Future[bytes]) -> bytes:
        return future.result()

    def close(self) -> None:
        _end_batch(self._batch)
        self.executor.shutdown(cancel_futures=True)


def _call(function: Callable[[Item], Result], item: Item) -> Result | JobFailure:
    try:
        return function(item)
    except Exception as error:
        return JobFailure("error", f"{type(error).__name__}: {error}")


def _call_in(worker: Worker, function: Callable[[Item], Result], item: Item, timeout: float) -> Result | JobFailure:
    for _ in range(_ATTEMPTS):
        try:
            return worker.call(function, item, timeout=timeout)
        except WorkerError as error:
            advice = " (raise that with --timeout)" if error.kind == "timeout" else ""
            failure = JobFailure(error.kind, error.message + advice)
        if failure.kind != "crash":
            break
    return failure


# A batch is one call of `as_completed`. These are its workers in this process, by thread, or None once it has ended.
_batches: dict[str, dict[int, Worker] | None] = {}
_batches_lock = threading.Lock()


def _run_in_batch(batch: str, job: bytes, timeout: float) -> bytes:
    """The job and its result stay pickled here, so that Dask's own processes never import an SDK."""
    with _batches_lock:
        workers = _batches.setdefault(batch, {})
        if workers is None:
            return pickle.dumps(JobFailure("crash", "it was stopped"))
        worker = workers.setdefault(threading.get_ident(), Worker())
    result = _call_in(worker, _run_pickled, job, timeout)
    return pickle.dumps(result) if isinstance(result, JobFailure) else result


def _run_pickled(job: bytes) -> bytes:
    function, item = pickle.loads(job)
    return pickle.dumps(function(item))


def _end_batch(batch: str) -> None:
    with _batches_lock:
        workers = _batches.get(batch) or {}
        _batches[batch] = None
    for worker in workers.values():
        worker.close()
