import re

import numpy as np
import pytest
from lsprotocol import types as lsp

from tests.support.editor import ENDLESS, WIDE

pytestmark = pytest.mark.asyncio(loop_scope="session")

START = f"""const float θ = pi / 2;
qubit[2] 𝜓; bit[2] out;
// Makes a *Bell* pair.
gate bell a, b {{ h a; cx a, b; }}
def parity(qubit[2] pair, int n) -> bit {{ return measure pair[n]; }}
{WIDE} """


@pytest.mark.parametrize(
    ("typed", "offered", "absent"),
    [
        ("‸", "h ccx bell assert-ent if out parity ctrl", "𝜓 sin θ"),
        ("if (out == 1) ‸", "h bell", "𝜓"),
        ("ctrl @ ‸", "x bell inv", "if assert-eq"),
        ("cx 𝜓[0], ‸", "𝜓", "h out θ a pair"),
        ("rx(2 * ‸", "θ pi sin out", "𝜓 h"),
        ("rx(θ) ‸", "𝜓", "θ"),
        ("assert-op 𝜓 { h 𝜓; } == { 𝜓 = 1 + ‸𝜓; }", "𝜓 popcount", "h"),
        ("assert-op 𝜓 { ‸", "h bell", "𝜓"),
        ("measure 𝜓 -> ‸", "out", "𝜓 θ"),
        ("out = measure ‸", "𝜓", "out"),
        ("out[0] = parity(‸", "𝜓 θ", "h"),
        ("gate g(t) c { h ‸", "c", "𝜓 a t"),
        ("gate g(t) c {\n  x c;\n  h ‸\nqubit r;", "c", "𝜓 r"),
        ("gate g(t) c { rx(‸) c; }", "t θ", "c"),
        ("h ‸\nqubit later;", "𝜓", "later"),
        ("assert-sup 𝜓\n‸", "h", "𝜓"),
        ("assert-sup 𝜓\nh ‸", "𝜓", "h"),
        ("assert-ent 𝜓[0],\n‸", "𝜓", "h"),
        ("assert-that ‸", "prob expval out θ", "h 𝜓"),
        ("assert-that expval(‸", "Z 𝜓 θ", "h"),
        ("assert-counts ‸", "out 𝜓", "θ h"),
        ("qubit ‸", "", "𝜓 h"),
        ("// a comment ‸", "", "h 𝜓"),
        ("//% ‸", "shots assert-eq", "h"),
        ("//% assert-sup ‸", "𝜓", "h shots"),
        ("//% assert-sup 𝜓\n‸", "h", "𝜓"),
        ("//% backend ‸", "ideal noisy", "shots"),
        ("//% expect distribution ‸", "ref hellinger", "shots"),
        ("//% expect marginal ‸", "out", "𝜓"),
        ("// qdebug: ignore[‸", "unused-qubit", "h"),
        ('include "‸', "stdgates.inc", "h"),
    ],
)
async def test_completion_suits_its_place(editor, typed, offered, absent):
    labels = set(await editor.open(START + typed).completions())
    assert set(offered.split()) <= labels
    assert not set(absent.split()) & labels


@pytest.mark.parametrize(
    ("typed", "label", "result"),
    [
        ("assert-e‸", "assert-ent", "assert-ent ${1:qubits};"),
        ("assert-o‸", "assert-op", "assert-op ${1:qubits} { ${2:gates} \\} == { ${3:specification} \\}"),
        ("h 𝜓‸;", "𝜓", "h 𝜓;"),
        ("//%‸", "shots", "//% shots ${1:4096}"),
        ("//% expect de‸", "expect depth", "//% expect depth ${1:<= 10}"),
        ('include "mi‸";', "mine.inc", 'include "mine.inc";'),
    ],
)
async def test_a_completion_replaces_what_was_typed(editor, typed, label, result):
    (editor.folder / "mine.inc").write_text("")
    file = editor.open(START + typed)
    assert file.edited([(await file.completions())[label].text_edit]) == START + result


@pytest.mark.parametrize(
    ("typed", "label", "active"),
    [
        ("u3(0, ‸", "u3(theta, phi, lambda) qubit", "phi"),
        ("crz(sin(1)) 𝜓[0], ‸", "crz(theta) control, target", "target"),
        ("rx(mod(1, ‸", "mod(a, b)", "b"),
        ("ctrl(2) @ bell 𝜓[0], 𝜓[1], ‸", "bell ctrl1, ctrl2, a, b", "a"),
        ("if (out == 1) cx ‸", "cx control, target", "control"),
        ("out[0] = parity(𝜓, ‸", "parity(qubit[2] pair, int n) -> bit", "int n"),
        ("gate 𝑔(𝛼) 𝑎, 𝑏 { } 𝑔(1) 𝜓[0], ‸", "𝑔(𝛼) 𝑎, 𝑏", "𝑏"),
        ("//% assert-eq ‸", "assert-eq [similarity,] qubits { state }", "qubits"),
    ],
)
async def test_signature_help(editor, typed, label, active):
    file = editor.open(START + typed)
    found = await editor.client.text_document_signature_help_async(lsp.SignatureHelpParams(file.id, file.cursor))
    (signature,) = found.signatures
    start, end = signature.parameters[found.active_parameter].label
    file.text = signature.label
    assert (signature.label, file.at(lsp.Range(lsp.Position(0, start), lsp.Position(0, end)))) == (label, active)


async def hovered(editor, typed):
    return (await editor.open(START + typed).hover()).contents.value


def matrix_in(text):
    rows = [row.split() for row in re.findall("│(.*)│", text)]
    return np.array([[complex(re.sub(r"(?<!\d)j", "1j", cell.replace("i", "j"))) for cell in row] for row in rows])


@pytest.mark.parametrize(
    ("typed", "meaning", "matrix"),
    [
        ("‸y 𝜓;", "Pauli Y", [[0, -1j], [1j, 0]]),
        ("r‸z(θ) 𝜓;", "Rotation about Z", np.diag([1 - 1j, 1 + 1j]) / 2**0.5),
        ("‸cx 𝜓[0], 𝜓[1];", "|target control>", np.eye(4)[[0, 3, 2, 1]]),
        ("qubit[2] r; ‸mcx 𝜓[0], 𝜓[1], r[0];", "Where all controls are 1", [[0, 1], [1, 0]]),
        ("gate turn(t) a { p(2 * t) a; } ‸turn(θ / 2) 𝜓;", "gate turn(t) a", [[1, 0], [0, 1j]]),
        (
            "‸bell 𝜓[0], 𝜓[1];",
            r"Makes a \*Bell\* pair.",
            np.array([[1, 1, 0, 0], [0, 0, 1, -1], [0, 0, 1, 1], [1, -1, 0, 0]]) / 2**0.5,
        ),
    ],
)
async def test_hover_gives_a_gate_its_meaning_and_matrix(editor, typed, meaning, matrix):
    text = await hovered(editor, typed)
    assert meaning in text
    assert np.allclose(matrix_in(text), matrix, atol=1e-3)


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("h ‸𝜓[0];", ["qubit[2] 𝜓", "before  P(1) = 0, |0>", "after   P(1) = 0.5, |+>"]),
        ("bell 𝜓[0], ‸𝜓[1];", ["after   P(1) = 0.5, entangled"]),
        ("bell 𝜓[0], 𝜓[1]; //% assert-ent ‸𝜓", ["0.707|00> + 0.707|11>"]),
        ("h 𝜓[0]; out[0] = measure ‸𝜓[0];", ["with probability 0.5", "after   P(1) = 0, |0>", "after   P(1) = 1, |1>"]),
        ("for int i in [1:5] { x ‸𝜓[i % 2]; }", ["the first time", "after   P(1) = 1"]),
        ("def test_a() { qubit r; x r; h ‸r; }", [r"in test\_a", "after   P(1) = 0.5, |->"]),
        ("x ‸$3;", ["after   P(1) = 1"]),
        ("if (false) x ‸𝜓;", ["never runs"]),
        ("x ‸𝜓; H 𝜓;", ["qubit[2] 𝜓", "the program has errors"]),
        ("float t = 1; ‸rx(t) 𝜓;", ["-i sin(theta/2)"]),
        ("rx(‸θ) 𝜓;", ["const float θ = 1.57"]),
        ("rx(‸arcsin(1)) 𝜓;", ["inverse sine"]),
        ("‸negctrl @ x 𝜓[0], 𝜓[1];", ["if all are 0"]),
        ("def test_a() {\n//% ‸shots 5\n}", ["How many times"]),
    ],
)
async def test_hover(editor, typed, parts):
    text = await hovered(editor, typed)
    assert [part for part in parts if part not in text] == [], text


async def test_hover_on_an_assertion_has_its_verdict_and_range(editor):
    file = editor.open(START + "assert‸-sup 𝜓;")
    await file.verdicts()
    found = await file.hover()
    assert ("✗ fails" in found.contents.value, file.at(found.range)) == (True, "assert-sup")
    assert await editor.open(START + "// ‸h").hover() is None


async def test_a_hover_that_an_edit_overtakes_shows_nothing(editor):
    file = editor.open(f"qubit q; {ENDLESS} h ‸q;")
    waiting = editor.client.protocol.send_request_async(lsp.TEXT_DOCUMENT_HOVER, lsp.HoverParams(file.id, file.cursor))
    await file.completions()
    file.change("qubit q;")
    assert await waiting is None


async def test_formatting(editor):
    file = editor.open(f"qubit[2]𝜓 ;\n{WIDE}  gate g a{{\nh   a; // 😀\n}}\n\n\ncx 𝜓[0] ,𝜓[1];")
    options = lsp.FormattingOptions(4, True)
    edits = await editor.client.text_document_formatting_async(lsp.DocumentFormattingParams(file.id, options))
    assert file.edited(edits) == f"qubit[2] 𝜓;\n{WIDE} gate g a {{\n    h a; // 😀\n}}\n\ncx 𝜓[0], 𝜓[1];\n"
    line = lsp.DocumentRangeFormattingParams(file.id, lsp.Range(lsp.Position(2, 0), lsp.Position(3, 0)), options)
    edits = await editor.client.text_document_range_formatting_async(line)
    assert file.edited(edits) == file.text.replace("h   a", "    h a")
    file.change("gate g a{")
    assert await editor.client.text_document_formatting_async(lsp.DocumentFormattingParams(file.id, options)) is None
