import textwrap

import pytest

from qdebug.sdks.scripts.script import Script


@pytest.fixture(scope="package")
def warm(tmp_path_factory):
    """One worker for many scripts, so that each SDK is imported once."""
    path = tmp_path_factory.mktemp("scripts") / "script.py"
    path.write_text("")
    with Script(path, is_rerun=True) as script:
        yield script


@pytest.fixture
def run_text(warm):
    """Runs a text as `script.py`. Its `head` is put on one line before it."""

    def run(head, text, wanted="judged", **more):
        whole = f"{head}\n{textwrap.dedent(text).strip()}\n"
        edits = {warm.source: whole, **more.pop("edits", {})}
        return warm.run(wanted, edits, captures_output=True, **more)

    return run
