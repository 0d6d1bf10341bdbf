"""Fits the tests to how and where they are run."""

import signal
from importlib.util import find_spec

# A shell starts a background job with SIGINT ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# PyQuil cannot be installed on Python 3.13, so there the test files that use it are left out.
HAS_PYQUIL = find_spec("pyquil") is not None


def pytest_ignore_collect(collection_path):
    is_test_file = collection_path.name.startswith("test_") and collection_path.suffix == ".py"
    if not HAS_PYQUIL and is_test_file and "quil" in collection_path.read_text(encoding="utf-8").lower():
        return True
    return None


def pytest_terminal_summary(terminalreporter):
    if not HAS_PYQUIL:
        terminalreporter.write_line("PyQuil is not installed, so the test files that mention it did not run.")
