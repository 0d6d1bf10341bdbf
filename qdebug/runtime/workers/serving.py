"""The worker's side: it runs one job at a time, and ends when its input does.

Other environments run this file by its path, so it uses only the standard library, and nothing newer than Python 3.9.

A message is its length and then a pickle. A request is `(timeout, streams, pickled job)`, and an empty one cancels the
running job. A reply is `("item", value)`, `("done", value)` or `("error", text)`.
"""

from __future__ import annotations

import faulthandler
import os
import pickle
import queue
import runpy
import signal
import threading
from collections.abc import Iterator
from functools import cache
from typing import IO, Any

PICKLE_PROTOCOL = 5
_HEADER_BYTES = 8
_GRACE_SECONDS = 10

_cancelled = threading.Event()


def is_cancelled() -> bool:
    """Whether the running job should stop. A job that does not end soon after is killed with its process."""
    return _cancelled.is_set()


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(_HEADER_BYTES, "big"))
    pipe.write(message)
    pipe.flush()


def messages(pipe: IO[bytes]) -> Iterator[bytes]:
    """Each whole message, until the other side has gone."""
    while len(header := pipe.read(_HEADER_BYTES)) == _HEADER_BYTES:
        size = int.from_bytes(header, "big")
        message = pipe.read(size)
        if len(message) < size:
            return
        yield message


@cache
def names_in(path: str) -> dict[str, Any]:
    return runpy.run_path(path)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pipes move aside, so that what a job prints or reads cannot touch them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    try:
        while True:
            timeout, streams, job = pickle.loads(requests.get())
            # Native code that hangs can starve the listener, and would then outlive a parent that was killed.
            faulthandler.dump_traceback_later(timeout + _GRACE_SECONDS, file=nowhere, exit=True)
            for reply in _replies(job, streams):
                send(outgoing, reply)
                faulthandler.dump_traceback_later(timeout + _GRACE_SECONDS, file=nowhere, exit=True)
            faulthandler.cancel_dump_traceback_later()
    finally:
        os._exit(1)


def _listen(incoming: IO[bytes], requests: queue.SimpleQueue[bytes]) -> None:
    for message in messages(incoming):
        if message:
            _cancelled.clear()
            requests.put(message)
        else:
            _cancelled.set()
    os._exit(0)


def _replies(job: bytes, streams: bool) -> Iterator[bytes]:
    try:
        function, arguments = pickle.loads(job)
        if isinstance(function, tuple):
            path, name = function
            function = names_in(path)[name]
        result = function(*arguments)
        if streams:
            for item in result:
                yield pickle.dumps(("item", item), PICKLE_PROTOCOL)
            result = None
        last = pickle.dumps(("done", result), PICKLE_PROTOCOL)
    except GeneratorExit:
        raise
    except SystemExit as error:
        last = pickle.dumps(("error", f"it called exit({error.code!r})"), PICKLE_PROTOCOL)
    except BaseException as error:  # A panic in an SDK's Rust code is no Exception.
        last = pickle.dumps(("error", f"{type(error).__name__}: {error}"), PICKLE_PROTOCOL)
    yield last


if __name__ == "__main__":
    serve()
