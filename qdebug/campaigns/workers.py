"""One way to run many independent jobs: in this process, on a pool of processes, or on a Dask cluster."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from qdebug.campaigns.children import JobFailure, dismiss, failure_of, run_in_child
from qdebug.campaigns.venues import cluster_at, local_pool

__all__ = ["JobFailure", "Workers", "apart"]

Item = TypeVar("Item")
Result = TypeVar("Result")

# Jobs handed out ahead for each thread: enough to keep it busy, few enough that items can be made lazily.
_BACKLOG = 8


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
        with cluster_at(self.scheduler, crew, self.timeout) if self.scheduler else local_pool(self.jobs, crew) as venue:
            while True:
                for index, item in islice(waiting, max(0, venue.threads() * _BACKLOG - len(running))):
                    job = pickle.dumps((function, item))
                    running[venue.executor.submit(run_in_child, crew, job, self.timeout)] = index
                if not running:
                    return
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), pickle.loads(venue.answer(future))


@contextmanager
def apart() -> Iterator[Callable[[Callable[[Item], Result], Item, float], Result | JobFailure]]:
    """Gives `call(function, item, timeout)`, for jobs that each depend on the last. One child serves while it lives."""
    crew = os.urandom(8).hex()
    try:
        yield lambda function, item, timeout: pickle.loads(run_in_child(crew, pickle.dumps((function, item)), timeout))
    finally:
        dismiss(crew)


def _call(function: Callable[[Item], Result], item: Item) -> Result | JobFailure:
    try:
        return function(item)
    except Exception as error:
        return failure_of(error)
