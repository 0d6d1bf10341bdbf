import codecs
import os

import pytest

from qdebug.language.source.diagnostics import InputError, LimitError
from qdebug.language.source.files import decode, encode, read_source, write_atomically
from qdebug.language.source.limits import Limits
from qdebug.language.source.text import Source

TEXT = "rx(π) q; // café\r\nh q;\r\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-16-be"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
    ],
)
def test_text_is_read_and_saved_back_as_it_was(data):
    source = decode(data, "a.qasm")
    assert source.text == TEXT
    assert encode(source, source.text) == data


def test_a_latin_1_comment_does_not_garble_utf_8_elsewhere(tmp_path):
    path = tmp_path / "a.qasm"
    path.write_bytes("rx(π) q;\n".encode() + "// café\n".encode("latin-1"))
    source = read_source(path)
    assert source.text == "rx(π) q;\n// café\n"
    assert encode(source, "h q;\n" + source.text) == b"h q;\n" + path.read_bytes()


def test_an_edited_line_keeps_the_bytes_of_its_comment():
    saved = b"h\xa0q; // caf\xe9 \x93\nx q; // caf\xc3\xa9\n"
    source = decode(saved, "a.qasm")
    assert encode(source, source.text.replace("q;", "r;")) == saved.replace(b"q;", b"r;")


@pytest.mark.parametrize(
    ("data", "words"), [(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"), (TEXT.encode("utf-16")[:-1], "cut off")]
)
def test_what_is_not_text_is_named(data, words):
    with pytest.raises(InputError, match=words):
        decode(data, "a.qasm")


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "grover.qasm").write_text("")
    with pytest.raises(InputError, match=r"did you mean `grover\.qasm`"):
        read_source(tmp_path / "grovr.qasm")


def test_a_huge_file_names_the_flag(tmp_path):
    (tmp_path / "a.qasm").write_text("h q;" * 100)
    with pytest.raises(LimitError, match="--max-source-size"):
        read_source(tmp_path / "a.qasm", Limits(max_source_size=100))


def test_every_kind_of_line_end_counts_once():
    source = Source("a", "a\r\nb\rc\nd\x0ce")
    assert [source.position(source.text.index(c)) for c in "bcde"] == [(2, 1), (3, 1), (4, 1), (4, 3)]


def test_writing_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_atomically(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def disk_is_full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(InputError, match="no space left"):
        write_atomically(tmp_path / "a", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]
