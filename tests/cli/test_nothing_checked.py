from xml.etree import ElementTree

import pytest

from qdebug import check
from tests.support.commands import qdebug

BARE = "qreg q[1]; h q;"


@pytest.mark.parametrize("text", [BARE, "gate g a { assert-sup a; }" + BARE])
def test_a_check_that_judges_nothing_is_undecided(write, text):
    ran = qdebug("check", write("a.qasm", text))
    assert (ran.code, check(text).ok, check(text).exit_code) == (3, False, 3)
    assert all(advice in ran.out for advice in ("assert-sup q;", "qdebug lint", "qdebug run"))
    report = ElementTree.fromstring(qdebug("check", "a.qasm", "--format", "junit").out)
    assert (report.get("tests"), report.get("errors")) == ("1", "1")
    assert (qdebug("lint", "a.qasm").code, qdebug("run", "a.qasm").code) == (0, 0)


def test_one_assertion_in_a_folder_is_enough(write):
    write("a.qasm", BARE)
    for name in ("a.qasm", "b.qasm"):
        write(name, BARE)
        ran = qdebug("check", ".")
        assert (ran.code, ran.out.count("nothing-checked")) == (3, 1)
    write("c.qasm", BARE + "assert-sup q;")
    assert qdebug("check", ".").code == 0


def test_a_silenced_warning_is_silent_in_python():
    text = "gate g a {\nassert-sup a; // qdebug: ignore[unreached-assertion]\n}" + BARE + "assert-sup q;"
    assert check(text).warnings == []
    assert len(check(text.replace("qdebug:", "")).warnings) == 1
