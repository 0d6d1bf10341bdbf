"""What differs from one machine to the next: packages without wheels, and Windows."""

import errno
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from qdebug.cli.dispatch import run
from qdebug.cli.main import expand_wildcards
from qdebug.language.source.limits import default_memory
from tests.support.commands import qdebug

GHZ = "qubit[40] q; h q[0]; for int k in [1:39] { cx q[0], q[k]; } assert-ent q[0], q[39];"


@pytest.mark.parametrize(
    ("system", "machine", "python", "engines"),
    [
        ("linux", "x86_64", "3.12.0", {"mqt.core", "stim"}),
        ("linux", "x86_64", "3.11.2", {"stim"}),
        ("linux", "aarch64", "3.13.1", {"mqt.core"}),
        ("linux", "ppc64le", "3.13.1", set()),
        ("darwin", "arm64", "3.14.0", {"mqt.core", "stim"}),
        ("darwin", "x86_64", "3.12.0", {"stim"}),
        ("win32", "AMD64", "3.12.0", {"mqt.core", "stim"}),
        ("win32", "ARM64", "3.12.0", {"mqt.core"}),
    ],
)
def test_an_engine_is_required_only_where_it_has_a_wheel(system, machine, python, engines):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    place = {"sys_platform": system, "platform_machine": machine, "platform_version": "", "python_full_version": python}
    place["python_version"] = python.rpartition(".")[0]
    required = [
        each for each in map(Requirement, project["dependencies"]) if not each.marker or each.marker.evaluate(place)
    ]
    assert {each.name for each in required} & {"mqt.core", "stim"} == engines


@pytest.fixture
def without_engines(monkeypatch, tmp_path):
    for name in ("stim", "mqt.core", "mqt.core.dd"):
        monkeypatch.setitem(sys.modules, name, None)
    (tmp_path / "ghz.qasm").write_text(GHZ)
    return tmp_path / "ghz.qasm"


@pytest.mark.parametrize("words", ["check", "run", "lint", "coverage", "fix", "refine", "translate --to qasm2"])
def test_the_other_engines_stand_in(without_engines, words):
    assert qdebug(*words.split(), without_engines).code == 0


def test_a_missing_engine_is_named_with_how_to_get_it(without_engines):
    layer = "h q; t q; for int k in [0:39] { cz q[k], q[(k + 1) % 40]; cz q[k], q[(k + 7) % 40]; }"
    without_engines.write_text(f"qubit[40] q; {layer * 4} assert-ent q[0], q[20];")
    for flags in (["--engine", "dd"], ["--max-memory", "100KB"]):
        ran = qdebug("check", without_engines, *flags)
        assert (ran.code, 'pip install "mqt.core' in ran.out + ran.err) == (3, True)


def test_decision_diagrams_leave_nothing_on_stderr():
    pytest.importorskip("mqt.core")
    command = [sys.executable, "-m", "qdebug", "check", "-", "--engine", "dd"]
    ran = subprocess.run(command, input=GHZ + "assert-eq q[0] { 1, 0 }", capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (1, "")


def test_wildcards_are_expanded_for_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b[1].qasm", "a.qasm", "q0"):
        Path(name).touch()
    words = ["*.qasm", "b[1].q?sm", "q[0]", "t=2*pi"]
    assert expand_wildcards(words) == ["a.qasm", "b[1].qasm", "b[1].qasm", "q[0]", "t=2*pi"]


def test_windows_has_half_of_its_own_memory(monkeypatch):
    psutil = pytest.importorskip("psutil")
    monkeypatch.setattr(sys, "platform", "win32")
    assert default_memory.__wrapped__() == psutil.virtual_memory().total // 2


def test_a_pipe_that_windows_closed_ends_as_elsewhere(tmp_path, monkeypatch):
    def refuse(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    (tmp_path / "a.qasm").write_text("qubit q;")
    assert qdebug("lint", tmp_path / "a.qasm").code == 0
    with (tmp_path / "pipe").open("w") as pipe, monkeypatch.context() as patch:
        patch.setattr(pipe, "write", refuse)
        patch.setattr(sys, "stdout", pipe)
        patch.setattr(sys, "platform", "win32")
        assert run(["lint", str(tmp_path / "a.qasm")]) == 141
