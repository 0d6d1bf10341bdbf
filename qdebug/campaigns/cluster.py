"""A connection to a Dask cluster, whose threads take jobs."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from typing import Any

from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.sdks.registry import install_command

_CONNECT_SECONDS = 10


class WorkersDied(Exception):
    """Every Dask worker that took a job died."""


@contextmanager
def cluster_at(address: str, patience: float, clean_up: Callable[[], None]) -> Iterator[Cluster]:
    """`patience` is how long to wait for a first worker. `clean_up` runs on each Dask worker at the end."""
    with _quiet("distributed.client"), _quiet("tornado.application"), _connect(address) as client:
        cluster = Cluster(client, address, patience)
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


class Cluster:
    """Watches a Dask cluster, which by itself would wait for ever for workers or a scheduler that are gone."""

    def __init__(self, client: Any, address: str, patience: float) -> None:
        self._client, self._address, self._patience = client, address, patience
        self.executor: Executor = client.get_executor(pure=False)
        self._threads = 0
        self._asked = -float("inf")
        self._last_had_workers = time.monotonic()

    def count(self) -> int:
        """Its threads, and at least one."""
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
            raise WorkersDied from None
        except Exception as error:
            raise self._lost(error) from None

    def _lost(self, error: Exception) -> InputError:
        reason = str(error) or "the scheduler went away"
        return InputError("cluster-failed", f"the Dask cluster at `{self._address}` failed: {reason}")
