"""Whose threads hand jobs to child processes: a pool's on this machine, or those of a Dask cluster."""

from __future__ import annotations

import logging
import os
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from qdebug.campaigns.children import JobFailure, dismiss
from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.sdks.extras import install_command

_CONNECT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Venue:
    executor: Executor
    threads: Callable[[], int]
    answer: Callable[[Future[bytes]], bytes] = Future.result


@contextmanager
def local_pool(jobs: int | None, crew: str) -> Iterator[Venue]:
    size = jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    executor = ThreadPoolExecutor(size)
    try:
        yield Venue(executor, lambda: size)
    finally:
        dismiss(crew)
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster_at(address: str, crew: str, patience: float) -> Iterator[Venue]:
    with _quiet("distributed.client"), _quiet("tornado.application"), _connect(address) as client:
        cluster = _Cluster(client, address, patience)
        executor = client.get_executor(pure=False)
        try:
            yield Venue(executor, cluster.threads, cluster.answer)
        finally:
            # The cluster may be gone by now, and then so are the children.
            with suppress(Exception):
                if client.status == "running":
                    executor.shutdown(wait=False)
                    client.run(dismiss, crew, on_error="ignore")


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
