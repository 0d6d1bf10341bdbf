"""Keeping the reruns of a script from leaving traces. It guards against accidents, and not against malice.

Each function here changes its process for good, so it is called only in one that ends with the script.
"""

from __future__ import annotations

import builtins
import io
import os
import random
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from qdebug.language.source.limits import cap_memory
from qdebug.sdks.registry import SDKS

REFUSAL = "qdebug does not allow this when it runs a script again"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Python's audit events that change a file, with the number of their first arguments that are paths.
_CHANGES = dict.fromkeys(["os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod", "os.chown", "os.utime"], 1)
_CHANGES |= {"shutil.rmtree": 1, "sqlite3.connect": 1, "os.rename": 2, "os.link": 2, "os.symlink": 2}
_OUTSIDE = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile", "webbrowser.open"}
    | {"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"}
)
_SPARE_BYTES = 2 << 30


class Sandbox:
    """A file that the script writes goes to a copy in `folder`, which the script then reads in its place.

    Whatever else would change a file, start a program or use the network raises `PermissionError`. Files below
    `folder` are the process's own.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._copies: dict[str, Path] = {}
        self._open, self._mkdir, self._remove, self._stat = io.open, os.mkdir, os.remove, os.stat

    def install(self) -> None:
        sys.dont_write_bytecode = True
        tempfile.tempdir = str(self._folder)
        for sdk in SDKS.values():
            os.environ.update(sdk.one_process)
        replacements: list[tuple[object, str, object]] = [
            (builtins, "open", self._open_copy),
            (io, "open", self._open_copy),
            (os, "mkdir", self._make_folder),
            (os, "stat", self._stat_copy),
            (os, "remove", self._remove_copy),
            (os, "unlink", self._remove_copy),
            (time, "sleep", lambda seconds, sleep=time.sleep: sleep(min(seconds, 0.001))),
        ]
        for owner, name, function in replacements:
            setattr(owner, name, function)
        sys.addaudithook(self._audit)

    def reset(self) -> None:
        """The next run sees the files as they really are."""
        self._copies.clear()

    def _is_own(self, path: Any) -> bool:
        if isinstance(path, int) or path in (os.devnull, ":memory:"):
            return True
        return Path(os.path.realpath(os.fsdecode(path))).is_relative_to(self._folder)

    def _new_copy(self, path: Any) -> Path:
        name = _absolute(path)
        copy = self._copies[name] = self._folder / sha256(os.fsencode(name)).hexdigest()
        return copy

    def _open_copy(self, file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        copy = None if isinstance(file, int) else self._copies.get(_absolute(file))
        if copy is None and set(mode) & set("wax+") and not self._is_own(file):
            exists = Path(os.fsdecode(file)).is_file()
            copy = self._new_copy(file)
            with suppress(FileNotFoundError):
                self._remove(copy)
            if exists and "w" not in mode:
                with self._open(file, "rb") as old, self._open(copy, "wb") as new:
                    shutil.copyfileobj(old, new)
        return self._open(copy or file, mode, *arguments, **keywords)

    def _stat_copy(self, path: Any, **keywords: Any) -> os.stat_result:
        copy = self._copies.get(_absolute(path)) if self._copies and not isinstance(path, int) else None
        return self._stat(copy or path, **keywords)

    def _make_folder(self, path: Any, *arguments: Any, **keywords: Any) -> None:
        if self._is_own(path):
            self._mkdir(path, *arguments, **keywords)
        elif Path(os.fsdecode(path)).exists():
            raise FileExistsError(path)
        else:
            self._new_copy(path).mkdir(exist_ok=True)

    def _remove_copy(self, path: Any, **keywords: Any) -> None:
        if self._is_own(path) or keywords:
            self._remove(path, **keywords)
        else:
            with suppress(FileNotFoundError):
                self._remove(self._new_copy(path))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            is_allowed = not arguments[2] & _WRITING or self._is_own(arguments[0])
        elif event in _CHANGES:
            # `rmtree` has been allowed its folder, and names what is in it from there.
            is_inside = event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1)
            is_allowed = is_inside or all(map(self._is_own, arguments[: _CHANGES[event]]))
        else:
            is_allowed = event not in _OUTSIDE
        if not is_allowed:
            raise PermissionError(f"{REFUSAL}: {event}")


def _absolute(path: Any) -> str:
    return os.path.normpath(Path(os.fsdecode(path)).absolute())


def seed_randomness(seed: int) -> None:
    """A script that draws its problem at random must draw the same one each time, or its claims would differ."""
    random.seed(seed)
    np.random.seed(seed)
    # Where each generator that is given no seed gets one.
    vars(np.random.bit_generator)["randbits"] = random.Random(seed).getrandbits


def limit_memory() -> None:
    """An edit can turn `n` qubits into `2**n`, and native code would take all memory before any timer stops it."""
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            used = int(Path("/proc/self/statm").read_text().split()[5]) * os.sysconf("SC_PAGE_SIZE")
            cap_memory(2 * used + _SPARE_BYTES)
