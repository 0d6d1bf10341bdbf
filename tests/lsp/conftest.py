import pytest_asyncio

from tests.support.editor import started_editor


@pytest_asyncio.fixture(scope="session", loop_scope="session", params=["utf-16", "utf-8"])
async def shared_editor(request, tmp_path_factory):
    async with started_editor(tmp_path_factory.mktemp("wörk space"), request.param) as editor:
        yield editor


@pytest_asyncio.fixture(loop_scope="session")
async def editor(shared_editor, tmp_path_factory):
    """One server for each way to count columns serves all tests; each test gets a folder of its own."""
    root = shared_editor.folder
    shared_editor.folder = root / tmp_path_factory.mktemp("case").name
    shared_editor.folder.mkdir()
    yield shared_editor
    shared_editor.reset()
    shared_editor.folder = root
