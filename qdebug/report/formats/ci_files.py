"""What the files for CI services share: JUnit's form, XML, and paths that a code host can match."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from qdebug.report.formats.text import plain

Problem = Literal["failure", "error", "skipped"]

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class JUnitCase:
    """One test case. `problem` is None for a case that passed."""

    name: str
    line: int
    problem: Problem | None = None
    message: str = ""
    details: str = ""
    seconds: float = 0.0


def render_junit(suites: Mapping[str, Sequence[JUnitCase]]) -> str:
    """`suites` has the cases of each file."""
    root = ElementTree.Element(
        "testsuites", _totals([case for cases in suites.values() for case in cases]), name="qdebug"
    )
    for path, cases in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", _totals(cases), name=xml_text(path))
        suite.set("skipped", str(sum(case.problem == "skipped" for case in cases)))
        for case in cases:
            place = {"classname": xml_text(path), "file": xml_text(path), "line": str(case.line)}
            element = ElementTree.SubElement(
                suite, "testcase", place, name=xml_text(case.name), time=f"{case.seconds:.3f}"
            )
            if case.problem:
                problem = ElementTree.SubElement(element, case.problem, message=xml_text(case.message))
                problem.text = xml_text(case.details)
    return xml_document(root)


def xml_document(root: ElementTree.Element) -> str:
    ElementTree.indent(root)
    # Character references keep the document valid whatever the encoding of the stream that it goes to.
    document: bytes = ElementTree.tostring(root, encoding="us-ascii")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + document.decode()


def _totals(cases: Sequence[JUnitCase]) -> dict[str, str]:
    counts = {f"{problem}s": str(sum(case.problem == problem for case in cases)) for problem in ("failure", "error")}
    return {"tests": str(len(cases)), **counts, "time": f"{sum(case.seconds for case in cases):.3f}"}


def xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", plain(text))


def portable_path(name: str) -> Path:
    """Relative to the working folder if the file is inside it, and else absolute. It never holds `..`.

    Code hosts and coverage services match paths as text, and refuse or miss one with `..` in it.
    """
    path = Path(os.path.realpath(name)) if ".." in Path(name).parts else Path(name)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
