"""`qdebug fix`."""

import codecs

import pytest

from tests.support.commands import qdebug

BROKEN = "qreg q[2];  // café\nh q[0];\ncx q[1], q[0];  // link\nassert-eq q { |00> + |11> }\n"
MENDED = BROKEN.replace("q[1], q[0]", "q[0], q[1]")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "bell.qasm").write_text(BROKEN, encoding="utf-8")
    return tmp_path / "bell.qasm"


def test_repairs_are_shown_as_diffs_and_the_file_stays(path):
    ran = qdebug("fix", path)
    assert ran.code == 1
    assert " 3 - cx q[1], q[0];  // link\n   + cx q[0], q[1];  // link\n" in ran.out
    assert "--apply 1" in ran.out
    assert path.read_text(encoding="utf-8") == BROKEN


def test_an_applied_repair_tells_of_its_rivals(path):
    path.write_text("qreg q[2];\nx q[0];\nassert-sup q;")
    last_lines = qdebug("fix", path, "--apply", 1, "--top", 3).out.splitlines()[-2:]
    assert last_lines[0].endswith(": repair 1 is written; every assertion passes now")
    assert "would have passed too; not all leave the same state" in last_lines[1]


def test_json_has_the_line_the_description_and_the_whole_text(path):
    ran = qdebug("fix", path, "--format", "json", "--top", 1)
    (repair,) = ran.json["repairs"]
    assert (ran.code, ran.json["schema"], repair["line"], repair["source"]) == (1, 1, 3, MENDED)
    assert repair["description"].startswith("exchange control and target")


@pytest.mark.parametrize(
    ("mark", "encoding", "newline"),
    [(b"", "latin-1", "\n"), (codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n")],
)
def test_apply_keeps_the_encoding_the_line_ends_and_the_comments(path, mark, encoding, newline):
    path.write_bytes(mark + MENDED.replace("h q[0];\n", "").replace("\n", newline).encode(encoding))
    assert qdebug("fix", path, "--apply", 1).code == 0
    assert path.read_bytes() == mark + MENDED.replace("\n", newline).encode(encoding)


def test_a_passing_program_exits_with_0_and_is_left_alone(path):
    path.write_text(MENDED, encoding="utf-8")
    ran = qdebug("fix", path, "--apply", 1, "--format", "json")
    assert (ran.code, ran.json["repairs"], ran.json["applied"]) == (0, [], None)
    assert path.read_text(encoding="utf-8") == MENDED


def test_no_repair_still_exits_with_1(path):
    ran = qdebug("fix", path, "--time-limit", 1e-9, "--apply", 1)
    assert ran.code == 1
    assert "no repair found" in ran.out


def test_a_repair_that_does_not_exist_is_an_error(path):
    ran = qdebug("fix", path, "--apply", 99)
    assert ran.code == 2
    assert "there is no repair 99" in ran.err
    assert path.read_text(encoding="utf-8") == BROKEN


def test_a_fault_in_an_included_file_is_mended_there(tmp_path):
    (tmp_path / "lib").mkdir()
    library, main = tmp_path / "lib" / "pairs.inc", tmp_path / "main.qasm"
    library.write_text("gate pair a, b {\n  h a;\n  cx b, a;\n}\n")
    text = 'include "pairs.inc";\nqreg q[4];\npair q[0], q[1];\npair q[2], q[3];\n'
    main.write_text(text := text + "assert-ent q[0], q[1];\nassert-ent q[2], q[3];\n")
    repair = qdebug("fix", main, "-I", library.parent, "--format", "json").json["repairs"][0]
    assert "in the included file" in repair["description"]
    assert (repair["line"], repair["source"], repair["included"][0]["path"]) == (3, text, str(library))
    assert qdebug("fix", main, "-I", library.parent, "--apply", 1).code == 0
    assert (main.read_text(), library.read_text()) == (text, "gate pair a, b {\n  h a;\n  cx a, b;\n}\n")


def test_a_reference_stands_in_for_assertions(path):
    good = path.with_name("good.qasm")
    good.write_text(MENDED.partition("assert")[0], encoding="utf-8")
    path.write_text(BROKEN.partition("assert")[0], encoding="utf-8")
    assert "--reference" in qdebug("fix", path).out
    assert qdebug("fix", path, "--reference", good, "--apply", 1).code == 0
    assert path.read_bytes() == good.read_bytes()


def test_a_program_in_another_language_is_not_edited(tmp_path):
    program = tmp_path / "circuit.quil"
    program.write_text("H 0\n")
    ran = qdebug("fix", program)
    assert ran.code == 2
    assert "qdebug translate" in ran.err


def test_a_program_with_an_error_is_bad_input(path):
    path.write_text("qreg q[1];\nassert-sup q;\nh q[1];\n")
    ran = qdebug("fix", path, "--format", "json")
    assert (ran.code, ran.json["errors"][0]["line"]) == (2, 3)
