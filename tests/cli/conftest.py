import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into the working folder, which is new and empty, and gives its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write
