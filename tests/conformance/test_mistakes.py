"""Scripts with one ordinary mistake each, and their right twins."""

import pytest

import qdebug
from qdebug.checks.scripts import check_script
from qdebug.runtime.workers.worker import Worker
from qdebug.sdks.scripts.script import Script
from tests.support.corpus import corpus_files


@pytest.fixture(scope="module")
def worker():
    with Worker(environment={}) as shared:
        yield shared


@pytest.mark.parametrize("buggy", corpus_files("mistakes/*/buggy.py"))
def test_the_mistake_fails_and_its_twin_passes(buggy, worker):
    def exit_code(path):
        script = Script(path, is_rerun=True)
        script.worker = worker
        return check_script(script.run(captures_output=True), qdebug.check).exit_code

    assert (exit_code(buggy), exit_code(buggy.with_name("fixed.py"))) == (1, 0)
