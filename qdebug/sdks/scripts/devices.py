"""Keeping a script from submitting jobs.

Every class through which an SDK runs circuits is guarded, with all its subclasses, whenever those are defined. Only
one that is known to be a local simulator is called.
"""

from __future__ import annotations

import inspect
import os
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, wraps
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from qdebug.sdks.following.hooks import after_import, wrap_method
from qdebug.sdks.following.ledger import circuits_in, recording, unrecorded
from qdebug.sdks.following.places import calling_place
from qdebug.sdks.registry import SDKS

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
# Ends the script, given the name of what it was about to call.
Stop = Callable[[str], NoReturn]


@dataclass(frozen=True, slots=True)
class _Family:
    """A class and its subclasses. `methods` take circuits to run. On a device that is not local, the functions in
    `spared` answer in place of methods that need a service but run nothing, so that the script gets to its job.
    """

    module: str
    name: str
    methods: str
    spared: Mapping[str, Callable[..., object]] = field(default_factory=dict)


def _nothing(*_: object, **__: object) -> None:
    return None


def _uncompiled(program: object, *_: object, **__: object) -> object:
    return program


_SWEEPS = "run run_async run_sweep run_sweep_async run_sweep_iter run_batch run_batch_async"
_FAMILIES = (
    _Family("qiskit.providers.backend", "Backend", "run"),
    _Family("qiskit.primitives.base.base_sampler", "BaseSamplerV1", "run"),
    _Family("qiskit.primitives.base.base_sampler", "BaseSamplerV2", "run"),
    _Family("qiskit.primitives.base.base_estimator", "BaseEstimatorV1", "run"),
    _Family("qiskit.primitives.base.base_estimator", "BaseEstimatorV2", "run"),
    _Family("qiskit_ibm_runtime.base_primitive", "BasePrimitiveV2", "run _run"),
    _Family("qiskit_ibm_runtime.executor.executor", "Executor", "run"),
    _Family("qiskit_ibm_runtime.session", "Session", "run _run", {"_create_session": _nothing}),
    _Family("qiskit_ibm_runtime.qiskit_runtime_service", "QiskitRuntimeService", "run _run"),
    _Family("qiskit_serverless.core.function", "RunnableQiskitFunction", "run"),
    _Family("cirq.work.sampler", "Sampler", f"{_SWEEPS} sample sample_expectation_values"),
    _Family("cirq.sim.simulator", "SimulatesFinalState", "simulate simulate_sweep simulate_moment_steps"),
    _Family("cirq.sim.simulator", "SimulatesAmplitudes", "compute_amplitudes compute_amplitudes_sweep"),
    _Family(
        "cirq.sim.simulator",
        "SimulatesExpectationValues",
        "simulate_expectation_values simulate_expectation_values_sweep",
    ),
    _Family("cirq_google.engine.abstract_engine", "AbstractEngine", f"{_SWEEPS} create_program create_program_async"),
    _Family("cirq_google.engine.abstract_processor", "AbstractProcessor", _SWEEPS),
    _Family("cirq_google.engine.abstract_program", "AbstractProgram", _SWEEPS),
    _Family("cirq_ionq.service", "Service", "run run_batch create_job create_batch_job"),
    _Family("cirq_rigetti.service", "RigettiQCSService", "run"),
    _Family("pyquil.api._qam", "QAM", "run execute execute_with_memory_map_batch"),
    _Family(
        "pyquil.api._quantum_computer",
        "QuantumComputer",
        "run run_with_memory_map_batch run_experiment run_symmetrized_readout calibrate",
        {"compile": _uncompiled},
    ),
    _Family("pyquil.api._wavefunction_simulator", "WavefunctionSimulator", "wavefunction expectation run_and_measure"),
    _Family("braket.devices.device", "Device", "run run_batch"),
    _Family("braket.aws.aws_quantum_task", "AwsQuantumTask", "create"),
    _Family("braket.aws.aws_quantum_job", "AwsQuantumJob", "create"),
    _Family("braket.aws.aws_session", "AwsSession", "create_quantum_task create_job"),
    _Family("azure.quantum.target.target", "Target", "submit"),
    _Family("azure.quantum.workspace", "Workspace", "submit_job"),
    _Family("pytket.backends.backend", "Backend", "process_circuit process_circuits run_circuit run_circuits"),
    _Family("qbraid.runtime.device", "QuantumDevice", "run submit"),
)
# The classes in these modules and packages are local simulators. A subclass from elsewhere may be anything.
_LOCAL = (
    "qiskit.primitives.statevector_sampler",
    "qiskit.primitives.statevector_estimator",
    "qiskit.primitives.sampler",
    "qiskit.primitives.estimator",
    "qiskit.providers.basic_provider",
    "qiskit.providers.fake_provider",
    "qiskit_aer",
    "qiskit_ibm_runtime.fake_provider",
    "cirq",
    "cirq_google.engine.simulated_local_engine",
    "cirq_google.engine.simulated_local_processor",
    "cirq_google.engine.simulated_local_program",
    "qsimcirq",
    "stimcirq",
    "pyquil.api._qvm",
    "pyquil.api._wavefunction_simulator",
    "pyquil.pyqvm",
    "braket.devices.local_simulator",
    "braket.emulation.local_emulator",
)
# The classes in these pass circuits on to the device in that attribute, and are local if it is.
_FRONTS = {
    "qiskit.primitives": "_backend",
    "qiskit_ibm_runtime": "_backend",
    "cirq_google.engine.processor_sampler": "_processor",
    "cirq_google.engine.validating_sampler": "_sampler",
    "pyquil.api._quantum_computer": "qam",
}


def guard_devices(stop: Stop) -> None:
    """From now on, the ledger learns of each circuit that is run, and `stop` takes the place of any other device."""
    for family in _FAMILIES:
        after_import(family.module, _Guard(family, stop).install)
    # If PyQuil is imported already, each of these has the function itself.
    for name in ("pyquil.api._quantum_computer", "pyquil.api", "pyquil"):
        after_import(name, lambda module: wrap_method(module, "get_qc", partial(_get_qc, stop)))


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


class _Guard:
    def __init__(self, family: _Family, stop: Stop) -> None:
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


def _listed(argument: object) -> object:
    return list(argument) if isinstance(argument, Iterator) else argument


def _note_runs(device: object, method: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    """A call that is wrong is the device's to refuse. A thread of its own has nothing of the script's to note."""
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


def _get_qc(stop: Stop, original: Callable[..., Any], name: str, **keywords: Any) -> Any:
    """Even naming a real device asks its service, so the script gets a stand-in that can only take a program."""
    if keywords.get("as_qvm") or name.endswith(("-qvm", "-pyqvm")):
        return original(name, **keywords)
    from pyquil.api import QuantumComputer as Real

    class QuantumComputer(Real):  # type: ignore[misc]
        def __init__(self) -> None:
            self.name = name

        def __getattr__(self, attribute: str) -> Any:
            if attribute.startswith("_"):
                raise AttributeError(attribute)
            stop(f"get_qc({name!r}).{attribute}")

    return QuantumComputer()
