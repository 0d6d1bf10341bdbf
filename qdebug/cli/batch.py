"""Running a command over files and folders, where one bad file does not stop the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from qdebug.checks.results import CheckResult
from qdebug.language.source.diagnostics import QdebugError
from qdebug.sdks.loading.loader import display_name, expand


def for_each_file(arguments: Sequence[str], work: Callable[[str], CheckResult]) -> Iterator[CheckResult]:
    """Each file once, in order. An error that stops the work on a file becomes that file's result."""
    seen: set[str] = set()
    for argument in arguments:
        try:
            files = expand(argument)
        except QdebugError as error:
            yield _failed(argument, error)
            continue
        for file in (file for file in files if file not in seen):
            seen.add(file)
            try:
                yield work(file)
            except QdebugError as error:
                yield _failed(file, error)


def _failed(argument: str, error: QdebugError) -> CheckResult:
    result = CheckResult(display_name(argument))
    result.add_error(error)
    return result
