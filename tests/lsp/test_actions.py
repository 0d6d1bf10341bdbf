import pytest
from lsprotocol import types as lsp

import qdebug
from qdebug.checks.lint.linting import lint
from tests.support.editor import WIDE
from tests.support.programs import SAMPLES

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def choose(file, title):
    actions = await file.actions()
    action = next((each for each in actions if each.title.startswith(title)), None)
    assert action, [each.title for each in actions]
    file.editor.apply(action.edit)
    return action


@pytest.mark.parametrize(
    ("wrong", "title", "right"),
    [
        ("‸H 𝜓;", "Change `H` to `h`", "h 𝜓;"),
        ("rx(‸−1) 𝜓;", "Change `−` to `-`", "rx(-1) 𝜓;"),
        ("‸h 𝜓\nx 𝜓;", "Insert `;`", "h 𝜓;\nx 𝜓;"),
        ("‸h \u200b𝜓;", "Remove the invisible", "h 𝜓;"),
    ],
)
async def test_did_you_mean(editor, wrong, title, right):
    file = editor.open(f"qubit 𝜓; {WIDE} {wrong}")
    action = await choose(file, title)
    assert (file.text, action.is_preferred, action.kind) == (f"qubit 𝜓; {WIDE} {right}", True, "quickfix")
    assert await file.diagnostics() == []


async def test_a_repair_clears_the_failure(editor):
    text = (SAMPLES / "broken" / "ghz.qasm").read_text()
    file = editor.open(text.replace("cx", f"{WIDE} cx").replace("assert-ent", "‸assert-ent"))
    failure = await file.diagnostic("assert-ent")
    action = await choose(file, "Fix: ")
    assert failure.range in [each.range for each in action.diagnostics]
    first_edit = action.edit.document_changes[0].edits[0]
    assert action.title.endswith(f"(line {first_edit.range.start.line + 1})")
    assert await file.verdicts() == ["✓ passes", "✓ passes"]
    assert qdebug.check(file.text).ok


async def test_a_repair_in_an_unsaved_include_is_offered_at_the_cause(editor):
    library = editor.open(f"gate pair a, b {{ h a; {WIDE} ‸cx b, a; }}", "pair.inc")
    main = editor.open('include "pair.inc"; qubit[2] q; pair q[0], q[1]; assert-eq q { |00> + |11> }')
    await main.diagnostic("assert-eq")
    await choose(library, "Fix: ")
    assert await main.verdicts() == ["✓ passes"]


@pytest.mark.parametrize("title", ["Ignore unused-qubit on this line", "Ignore unused-qubit in this file"])
@pytest.mark.parametrize("comment", ["", " // spare"])
async def test_silencing_a_warning(editor, title, comment):
    file = editor.open(f"OPENQASM 3.0;\n{WIDE} ‸qubit 𝜓;{comment}\n")
    await file.diagnostic("unused-qubit")
    await choose(file, title)
    assert lint(qdebug.load(file.text)) == []


async def test_inserting_an_assertion(editor):
    file = editor.open(f"qubit[2] 𝜓;\nh 𝜓[0];\n  {WIDE} ‸cx 𝜓[0], 𝜓[1]; // pair\nx 𝜓;\n")
    await choose(file, "Insert assert-ent")
    assert file.text.endswith("// pair\n  //% assert-ent 𝜓[0], 𝜓[1];\nx 𝜓;\n")
    assert await file.verdicts() == ["✓ passes"]


async def test_asserting_the_present_state(editor):
    file = editor.open(f"qubit[2] 𝜓;\nh 𝜓[0];\n{WIDE} ‸cx 𝜓[0], 𝜓[1];\nx 𝜓[0];\n")
    await choose(file, "Assert the state")
    assert "|00> + " in file.text.splitlines()[3]
    assert await file.verdicts() == ["✓ passes"]


async def test_refining_an_assertion(editor):
    text = f"qubit[3] 𝜓;\nh 𝜓[0];\n{WIDE} x 𝜓[1];\nx 𝜓[2];\n‸assert-eq 𝜓[0], 𝜓[1] {{ |10> + |11> }}\n"
    moved, split = editor.open(text), editor.open(text)
    await choose(moved, "Refine: move")
    await choose(split, "Refine: split")
    assert moved.text.index("assert-eq") < moved.text.index("x 𝜓[2]")
    assert await split.verdicts() == ["✓ passes", "✓ passes"]


async def test_no_assertion_is_offered_where_it_would_leave_its_branch_or_unasked(editor):
    assert not [each for each in await editor.open("qubit q; if (true) ‸h q;").actions() if "Insert" in each.title]
    file = editor.open("qubit q; ‸h q;")
    assert not await file.actions(trigger_kind=lsp.CodeActionTriggerKind.Automatic)
    assert not await file.actions(only=["quickfix"])
    assert await file.actions(only=["refactor"])
