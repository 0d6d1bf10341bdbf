"""Keeping a script from submitting jobs.

Every class through which an SDK runs circuits is guarded, with all its subclasses, whenever those are defined. Only
one that is known to be a local simulator is called.
"""

from __future__ import annotations

import inspect
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from qdebug.sdks.following.hooks import after_import, wrap_method
from qdebug.sdks.following.ledger import circuits_in, recording, unrecorded
from qdebug.sdks.following.places import calling_place
from qdebug.sdks.registry import SDKS
from qdebug.sdks.sdk import DeviceClass, Devices, StopScript

NOT_SUBMITTED = "job-not-submitted"
# The file in which a process that the script started leaves the name of what it was about to call.
REFUSED = "refused.txt"
# Python runs this as it starts. The environment's own file of that name still runs, and qdebug may be missing.
_SITE_CUSTOMIZE = """\
import os, sys
folder = os.path.dirname(__file__)
sys.path[:] = [each for each in sys.path if each != folder]
try:
    from qdebug.sdks.scripts.devices import guard_subprocess
except (ImportError, SyntaxError):
    pass
else:
    guard_subprocess(folder, {pid})
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = this
"""


# The libraries whose circuits qdebug does not read, though a script may hand them one that it does.
_OTHER_VENDORS = Devices(
    classes=(
        DeviceClass("braket.devices.device", "Device", "run run_batch"),
        DeviceClass("braket.aws.aws_quantum_task", "AwsQuantumTask", "create"),
        DeviceClass("braket.aws.aws_quantum_job", "AwsQuantumJob", "create"),
        DeviceClass("braket.aws.aws_session", "AwsSession", "create_quantum_task create_job"),
        DeviceClass("azure.quantum.target.target", "Target", "submit"),
        DeviceClass("azure.quantum.workspace", "Workspace", "submit_job"),
        DeviceClass("pytket.backends.backend", "Backend", "process_circuit process_circuits run_circuit run_circuits"),
        DeviceClass("qbraid.runtime.device", "QuantumDevice", "run submit"),
    ),
    local=("braket.devices.local_simulator", "braket.emulation.local_emulator"),
)
_DEVICES = [*(sdk.devices for sdk in SDKS.values()), _OTHER_VENDORS]
_LOCAL = [home for each in _DEVICES for home in each.local]
_FRONTS = {home: attribute for each in _DEVICES for home, attribute in each.fronts.items()}


def guard_devices(stop: StopScript) -> None:
    """From now on, the ledger learns of each circuit that is run, and `stop` takes the place of any other device."""
    for devices in _DEVICES:
        for family in devices.classes:
            after_import(family.module, _DeviceGuard(family, stop).install)
        for (module, name), wrapper in devices.functions.items():
            after_import(module, partial(wrap_method, name=name, around=partial(wrapper, stop)))


def guard_subprocesses(folder: Path) -> None:
    """Guards each Python that this one starts, such as the workers of a process pool."""
    (folder / "sitecustomize.py").write_text(_SITE_CUSTOMIZE.format(pid=os.getpid()))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


def guard_subprocess(folder: str, script_pid: int) -> None:
    def stop(call: str) -> NoReturn:
        try:
            # Once the script has ended, its folder is gone, and its process id may be another's.
            Path(folder, REFUSED).write_text(call, encoding="utf-8")
            os.kill(script_pid, signal.SIGTERM)
        finally:
            os._exit(1)

    guard_devices(stop)


def not_submitted(call: str) -> str:
    return f"the script was stopped before `{call}`, which is not known to be a local simulator; no job was submitted"


def is_local(device: object) -> bool:
    kind = type(device)
    if any(_is_from(kind, home) for home in _LOCAL):
        return True
    attribute = next((name for home, name in _FRONTS.items() if _is_from(kind, home)), None)
    return attribute is not None and is_local(getattr(device, "__dict__", {}).get(attribute))


def _is_from(kind: type, home: str) -> bool:
    return f"{kind.__module__}.".startswith(f"{home}.")


class _DeviceGuard:
    """Puts a check in front of each method that runs circuits, in one class and its subclasses."""

    def __init__(self, family: DeviceClass, stop: StopScript) -> None:
        self._family, self._stop = family, stop
        self._names = {*family.methods.split(), *family.spared}
        self._guards: set[object] = set()

    def install(self, module: ModuleType) -> None:
        base: Any = getattr(module, self._family.name, None)
        if not isinstance(base, type):
            return
        own_hook = vars(base).get("__init_subclass__")

        def init_subclass(kind: type, /, **keywords: Any) -> None:
            hook = own_hook.__get__(None, kind) if own_hook else super(base, kind).__init_subclass__  # type: ignore[arg-type]
            hook(**keywords)
            self._cover(kind)

        base.__init_subclass__ = classmethod(init_subclass)  # type: ignore[assignment]
        kinds = [base]
        for kind in kinds:
            self._cover(kind)
            kinds += type.__subclasses__(kind)

    def _cover(self, kind: type) -> None:
        for name in self._names:
            method = inspect.getattr_static(kind, name, None)
            if method is not None and not (inspect.isfunction(method) and method in self._guards):
                setattr(kind, name, self._guarded(kind, name, method))
        if not any(_is_from(kind, home) for home in (*_LOCAL, self._family.module.partition(".")[0])):
            self._cover_instances(kind)

    def _cover_instances(self, kind: Any) -> None:
        """A method may also be set on the instance, or on the class after it was defined."""
        look_up = kind.__getattribute__

        def get_attribute(device: object, name: str) -> object:
            found = look_up(device, name)
            if name in self._names and callable(found) and not is_local(device):
                return lambda *arguments, **keywords: self._call(device, name, found, arguments, keywords)
            return found

        kind.__getattribute__ = get_attribute

    def _guarded(self, kind: type, name: str, method: Any) -> object:
        if isinstance(method, (staticmethod, classmethod)):
            return staticmethod(lambda *arguments, **keywords: self._call(kind, name, _nothing, arguments, keywords))

        @wraps(method)
        def guard(device: object, /, *arguments: Any, **keywords: Any) -> Any:
            bound = method.__get__(device, type(device)) if hasattr(method, "__get__") else method
            return self._call(device, name, bound, arguments, keywords)

        self._guards.add(guard)
        return guard

    def _call(self, device: object, name: str, method: Any, arguments: tuple[Any, ...], keywords: Any) -> Any:
        if name in self._family.spared:
            return (method if is_local(device) else self._family.spared[name])(*arguments, **keywords)
        # Looking into a generator of circuits would use it up.
        arguments = tuple(map(_listed, arguments))
        keywords = {key: _listed(value) for key, value in keywords.items()}
        _note_runs(device, method, arguments, keywords)
        if not is_local(device):
            self._stop(f"{(device if isinstance(device, type) else type(device)).__name__}.{name}")
        return _simulated(method, arguments, keywords)


def _simulated(method: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """What a simulator does with a circuit is neither recorded nor given the script's lines."""
    with unrecorded():
        return method(*arguments, **keywords)


def _nothing(*_: object, **__: object) -> None:
    return None


def _listed(argument: object) -> object:
    return list(argument) if isinstance(argument, Iterator) else argument


def _note_runs(device: object, method: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    """Tells the ledger of the circuits in a call, unless a library's own thread makes it.

    Arguments that make no sense are passed over, and left for the device to refuse.
    """
    ledger = recording()
    if ledger is None or calling_place() is None:
        return
    named = {str(index): argument for index, argument in enumerate(arguments)} | keywords
    with suppress(TypeError, ValueError):
        names = [name for name, each in inspect.signature(method).parameters.items() if each.kind < each.VAR_POSITIONAL]
        if len(names) >= len(arguments):
            in_order = {name: keywords[name] for name in names if name in keywords}
            named = dict(zip(names, arguments, strict=False)) | in_order | keywords
    noted = set()
    for sdk in (each for each in SDKS.values() if each.is_imported):
        with suppress(Exception):
            for circuit, bindings in sdk.follower().runs_in(device, named):
                if sdk.owns(circuit):
                    ledger.note_run(circuit, bindings)
                    noted.add(id(circuit))
    for circuit in circuits_in(named.values(), depth=3):
        if id(circuit) not in noted:
            ledger.note_run(circuit, [{}])
