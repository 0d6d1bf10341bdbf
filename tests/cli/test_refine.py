"""`qdebug refine`."""

import pytest

from tests.support.commands import qdebug

TEXT = "qreg q[2];\nh q[0];\nx q[1];\nassert-eq q { |10> + |11> }\n"
REFINED = "qreg q[2];\nh q[0];\nassert-eq q[0] { |0> + |1> }\nx q[1];\nassert-eq q[1] { |1> }\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.qasm").write_bytes(TEXT.replace("\n", "\r\n").encode())
    return tmp_path / "a.qasm"


def test_a_diff_is_printed_and_the_file_stays(path):
    ran = qdebug("refine", path)
    assert ran.code == 0
    assert "   + assert-eq q[0] { |0> + |1> }\n" in ran.out
    assert path.read_text() == TEXT


def test_apply_writes_and_a_second_run_finds_nothing(path):
    assert qdebug("refine", path, "--apply").code == 0
    assert path.read_bytes() == REFINED.replace("\n", "\r\n").encode()
    assert "nothing to refine" in qdebug("refine", path).out


@pytest.mark.parametrize(("flags", "kinds"), [(["--split"], ["split"]), (["--move"], []), (["--pin", 3], ["pin"])])
def test_flags_choose_the_refinement(path, flags, kinds):
    result = qdebug("refine", path, *flags, "--format", "json").json
    assert [each["kind"] for each in result["refinements"]] == kinds
    assert not result["applied"]


@pytest.mark.parametrize("flags", [["--pin", "top"], ["--pin", 99], ["--pin", 2, "--move"], ["--comments"]])
def test_bad_usage_exits_with_2(path, flags):
    assert qdebug("refine", path, *flags).code == 2
