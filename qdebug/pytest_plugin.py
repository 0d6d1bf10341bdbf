"""The pytest plugin: it shows the diagnosis of a failed check, and judges the assertions that a test never checked.

pytest loads this in every project, so it touches no SDK and imports little until a test file mentions qdebug.
"""

from __future__ import annotations

import inspect
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from qdebug.checks.results import CheckResult

_FILES = pytest.StashKey[set[Path]]()
_RESULTS = pytest.StashKey[list["CheckResult"]]()
_MARK = "qdebug_unchecked"
_MOST_SHOWN = 3


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_FILES] = set()
    config.addinivalue_line("markers", f"{_MARK}: do not judge the assertions that this test makes and never checks")


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> None:
    """This comes before the file is imported, so the circuits at its top level know their lines too."""
    if b"qdebug" in module_path.read_bytes():
        from qdebug.sdks.following.follower import note_lines

        note_lines()
        parent.config.stash[_FILES].add(module_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if not isinstance(item, pytest.Function) or item.path not in item.config.stash[_FILES]:
        return (yield)
    from qdebug.sdks.following.ledger import Ledger

    with Ledger() as ledger:
        try:
            yield
        finally:
            item.stash[_RESULTS] = [result for result in (*ledger.checks, *ledger.results) if not result.ok]
    if ledger.assertions and not item.get_closest_marker(_MARK):
        from qdebug.api.leftovers import check_leftovers

        result = check_leftovers(ledger, inspect.unwrap(item.function).__code__)
        if not result.ok:
            item.stash[_RESULTS] = []
            verb = "fails" if result.failures else "is undecided"
            pytest.fail(f"an assertion that this test made {verb}\n\n{result}", pytrace=False)
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.when == "call":
        results, item.stash[_RESULTS] = item.stash.get(_RESULTS, []), []
        if report.failed and (add_section := getattr(report.longrepr, "addsection", None)):
            for result in results[-_MOST_SHOWN:]:
                add_section("qdebug", str(result))
    return report
