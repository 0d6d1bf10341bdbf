"""The manual's examples do what it says. A page's examples run in order, in one folder beside a copy of the samples."""

import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import qdebug as library
from tests.support.commands import qdebug
from tests.support.manual import PAGES, ROOT

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PROMPT = "(qdebug) "


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    # As at Python's prompt, an example can import the modules of the current folder.
    monkeypatch.syspath_prepend("")
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def output_of(command, shown, monkeypatch):
    program, *arguments = shlex.split(command)
    if program == "qdebug":
        typed = [line.removeprefix(PROMPT) + "\n" for line in shown if line.startswith(PROMPT)]
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(typed)))
        return qdebug(*arguments).out
    if program == "cd":
        os.chdir(*arguments)
        return ""
    if program == "pytest":
        only_ours = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "qdebug.pytest_plugin"}
        ran = subprocess.run(
            [sys.executable, "-m", "pytest", *arguments], env=only_ours, capture_output=True, text=True, check=False
        )
        return ran.stdout
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True).stdout


def pattern_of(line):
    """`…` alone stands for any lines, and within a line for any text."""
    if line.strip() == "…":
        return r"(?:.*\n)*"
    return ".*".join(map(re.escape, line.split("…"))) + " *\n"


def run_session(text, monkeypatch):
    for command, *shown in (part.splitlines() for part in re.split(r"(?m)^\$ ", text)[1:]):
        printed = output_of(command, shown, monkeypatch)
        assert re.fullmatch("".join(map(pattern_of, shown)) + r"\n*", printed), f"$ {command}\n{printed}"


def run_python(text, names):
    if not text.startswith(">>>"):
        exec(text, names)
        return
    example = doctest.DocTestParser().get_doctest(text, names, "example", None, None)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.stem)
def test_the_examples_of_a_page(page, folder, monkeypatch):
    names = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text()):
        # A session that names no sample, outside a folder of its own, needs files that only its reader has.
        if language == "console" and ("samples/" in text or Path.cwd() != folder):
            run_session(text, monkeypatch)
        elif language in ("python", "pycon"):
            run_python(text, names)
        elif language == "qasm":
            assert library.load(text).statements
