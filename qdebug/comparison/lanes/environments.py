"""Virtual environments for lanes at other versions, kept in the user's cache folder."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from qdebug.comparison.lanes.names import Requirements
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.files import write_atomically

CACHE_VARIABLE = "QDEBUG_CACHE"
_FORMAT = 1
_RECORD = "qdebug-environment.json"
_INSTALL_SECONDS = 1800


class InstallError(InputError):
    """A version of an SDK could not be installed."""


def cache_folder() -> Path:
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).absolute()
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches" / "qdebug"
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME")
    return Path(base or Path.home() / ".cache") / "qdebug"


def environment(needs: Requirements, announce: Callable[[str], None]) -> Path:
    """The interpreter of an environment with these packages, built first if there is none.

    It is built aside and renamed, so no process ever finds half of one, and several may build at once.
    """
    record = json.dumps({"format": _FORMAT, "python": list(sys.version_info[:2]), **asdict(needs)}, indent=2)
    label = needs.packages[0].replace("==", "-").replace("<", "-below-")
    folder = cache_folder() / "environments" / f"{label}-{hashlib.sha256(record.encode()).hexdigest()[:10]}"
    if not _is_whole(folder, record):
        announce(f"installing {', '.join(needs.packages[:1] + needs.bare)} in {folder}; this is done once")
        try:
            _build(folder, needs, record)
        except OSError as error:
            message = f"cannot make an environment in `{folder.parent}`: {error.strerror or error}"
            raise InstallError("install-failed", message, help=f"set {CACHE_VARIABLE} to another folder") from None
    return _python(folder)


def _python(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _is_whole(folder: Path, record: str) -> bool:
    with suppress(OSError, ValueError):
        return (folder / _RECORD).read_text(encoding="utf-8") == record and _python(folder).exists()
    return False


def _build(folder: Path, needs: Requirements, record: str) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".building-", dir=folder.parent))
    try:
        _run([sys.executable, "-I", "-m", "venv", str(draft)], needs)
        install = [str(_python(draft)), "-I", "-m", "pip", "install", "--no-input", "--prefer-binary"]
        _run([*install, *needs.packages], needs)
        if needs.bare:
            _run([*install, "--no-deps", *needs.bare], needs)
        write_atomically(draft / _RECORD, record)
        if folder.exists() and not _is_whole(folder, record):
            shutil.rmtree(folder, ignore_errors=True)
        try:
            draft.rename(folder)
        except OSError:
            if not _is_whole(folder, record):
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _run(command: list[str], needs: Requirements) -> None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_INSTALL_SECONDS
        )
    except subprocess.TimeoutExpired:
        reason = f"it took more than {_INSTALL_SECONDS // 60} minutes"
    else:
        if done.returncode == 0:
            return
        lines = (done.stderr.strip() or done.stdout.strip() or "no reason was given").splitlines()
        reason = ([line for line in lines if line.lower().startswith("error")] or lines)[-1][:300]
    python = ".".join(map(str, sys.version_info[:2]))
    raise InstallError("install-failed", f"cannot install {needs.packages[0]} on Python {python}: {reason}")
