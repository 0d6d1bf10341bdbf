"""A worker's side of the conversation. It is run by its path, in any environment with numpy, and keeps no state.

A message is a line of JSON, followed by `size` bytes of complex amplitudes. A request has a state and `jobs`, each
the code of a small circuit and the qubits to put it on; each job is answered with the state after it, or an error.
"""

import json
import os
import runpy
import sys
import threading
import time
import warnings
from functools import lru_cache
from typing import Any, BinaryIO

import numpy as np


def send(stream: BinaryIO, fields: dict[str, Any], payload: bytes = b"") -> None:
    stream.write(json.dumps({**fields, "size": len(payload)}).encode() + b"\n" + payload)
    stream.flush()


@lru_cache(maxsize=None)  # noqa: UP033
def load(path: str) -> dict[str, Any]:
    return runpy.run_path(path)


@lru_cache(maxsize=4096)
def build(code: str) -> Any:
    names: dict[str, Any] = {}
    exec(code, names)
    return names["circuit"] if "circuit" in names else names["program"]


def serve(request: dict[str, Any], payload: bytes, out: BinaryIO) -> None:
    stage = "start"
    try:
        evolve = [load(path) for path in request["steppers"]][-1]["evolve"]
        if "distribution" in request:
            from importlib.metadata import version

            send(out, {"version": version(request["distribution"])})
        state = np.frombuffer(payload, dtype=np.complex128)
        for code, qubits in request["jobs"]:
            stage = "build"
            circuit = build(code)
            stage = "run"
            state = np.ascontiguousarray(evolve(state.copy(), circuit, qubits), dtype=np.complex128)
            send(out, {}, state.tobytes())
    except BaseException as error:  # A panic in an SDK's Rust code is no Exception.
        send(out, {"stage": stage, "error": f"{type(error).__name__}: {error}"})


def end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(2)
    os._exit(1)


def main() -> None:
    # Whatever an SDK prints must not get into the conversation.
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    threading.Thread(target=end_with, args=(os.getppid(),), daemon=True).start()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        serve(request, sys.stdin.buffer.read(request["size"]), out)
    os._exit(0)


if __name__ == "__main__":
    main()
