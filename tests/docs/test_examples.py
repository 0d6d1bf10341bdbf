"""The manual's examples do what it says, and its links lead somewhere."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import qdebug as library
from tests.support.commands import qdebug

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, wanted=lambda _: True):
    found = ((page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)) for page in PAGES)
    return [
        pytest.param(text, id=f"{page.stem}-{k}") for page, all in found for k, text in enumerate(all) if wanted(text)
    ]


@pytest.fixture(autouse=True)
def beside_the_samples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)


def uses_samples(text):
    return re.match(r"\$ (qdebug (?!debug)|cp ).*samples/", text)


@pytest.mark.parametrize("text", blocks("console", uses_samples))
def test_a_session_prints_what_is_shown(text):
    for command, *shown in (part.splitlines() for part in re.split(r"(?m)^\$ ", text)[1:]):
        program, *arguments = shlex.split(command)
        if program == "cp":
            shutil.copy(*arguments)
            continue
        pattern = "".join(r"(?:.*\n)*" if line.strip() == "…" else re.escape(line) + "\n" for line in shown)
        printed = qdebug(*arguments).out
        assert re.fullmatch(pattern + r"\n*", printed), printed


@pytest.mark.parametrize("text", blocks("python"))
def test_python_runs(text):
    if not text.startswith(">>>"):
        exec(text, {"__name__": "__main__"})
        return
    example = doctest.DocTestParser().get_doctest(text, {}, "example", None, None)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0


@pytest.mark.parametrize("text", blocks("qasm"))
def test_openqasm_loads(text):
    assert library.load(text).statements


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    targets = re.findall(
        r"\]\((?!https?:)([^)#\s]+\.\w+|LICENSE)[)#]", re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []
