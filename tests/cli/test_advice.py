"""A newcomer who takes a wrong turn is told the right one, in the terms of the interface that they use."""

import dataclasses

import pytest

import qdebug as library
from qdebug.cli.commands.check import command as check_command
from qdebug.language.source.limits import parse_limit
from tests.support.commands import qdebug
from tests.support.manual import ROOT

PROJECT = ROOT / "samples/search"
ANGLE = "input float theta; qubit q; rx(theta) q; assert-sup q;"
LONG = "qubit q; for int i in [0:99] { h q; } assert-eq q { 1, 0 }"


def _at_the_end(program, **limits):
    session = library.Session(program, engine="dense", limits=library.Limits(**limits))
    session.resume()
    return session


@pytest.mark.parametrize(
    ("program", "arguments", "advice"),
    [
        (ANGLE, {}, 'give one with `inputs={"theta": …}`'),
        (LONG, {"limits": library.Limits(max_operations=20)}, "`limits=qdebug.Limits(max_operations=…)`"),
    ],
)
def test_a_report_in_python_names_arguments_and_not_flags(program, arguments, advice):
    assert advice in str(library.check(program, **arguments))


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: library.debug(ANGLE), '`inputs={"theta": …}`'),
        (lambda: library.verify("input float theta; qubit q; rx(theta) q;", [[1, 0], [0, 1]]), "`inputs={"),
        (lambda: library.check("qubit[3] q;", limits=library.Limits(max_qubits=2)), "Limits(max_qubits=…)`"),
        (lambda: library.Session("qubit[3] q;", limits=library.Limits(max_qubits=2)), "Limits(max_qubits=…)`"),
        (lambda: _at_the_end("qubit[20] q; h q; t q;", max_memory=1 << 12).amplitudes(0, 4), "Limits(max_memory=…)`"),
        (lambda: library.compare(LONG, LONG, same_layout=True, any_layout=True), "`same_layout=True` and `any_layout"),
    ],
)
def test_an_error_in_python_names_arguments_and_not_flags(call, advice):
    with pytest.raises(library.QdebugError) as raised:
        call()
    assert advice in str(raised.value) and "--" not in str(raised.value)


def test_a_session_s_stop_names_arguments_and_not_flags():
    assert '`inputs={"theta": …}`' in repr(library.Session(ANGLE).resume())


def test_a_comparison_in_python_names_arguments_and_not_flags():
    text = str(library.compare("qreg q[1]; z q;", "qreg q[1];"))
    assert "`unitary=True` makes that a finding" in text and "--unitary" not in text


def test_every_limit_has_a_flag_whose_help_gives_its_default():
    helps = {each.name: each.help for each in check_command.params if each.name.startswith("max_")}
    defaults = dataclasses.asdict(library.Limits())
    assert helps.keys() == defaults.keys()
    for name in helps.keys() - {"max_memory"}:
        assert parse_limit(name, helps[name].rpartition("[default: ")[2].rstrip("]")) == defaults[name]


def test_the_terminal_debugger_names_flags(tmp_path):
    (tmp_path / "angle.qasm").write_text(ANGLE)
    assert "with --input theta=VALUE" in qdebug("debug", tmp_path / "angle.qasm", "-ex", "continue", "-ex", "quit").out


def test_a_circuit_without_a_name_has_the_same_title_in_every_run():
    from qiskit import QuantumCircuit

    assert library.check(QuantumCircuit(1)).path == "<Qiskit circuit>"
    assert library.check(QuantumCircuit(1, name="circuit-2b")).path == "<Qiskit circuit-2b>"


def test_a_folder_of_python_says_to_name_the_script():
    assert "only if you name its file" in qdebug("check", PROJECT).out


def test_a_file_of_tests_is_sent_to_pytest(tmp_path):
    tests = tmp_path / "test_bell.py"
    tests.write_text("def test_bell():\n    pass\n")
    assert f"`pytest {tests}`" in qdebug("check", tests).out


def test_the_debugger_says_which_python_variables_it_keeps():
    session = library.Session(ROOT / "samples/sdk/qiskit_ghz.py")
    with pytest.raises(library.InputError, match="only a function's arguments and loop variables are kept"):
        session.evaluate("circuit")


def test_a_lead_in_another_file_names_that_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pair.inc").write_text("gate pair a, b {\n  h a;\n  cx b, a;\n}\n")
    (tmp_path / "main.qasm").write_text('include "pair.inc";\nqubit[2] q;\npair q[0], q[1];\nassert-ent q;\n')
    assert "after this edit at pair.inc:3: exchange" in qdebug("check", "main.qasm").out
