"""Public test files, read from the folder that QDEBUG_CORPUS names."""

import os
from pathlib import Path

import pytest


def corpus_path(relative):
    """A path such as `corpus/qasmbench`; skips the calling test when there is no corpus."""
    root = os.environ.get("QDEBUG_CORPUS")
    if not root:
        pytest.skip("QDEBUG_CORPUS does not name the folder with corpus/ and cases/")
    return Path(root) / relative


def corpus_files(pattern):
    """Parameters for `pytest.mark.parametrize`: each matching file, or one skip when there is no corpus."""
    root = os.environ.get("QDEBUG_CORPUS")
    if not root:
        return [pytest.param(None, marks=pytest.mark.skip(reason="QDEBUG_CORPUS is not set"), id="no-corpus")]
    paths = sorted(Path(root).glob(pattern))
    assert paths, f"nothing in {root} matches {pattern}"
    return [pytest.param(path, id=f"{path.parent.name}/{path.name}") for path in paths]
