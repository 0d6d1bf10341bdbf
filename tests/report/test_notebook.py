from xml.etree import ElementTree

import qdebug
from qdebug.language.source.text import Source
from qdebug.report.checks.notebook import render_check_html


def rendered(text, name="bell.qasm"):
    return ElementTree.fromstring(render_check_html(qdebug.check(Source(name, text))))


def test_each_assertion_has_a_row_and_each_failure_its_explanation():
    page = rendered("qubit[2] q;\nh q[0];\nassert-sup q;\nassert-eq q { |00> + |11> }\n")
    assert [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")][1:] == [
        ["✓ pass", "assert-sup q;", "bell.qasm:3", ""],
        ["✗ fail", "assert-eq q { |00> + |11> }", "bell.qasm:4", "0.5"],
    ]
    assert "".join(page.find("p").itertext()) == "bell.qasm: 1 failed, 1 passed"
    assert "error[assert-eq]" in "".join(page.find("pre").itertext())


def test_users_text_stays_text():
    page = rendered("qubit q;\nassert-sup q; // <script>\x1b[1m</script>\n", name="<img src=x>&")
    assert {element.tag for element in page.iter()} == {"div", "p", "span", "table", "tr", "th", "td", "code", "pre"}
    assert "<script>" in "".join(page.itertext()) and "<img src=x>&" in "".join(page.itertext())


def test_a_failure_is_not_crowded_out_by_passes():
    text = "".join(rendered("qubit q;\nh q;\nfor int k in [1:80] { assert-sup q; }\nassert-eq q { 1, 0 }").itertext())
    assert "✗ fail" in text and "and 31 more" in text
