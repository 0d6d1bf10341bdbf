"""A simulation-backed debugger for quantum programs. The public interface is what `__all__` lists."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from qdebug.version import __version__

if TYPE_CHECKING:
    from qdebug.api.checking import check, load
    from qdebug.api.comparing import compare, compare_passes
    from qdebug.api.stepping import debug
    from qdebug.api.verifying import verify
    from qdebug.checks.diagnosis.cause import Cause
    from qdebug.checks.results import CheckResult, Hit, Verification
    from qdebug.comparison.results import Comparison
    from qdebug.language.program.program import Program
    from qdebug.language.source.diagnostics import Diagnostic, InputError, LimitError, QdebugError
    from qdebug.language.source.limits import Limits
    from qdebug.sdks.assertions import (
        assert_counts,
        assert_ent,
        assert_eq,
        assert_expectation,
        assert_ineq,
        assert_probability,
        assert_sup,
        assert_that,
        strip,
    )
    from qdebug.sdks.loading.saved import hand_over
    from qdebug.session.breakpoints import CallBreakpoint, DataBreakpoint, LineBreakpoint
    from qdebug.session.results import Output, Stop
    from qdebug.session.session import Session

__all__ = [
    "CallBreakpoint",
    "Cause",
    "CheckResult",
    "Comparison",
    "DataBreakpoint",
    "Diagnostic",
    "Hit",
    "InputError",
    "LimitError",
    "Limits",
    "LineBreakpoint",
    "Output",
    "Program",
    "QdebugError",
    "Session",
    "Stop",
    "Verification",
    "__version__",
    "assert_counts",
    "assert_ent",
    "assert_eq",
    "assert_expectation",
    "assert_ineq",
    "assert_probability",
    "assert_sup",
    "assert_that",
    "check",
    "compare",
    "compare_passes",
    "debug",
    "hand_over",
    "load",
    "strip",
    "verify",
]

# Imported on use, so that each command pays only for what it needs.
_HOMES = {
    "qdebug.api.checking": ("check", "load"),
    "qdebug.checks.results": ("CheckResult", "Hit", "Verification"),
    "qdebug.api.stepping": ("debug",),
    "qdebug.api.verifying": ("verify",),
    "qdebug.api.comparing": ("compare", "compare_passes"),
    "qdebug.comparison.results": ("Comparison",),
    "qdebug.checks.diagnosis.cause": ("Cause",),
    "qdebug.sdks.assertions": (
        "assert_counts",
        "assert_ent",
        "assert_eq",
        "assert_expectation",
        "assert_ineq",
        "assert_probability",
        "assert_sup",
        "assert_that",
        "strip",
    ),
    "qdebug.sdks.loading.saved": ("hand_over",),
    "qdebug.language.program.program": ("Program",),
    "qdebug.session.breakpoints": ("CallBreakpoint", "DataBreakpoint", "LineBreakpoint"),
    "qdebug.session.results": ("Output", "Stop"),
    "qdebug.session.session": ("Session",),
    "qdebug.language.source.diagnostics": ("Diagnostic", "InputError", "LimitError", "QdebugError"),
    "qdebug.language.source.limits": ("Limits",),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module 'qdebug' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)


if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    from qdebug.api.ipython import prepare_shell

    prepare_shell(_shell)
