"""Runs the script of a pair, and says what came of it."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from qdebug.campaigns.crash_messages import normalise
from qdebug.campaigns.morph.cases import MORPHINGS, WIDEST_STATE, Case
from qdebug.campaigns.morph.results import Reduction, TrialOutcome
from qdebug.campaigns.morph.script import script, tolerance
from qdebug.language.gates import equality
from qdebug.language.gates.equality import distance
from qdebug.language.gates.kernel import basis_state, evolved
from qdebug.language.gates.table import STANDARD_GATES
from qdebug.language.source.diagnostics import QdebugError
from qdebug.language.source.prose import rounded, shortened

# The time that a new process gets to import an SDK.
STARTING_SECONDS = 120
_FILE, _PACKAGE = "<morph>", Path(__file__).parents[2]
_MOST_CHARACTERS, _GIST_WORDS = 300, 7
# Names and addresses that an SDK makes up anew in each run.
_INVENTED = re.compile(
    r"0x[0-9a-f]{6,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=_)[0-9a-f]{9,}|(?<=circuit[-_])\d+"
)
# Steps that call no SDK.
_OWN_STEPS = {"compare", "on_qubits", "as_vector", "edges", "report", "on_all"}
# An SDK that cannot read what it wrote itself is at fault, whatever it says, so no refusal covers the steps `from_…`.
_NOT_IMPLEMENTED = (r"(?!from_).*", r"NotImplementedError")


def run_trial(case: Case) -> TrialOutcome:
    """Runs the pair's script in this process."""
    try:
        code = compile(script(case), _FILE, "exec")
    except QdebugError as error:
        return _undecided(f"the program cannot be written for this SDK: {error}")
    names: dict[str, Any] = {"__name__": "__main__"}
    outcome = TrialOutcome("agreed")
    with _silence():
        try:
            exec(code, names)
        except KeyboardInterrupt:
            raise
        # A panic in Rust is no `Exception`.
        except BaseException as error:
            outcome = _judged(error, names, case.sdk)
    if "result" in names and names["result"].exit_code() == 3:
        return _undecided(f"the circuits could not be compared: {names['result'].lanes[0].reason}")
    if "expected" in names:
        exact = evolved(basis_state(case.width), case.gates)
        if distance(names["expected"], exact) > tolerance(case):
            return _undecided("the SDK's state for the source is not qdebug's; `qdebug compare` can say why")
    return outcome


def _error_text(name: str, message: str) -> str:
    text = _INVENTED.sub("ID", " ".join(f"{name}: {message}".split())).removesuffix(":")
    return shortened(text, _MOST_CHARACTERS)


def _judged(error: BaseException, names: dict[str, Any], sdk: str) -> TrialOutcome:
    if isinstance(error, SystemExit) and "actual" in names:
        similarity = equality.similarity(names["actual"], names["expected"])
        return TrialOutcome("divergence", f"the follow-up ends in another state (similarity {rounded(similarity, 4)})")
    if isinstance(error, SystemExit) and "result" in names:
        return TrialOutcome("divergence", "the follow-up does something else than the source")
    if isinstance(error, QdebugError):
        return _undecided(f"qdebug cannot read the follow-up: {error.diagnostics[0].message}")
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)][1:]
    step = codes[1].co_name if len(codes) > 1 and codes[1].co_filename == _FILE else "<module>"
    text = _error_text(type(error).__name__, str(error))
    is_ours = any(code.co_filename == _FILE and code.co_name in _OWN_STEPS for code in codes)
    is_ours |= len(codes) > 1 and Path(codes[1].co_filename).is_relative_to(_PACKAGE)
    # Raised by the script's own line, these say that it does not suit this version of the SDK.
    is_misfit = codes[-1].co_filename == _FILE and isinstance(error, (NameError, AttributeError, LookupError))
    if is_ours or is_misfit or isinstance(error, (ImportError, MemoryError)):
        return _undecided(f"the script could not run: {text}")
    kind = f"{type(error).__name__}: {_gist(str(error))}"
    if _is_refusal(sdk, step, f"{type(error).__name__}: {error}"):
        return TrialOutcome("refused", text, kind)
    origin = step if codes[-1].co_filename == _FILE else f"{Path(codes[-1].co_filename).stem}.{codes[-1].co_name}"
    return TrialOutcome("crash", text, f"{origin}: {kind}")


def _gist(message: str) -> str:
    """The first words of a message, without the names and numbers of one program."""
    return " ".join("GATE" if word in STANDARD_GATES else word for word in normalise(message).split()[:_GIST_WORDS])


def _undecided(reason: str) -> TrialOutcome:
    return TrialOutcome("undecided", reason, normalise(reason))


@contextmanager
def _silence() -> Iterator[None]:
    """Drops what an SDK prints. It redirects the file descriptor, since native code bypasses `sys.stderr`."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        os.dup2(nowhere.fileno(), 2)
        try:
            with redirect_stdout(nowhere), redirect_stderr(nowhere):
                yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def _is_refusal(sdk: str, step: str, error: str) -> bool:
    """Whether the SDK said on purpose that it does not do this, which is no crash."""
    refusals = (_NOT_IMPLEMENTED, *MORPHINGS[sdk].refusals)
    return any(re.fullmatch(steps, step) and re.match(message, error, re.DOTALL) for steps, message in refusals)


def check_script(job: tuple[Reduction, float]) -> TrialOutcome:
    """Runs a finding's script alone, in a new interpreter. The outcome is `undecided` unless it shows the fault."""
    reduction, timeout = job
    try:
        ran = subprocess.run(
            # -P keeps the current folder out of the module path.
            [sys.executable, "-P", "-"],
            input=reduction.script.encode(),
            capture_output=True,
            timeout=timeout + STARTING_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        ran = None
    if ran and ran.returncode and _symptom(reduction) in ran.stderr.decode(errors="replace"):
        return reduction.outcome
    message = f"a {reduction.outcome.status} did not come again when its script ran alone: {reduction.outcome.message}"
    return TrialOutcome("undecided", message, reduction.cause)


def _symptom(reduction: Reduction) -> str:
    """The text that the script should print on stderr. A process that dies may print nothing."""
    outcome = reduction.outcome
    if outcome.status == "crash":
        return "" if outcome.is_fatal else outcome.message.partition(":")[0]
    if outcome.status == "divergence":
        return "the circuits differ" if reduction.qubits > WIDEST_STATE else "the states differ"
    return "Timeout ("
