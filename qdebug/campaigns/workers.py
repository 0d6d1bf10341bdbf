"""One way to run many independent jobs: in this process, on a pool of processes, or on a Dask cluster."""

from __future__ import annotations

import logging
import os
import pickle
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal, TypeVar

from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.limits import usable_cores
from qdebug.runtime.workers.worker import Worker, WorkerError
from qdebug.sdks.registry import install_command

Item = TypeVar("Item")
Result = TypeVar("Result")

# Jobs handed out ahead for each thread: enough to keep it busy, few enough that items can be made lazily.
_BACKLOG = 8
# A job whose process died runs once more, since the death may have been none of its doing.
_ATTEMPTS = 2
_CONNECT_SECONDS = 10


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

    def as_completed(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[tuple[int, Result | JobFailure], None, None]:
        """Each item's position and result, as it finishes. Closing the generator ends all work still running."""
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
                    except _WorkersDied:
                        result = JobFailure("crash", "every Dask worker that took it died")
                    yield running.pop(future), result

    def _threads(self, batch: str) -> AbstractContextManager[_DaskThreads | _LocalThreads]:
        """Each thread, here or on the cluster, hands its jobs to a worker process of its own."""
        if self.scheduler:
            return _cluster_at(self.scheduler, self.timeout, partial(_end_batch, batch))
        return closing(_LocalThreads(self.jobs or usable_cores(), batch))


class _LocalThreads:
    """Threads of this process, with the same methods as `_DaskThreads`."""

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


def call_in(worker: Worker, function: Callable[[Item], Result], item: Item, timeout: float) -> Result | JobFailure:
    """Runs one job on a worker of the caller's own, for jobs that each depend on the last."""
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
    result = call_in(worker, _run_pickled, job, timeout)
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


# A Dask cluster


class _WorkersDied(Exception):
    """Every Dask worker that took a job died."""


@contextmanager
def _cluster_at(address: str, patience: float, clean_up: Callable[[], None]) -> Iterator[_DaskThreads]:
    """`patience` is how long to wait for a first worker. `clean_up` runs on each Dask worker at the end."""
    with _quiet("distributed.client"), _quiet("tornado.application"), _connect(address) as client:
        cluster = _DaskThreads(client, address, patience)
        try:
            yield cluster
        finally:
            # The cluster may be gone by now, and then there is nothing to clean up.
            with suppress(Exception):
                if client.status == "running":
                    cluster.executor.shutdown(wait=False)
                    client.run(clean_up, on_error="ignore")


@contextmanager
def _quiet(name: str) -> Iterator[None]:
    """Dask logs tracebacks about a lost scheduler, which is reported as an error anyway."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    logging.getLogger(name).addFilter(drop)
    try:
        yield
    finally:
        logging.getLogger(name).removeFilter(drop)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("missing-dask", f"--scheduler needs Dask; install it with {install_command('dask')}") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError("no-scheduler", f"cannot reach a Dask scheduler at `{address}`: {error}") from None


class _DaskThreads:
    """Watches a Dask cluster, which by itself would wait for ever for workers or a scheduler that are gone."""

    def __init__(self, client: Any, address: str, patience: float) -> None:
        self._client, self._address, self._patience = client, address, patience
        self.executor: Executor = client.get_executor(pure=False)
        self._threads = 0
        self._asked = -float("inf")
        self._last_had_workers = time.monotonic()

    def count(self) -> int:
        """The number of its threads, and at least one."""
        now = time.monotonic()
        if now - self._asked > 1:
            try:
                self._threads, self._asked = sum(self._client.nthreads().values()), now
            except Exception as error:
                raise self._lost(error) from None
        if self._threads:
            self._last_had_workers = now
        elif now - self._last_had_workers > self._patience:
            message = f"the cluster at `{self._address}` had no worker for {self._patience:g} s (see --timeout)"
            raise LimitError("no-workers", message)
        return max(1, self._threads)

    def result(self, future: Future[bytes]) -> bytes:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            raise _WorkersDied from None
        except Exception as error:
            raise self._lost(error) from None

    def _lost(self, error: Exception) -> InputError:
        reason = str(error) or "the scheduler went away"
        return InputError("cluster-failed", f"the Dask cluster at `{self._address}` failed: {reason}")
