"""The notebook stepper, in a real browser and through a real kernel and export."""

import re

import pytest

import qdebug
from tests.support.browser import chromium

BELL = "qreg q[2];\nh q[0];\ncx q[0], q[1];\nassert-ent q;\n"
CELLS = [
    "from qiskit import QuantumCircuit\nimport qdebug",
    """def chain(qc, n):
    for k in range(n - 1):
        qc.cx(k + 1, k)  # </script><img src=x onerror="document.title='run'"> it's $5 & $6

ghz = QuantumCircuit(3)
ghz.h(0)
qdebug.assert_sup(ghz, [0])
chain(ghz, 3)
qdebug.assert_ent(ghz, [0, 1, 2])
qdebug.debug(ghz)""",
    f"qdebug.debug({BELL!r})",
    "session = qdebug.Session(ghz)\nsession.resume()",
    "session",
    "session.circuit()",
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    page, errors = browser.new_page(viewport={"width": 1000, "height": 900}), []
    page.on("pageerror", lambda error: errors.append(error))

    def opened(stepper):
        path = tmp_path / "page.html"
        if isinstance(stepper, str):
            path.write_text(stepper, encoding="utf-8")
        else:
            page.on("request", lambda request: request.url.startswith("file:") or errors.append(request.url))
            stepper.save(path)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not errors


def kets(stepper):
    return [re.sub(r"\D", "", text) for text in stepper.locator(".ket").all_inner_texts()]


def test_the_slider_the_buttons_and_the_gates_move_through_the_states(show):
    page = show(qdebug.debug(BELL))
    assert (page.locator("mark").inner_text(), kets(page)) == ("h q[0];", ["00"])
    page.get_by_role("button", name="Step", exact=True).click()
    assert kets(page) == ["00", "01"]
    page.get_by_role("slider").press("End")
    assert kets(page) == ["00", "11"]
    assert page.locator("figure.mixed").count() == 2
    page.locator(".gate").nth(1).click()
    assert page.locator("mark").inner_text() == "cx q[0], q[1];"
    page.locator("button.pass").click()
    assert "passes on this run" in page.locator(".stepper > .banner").inner_text()


def test_an_exported_notebook_has_working_steppers_with_python_lines(show, tmp_path):
    pytest.importorskip("qiskit")
    pytest.importorskip("ipykernel")
    nbconvert = pytest.importorskip("nbconvert")
    import nbclient
    from nbformat import v4

    notebook = v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in CELLS])
    nbclient.execute(notebook, cwd=tmp_path, timeout=300, startup_timeout=300)
    # The template's own MathJax and the like are on the network.
    exporter = nbconvert.HTMLExporter(mathjax_url="", require_js_url="", mermaid_js_url="")
    page = show(re.sub(r"<script[^>]* src=[^>]*>", "<script>", exporter.from_notebook_node(notebook)[0]))

    ghz, bell, session = page.locator("qdebug-stepper-1").all()
    assert "is not entangled" in ghz.locator(".stepper > .banner").inner_text()
    assert ghz.locator(".verdicts button").all_inner_texts() == ["✓ In[2]:7", "✗ In[2]:9"]
    assert session.locator("mark").inner_text() == "qdebug.assert_ent(ghz, [0, 1, 2])"
    ghz.get_by_role("button", name="Back").click()
    code = ghz.locator(".code").inner_text()
    assert all(part in code for part in (CELLS[1].splitlines()[2].strip(), "In[2]:3", "k=1", "chain(ghz, 3)"))
    assert page.title() != "run"
    assert (kets(ghz), kets(bell)) == (["000", "001"], ["00"])
    stop, diagram = (notebook.cells[k].outputs[0].data["text/html"] for k in (3, 5))
    assert "error[assert-ent]" in stop
    assert "q[2]" in diagram


def test_a_long_and_wide_run_is_bounded_and_keeps_its_failure(show, monkeypatch):
    monkeypatch.setattr("qdebug.report.debugger.stepper._MOST_BYTES", 200_000)
    text = "qubit[40] q;\nfor int i in [0:400] { x q[i % 39]; }\nassert-sup q[39];\nfor int i in [0:400] { z q[0]; }"
    stepper = qdebug.debug(text)
    assert len(stepper._repr_html_()) < 300_000
    page = show(stepper)
    assert page.locator("mark").inner_text() == "assert-sup q[39];"
    assert page.locator("figure").count() == 24
    notes = " ".join(page.locator(".note").all_inner_texts())
    assert all(words in notes for words in ("24 of 40 qubits", "are steps here", "1 failed"))
    assert page.locator("button").all_inner_texts() == ["Back", "Step", "✗ <text>:3"]


def test_the_run_takes_the_outcomes_on_which_an_assertion_fails():
    text = "qubit q; bit c;\nry(0.01) q;\nc = measure q;\nassert-eq q { 1, 0 }"
    assert "1 failed" in repr(qdebug.debug(text))
    assert "on this run: 1 passed" in repr(qdebug.debug(text, seed=0))


def test_an_error_is_the_last_step_and_a_missing_input_is_raised():
    assert "<text>:2: error" in repr(qdebug.debug("qubit[2] q;\nfor int i in [0:2] { h q[i]; }"))
    with pytest.raises(qdebug.InputError, match="theta"):
        qdebug.debug("input float theta; qubit q; rx(theta) q;")
