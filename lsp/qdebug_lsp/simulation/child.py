"""The worker process. It runs one job at a time; an empty message cancels the job, and the end of input ends all."""

from __future__ import annotations

import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from contextlib import suppress
from typing import BinaryIO

from qdebug.language.source.collector import collect_rarely
from qdebug.language.source.diagnostics import QdebugError
from qdebug_lsp.simulation.job import LENGTH, Cancelled, framed, pack_result

_PR_SET_PDEATHSIG = 1
# For the interpreter, its libraries and the trace, none of which the engines' own limit counts.
_SPARE_MEMORY = 1 << 30

_Inbox = queue.SimpleQueue[tuple[bytes, threading.Event]]


def main() -> None:
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _die_with_parent()
    collect_rarely()
    inbox = _Inbox()
    threading.Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), inbox), daemon=True).start()
    answer = b""  # The first message says that the worker is ready.
    with suppress(BrokenPipeError):
        while True:
            outgoing.write(framed(answer))
            outgoing.flush()
            answer = _work(*inbox.get())


def _listen(incoming: BinaryIO, inbox: _Inbox) -> None:
    cancelled = threading.Event()
    while len(header := incoming.read(LENGTH.size)) == LENGTH.size:
        if payload := incoming.read(LENGTH.unpack(header)[0]):
            cancelled = threading.Event()
            inbox.put((payload, cancelled))
        else:
            cancelled.set()
    os._exit(0)


def _work(payload: bytes, cancelled: threading.Event) -> bytes:
    """The result, or else the reason why there is none."""
    function, job, arguments = pickle.loads(payload)
    job.is_cancelled = cancelled.is_set
    _cap_memory(2 * job.settings.limits.max_memory + _SPARE_MEMORY)
    try:
        return pack_result((function(job, *arguments), None), job.sources)
    except Cancelled:
        reason = "it was cancelled"
    except QdebugError as error:
        reason = error.diagnostics[0].message
    except MemoryError:
        reason = "the simulation ran out of memory (see the setting qdebug.check.maxMemory)"
    except Exception as error:
        traceback.print_exc()
        reason = f"qdebug failed with {type(error).__name__}; the server's log has the details"
    return pack_result((None, reason), job.sources)


def _die_with_parent() -> None:
    """The listener cannot see the end of its input while native code holds the interpreter."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _cap_memory(size: int) -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (size, resource.getrlimit(resource.RLIMIT_DATA)[1]))


if __name__ == "__main__":
    main()
