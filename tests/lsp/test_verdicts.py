import pytest
from lsprotocol import types as lsp

from qdebug.comparison.lanes.names import ROUTES
from tests.support.editor import ENDLESS, WIDE, eventually
from tests.support.programs import SAMPLES

pytestmark = pytest.mark.asyncio(loop_scope="session")

IDLE_CONTROL = f"""gate pair a, b {{ {WIDE} cx a, b; {WIDE} assert-ent a, b; }}
qubit[2] 𝜓;
{WIDE} pair 𝜓[0], 𝜓[1];
"""


async def test_a_failure_has_its_causes_and_calls_as_related_information(editor):
    file = editor.open(IDLE_CONTROL)
    failure = await file.diagnostic("assert-ent")
    assert (file.at(failure.range), failure.severity) == ("assert-ent a, b;", lsp.DiagnosticSeverity.Error)
    related = {file.at(each.location.range): each.message for each in failure.related_information}
    assert related == {
        "cx a, b;": "never acts: its control 𝜓[0] is always |0>",
        "pair 𝜓[0], 𝜓[1];": "in `pair`, called here",
    }
    (hint,) = await file.hints()
    assert (hint.label, hint.position) == ("✗ fails", failure.range.end)
    await eventually(lambda: editor.hint_refreshes)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("qubit q; h q; //% assert-sup q", ["✓ passes"]),
        ("qubit q; h q; assert-eq 0.5, q { |0> }", ["✓ passes, similarity 0.707"]),
        ("qubit q; for int i in [0:3] { h q; assert-sup q; }", ["✗ fails 2 of 4 times"]),
        ("qubit q; h q; measure q; assert-eq q { |0> }", ["✗ fails with probability 0.5"]),
        ("qubit q; if (false) { assert-sup q; }", ["– not checked"]),
        ("gate g a { h a; assert-sup a; } qubit q; inv @ g q;", ["? undecided"]),
        ("input float t; qubit q; rx(t) q; assert-sup q;", ["? undecided"]),
        ("opaque o a; qubit q; h q; assert-sup q; o q; assert-sup q;", ["✓ passes", "? undecided"]),
        ("qubit[2] q; h q; for int i in [0:2] { assert-sup q[i]; }", ["? undecided"]),
        ("def f(qubit a) { assert-sup a; } def test_a() { qubit q; h q; f(q); }", ["✓ passes"]),
        (
            "def f(qubit a) { assert-sup a; } def test_a() { qubit q; f(q); } qubit r; h r; f(r);",
            ["✗ fails 1 of 2 times"],
        ),
    ],
)
async def test_verdicts_as_hints(editor, text, labels):
    assert await editor.open(text).verdicts() == labels


async def test_a_failure_on_some_paths_names_the_outcomes(editor):
    file = editor.open((SAMPLES / "broken" / "teleportation.qasm").read_text())
    failure = await file.diagnostic("assert-eq")
    assert "it fails with probability 0.5" in failure.message
    assert any("measure" in file.at(each.location.range) for each in failure.related_information)


async def test_an_error_while_running_is_shown(editor):
    file = editor.open(f"qubit[2] q; int k = 2; {WIDE} h q[k];")
    assert file.at((await file.diagnostic("index-out-of-range")).range) == "q[k]"


async def test_noise_shows_both_values_and_the_costliest_line(editor):
    file = editor.open("qubit q;\nx q;\nassert-eq 0.99, q { |1> }")
    editor.configure(noise={"error_rate_1q": 0.38})
    assert "0.9 with noise and 1 without" in (await file.diagnostic("assert-eq")).message
    assert await file.verdicts() == ["✗ fails, similarity 0.9 (ideal 1)", "noise loses 0.1"]


async def test_inputs_come_from_the_settings(editor):
    file = editor.open("input float t; qubit q; rx(t) q; assert-sup q;")
    assert "qdebug.inputs" in (await file.diagnostic("undecided")).message
    editor.configure(inputs={"t": "pi/2"})
    await eventually(lambda: not editor.client.diagnostics[file.uri])
    assert await file.verdicts() == ["✓ passes"]


async def test_an_edit_takes_the_old_verdicts_away_at_once(editor):
    editor.configure(check={"delay": 0})
    file = editor.open("qubit q; h q; assert-sup q; assert-eq q { |0> }")
    await file.diagnostic("assert-eq")
    file.change(f"qubit q; {ENDLESS} assert-sup q;")
    assert await file.hints() == []
    assert await file.diagnostics() == []


async def test_an_edit_stops_the_check_and_completion_answers_meanwhile(editor):
    file = editor.open(f"qubit q; {ENDLESS} assert-sup q; ‸")
    await file.diagnostics()
    assert "assert-ent" in await file.completions()
    assert await file.hints() == []
    file.change("qubit q; h q; assert-sup q;")
    assert await file.verdicts() == ["✓ passes"]


async def test_time_runs_out_and_only_what_was_finished_passes(editor):
    editor.configure(check={"timeLimit": 0.4})
    loop = "for int i in [1:3000] { for int j in [1:1000] { x r; } assert-sup q; }"
    file = editor.open(f"qubit q; qubit r; h q; assert-sup q; {loop} assert-sup q;")
    assert await file.verdicts() == ["✓ passes", "? undecided", "? undecided"]
    assert "qdebug.check.timeLimit" in (await file.diagnostic("undecided")).message


async def test_a_state_beyond_the_memory_budget_is_undecided(editor):
    editor.configure(engine="dense", check={"maxMemory": 1})
    chain = "for int i in [0:22] { ry(0.3) q[i]; cx q[i], q[i + 1]; }"
    file = editor.open(f"qubit[24] q; h q; {chain} assert-ent ‸q[22], q[23];")
    assert await file.verdicts() == ["? undecided"]
    assert "qdebug.check.maxMemory" in (await file.diagnostic("undecided")).message
    assert "qdebug.check.maxMemory" in (await file.hover()).contents.value


async def test_hints_and_checks_can_be_turned_off(editor):
    editor.configure(inlayHints=False)
    file = editor.open("qubit q; assert-sup ‸q;")
    await file.diagnostic("assert-sup")
    assert await file.hints() == []
    editor.configure(check={"enabled": False})
    await eventually(lambda: not editor.client.diagnostics[file.uri])
    assert "qdebug.check.enabled" in (await file.hover()).contents.value


async def lenses_of(file):
    found = await file.client.text_document_code_lens_async(lsp.CodeLensParams(file.id))
    return [(file.at(each.range), each.command.command, *each.command.arguments) for each in found]


async def test_lenses(editor):
    file = editor.open(f"{WIDE} qubit q; assert-sup q;\n{WIDE} def test_ü() {{ }} def helper() {{ }}")
    program, test = {"uri": file.uri}, {"uri": file.uri, "test": "test_ü"}
    assert await lenses_of(file) == [
        ("qubit", "qdebug.run", program),
        ("qubit", "qdebug.check", program),
        ("qubit", "qdebug.debug", program),
        ("test_ü", "qdebug.runTest", test),
        ("test_ü", "qdebug.debugTest", test),
    ]
    assert await lenses_of(editor.open("gate g a { h a; }")) == []


async def test_the_tests_of_open_closed_and_missing_files(editor):
    async def tests(uri):
        return (await editor.client.protocol.send_request_async("qdebug/tests", {"uri": uri})).tests

    file = editor.open(f"{WIDE} def test_ü() {{ }}\nh missing")
    (test,) = await tests(file.uri)
    assert (test.name, file.at(test.range), file.at(test.selectionRange)) == ("test_ü", "def test_ü() { }", "test_ü")
    assert len(await tests((SAMPLES / "tests" / "bell.qasm").as_uri())) == 2
    assert await tests((editor.folder / "missing.qasm").as_uri()) == []


async def test_the_lanes_are_those_that_compare_takes(editor):
    lanes = (await editor.client.protocol.send_request_async("qdebug/lanes", {})).lanes
    assert [lane.name for lane in lanes] == list(ROUTES) and all(lane.summary for lane in lanes)
