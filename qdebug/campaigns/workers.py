"""One way to run many independent jobs: in this process, on a pool of processes, or on a Dask cluster.

On the pool and on a cluster alike, an executor's thread hands its job to a child process that runs nothing else at
the time. So a crash or a hang is pinned on one job, and that child can be replaced without disturbing the others.
"""

from __future__ import annotations

import faulthandler
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any, Literal, TypeVar

from qdebug.platforms.extras import install_command
from qdebug.source.diagnostics import InputError, LimitError

Item = TypeVar("Item")
Result = TypeVar("Result")

# A job whose process died runs once more, since the death may have been none of its doing.
_ATTEMPTS = 2
# Jobs handed out ahead for each thread: enough to keep it busy, few enough that items can be made lazily.
_BACKLOG = 8
_CONNECT_SECONDS = _GRACE_SECONDS = 10
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"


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
        crew, waiting = os.urandom(8).hex(), enumerate(items)
        running: dict[Future[bytes], int] = {}
        with _cluster(self.scheduler, crew, self.timeout) if self.scheduler else _pool(self.jobs, crew) as venue:
            while True:
                for index, item in islice(waiting, max(0, venue.threads() * _BACKLOG - len(running))):
                    job = pickle.dumps((function, item))
                    running[venue.executor.submit(_run_in_child, crew, job, self.timeout)] = index
                if not running:
                    return
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), pickle.loads(venue.answer(future))


@contextmanager
def apart() -> Iterator[Callable[[Callable[[Item], Result], Item, float], Result | JobFailure]]:
    """Gives `call(function, item, timeout)`, for jobs that each depend on the last. One child serves while it lives."""
    crew = os.urandom(8).hex()
    try:
        yield lambda function, item, timeout: pickle.loads(_run_in_child(crew, pickle.dumps((function, item)), timeout))
    finally:
        _dismiss(crew)


def _call(function: Callable[[Item], Result], item: Item) -> Result | JobFailure:
    try:
        return function(item)
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> JobFailure:
    return JobFailure("error", f"{type(error).__name__}: {error}")


@dataclass(frozen=True, slots=True)
class _Venue:
    executor: Executor
    threads: Callable[[], int]
    answer: Callable[[Future[bytes]], bytes] = Future.result


@contextmanager
def _pool(jobs: int | None, crew: str) -> Iterator[_Venue]:
    size = jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    executor = ThreadPoolExecutor(size)
    try:
        yield _Venue(executor, lambda: size)
    finally:
        _dismiss(crew)
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str, crew: str, patience: float) -> Iterator[_Venue]:
    with _quiet("distributed.client"), _quiet("tornado.application"), _connect(address) as client:
        cluster = _Cluster(client, address, patience)
        executor = client.get_executor(pure=False)
        try:
            yield _Venue(executor, cluster.threads, cluster.answer)
        finally:
            # The cluster may be gone by now, and then so are the children.
            with suppress(Exception):
                if client.status == "running":
                    executor.shutdown(wait=False)
                    client.run(_dismiss, crew, on_error="ignore")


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


class _Cluster:
    """Watches a Dask cluster, which by itself would wait for ever for workers or a scheduler that are gone."""

    def __init__(self, client: Any, address: str, patience: float) -> None:
        self._client, self._address, self._patience = client, address, patience
        self._threads = 0
        self._asked = -float("inf")
        self._staffed = time.monotonic()

    def threads(self) -> int:
        now = time.monotonic()
        if now - self._asked > 1:
            try:
                self._threads, self._asked = sum(self._client.nthreads().values()), now
            except Exception as error:
                raise self._lost(error) from None
        if self._threads:
            self._staffed = now
        elif now - self._staffed > self._patience:
            message = f"the cluster at `{self._address}` had no worker for {self._patience:g} s (see --timeout)"
            raise LimitError("no-workers", message)
        return max(1, self._threads)

    def answer(self, future: Future[bytes]) -> bytes:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return pickle.dumps(JobFailure("crash", "every Dask worker that took it died"))
        except Exception as error:
            raise self._lost(error) from None

    def _lost(self, error: Exception) -> InputError:
        reason = str(error) or "the scheduler went away"
        return InputError("cluster-failed", f"the Dask cluster at `{self._address}` failed: {reason}")


class _Child:
    """A process that answers one job at a time, and ends when its parent does."""

    def __init__(self) -> None:
        # In a session of its own it never sees Ctrl-C; its parent ends it.
        self._process = subprocess.Popen(
            [sys.executable, "-c", _CHILD, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | dict(os.environ),
            start_new_session=True,
        )
        self.overdue = False

    def ask(self, job: bytes, timeout: float) -> bytes | None:
        """None if the process ended before it answered."""
        assert self._process.stdin and self._process.stdout
        alarm = threading.Timer(timeout, self._expire)
        alarm.daemon = True
        alarm.start()
        try:
            _send(self._process.stdin, pickle.dumps((job, timeout)))
            return _receive(self._process.stdout)
        except (OSError, ValueError):
            return None
        finally:
            alarm.cancel()

    def _expire(self) -> None:
        self.overdue = True
        self._process.kill()

    def end(self) -> int:
        """Its exit status."""
        self._process.kill()
        status = self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
        return status


# The children of each call of `as_completed`, by thread. None marks a call that is over.
_crews: dict[str, dict[int, _Child] | None] = {}
_crews_lock = threading.Lock()


def _run_in_child(crew: str, job: bytes, timeout: float) -> bytes:
    thread, status = threading.get_ident(), 0
    for _ in range(_ATTEMPTS):
        with _crews_lock:
            children = _crews.setdefault(crew, {})
            if children is None:
                break
            child = children[thread] = children.get(thread) or _Child()
        if (answer := child.ask(job, timeout)) is not None:
            return answer
        with _crews_lock:
            del children[thread]
        status = child.end()
        if child.overdue:
            return pickle.dumps(JobFailure("timeout", f"it took more than {timeout:g} s (raise that with --timeout)"))
    ending = f"signal {-status}" if status < 0 else f"exit code {status}"
    return pickle.dumps(JobFailure("crash", f"its worker process ended with {ending}"))


def _dismiss(crew: str) -> None:
    with _crews_lock:
        children = list((_crews.get(crew) or {}).values())
        _crews[crew] = None
    for child in children:
        child.end()


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8) + message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes | None:
    header = pipe.read(8)
    message = pipe.read(int.from_bytes(header))
    return message if len(header) == 8 and len(message) == int.from_bytes(header) else None


def _serve() -> None:
    """The child's side. It moves the pipes aside, so that what a job prints or reads cannot touch them."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        while (job := _receive(requests)) is not None:
            jobs.put(job)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job, timeout = pickle.loads(jobs.get())
        # Native code that hangs can starve `listen`, and would then outlive a parent that was killed.
        faulthandler.dump_traceback_later(timeout + _GRACE_SECONDS, file=nowhere, exit=True)
        try:
            function, item = pickle.loads(job)
            answer = pickle.dumps(function(item))
        except SystemExit as error:
            answer = pickle.dumps(JobFailure("error", f"it called exit({error.code!r})"))
        except Exception as error:
            answer = pickle.dumps(_failure(error))
        faulthandler.cancel_dump_traceback_later()
        try:
            _send(answers, answer)
        except OSError:
            os._exit(0)
