import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from qdebug.cli.dispatch import run as run_command
from tests.support.commands import qdebug
from tests.support.programs import SAMPLES

BROKEN, MENDED = SAMPLES / "broken", SAMPLES / "mended"
ENDLESS = "OPENQASM 3; qubit q; while (true) { x q; } assert-sup q;"


def process(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "qdebug", *map(str, arguments)], capture_output=True, **options)


def test_a_failure_says_what_was_claimed_what_was_found_and_why(write):
    ran = qdebug(
        "check", write("a.qasm", "gate link a, b {\n\tcx a, b;\n  assert-ent a, b;\n}\nqreg q[2];\nlink q[0], q[1];")
    )
    assert ran.code == 1
    assert ran.out.startswith(
        """error[assert-ent]: q[0] is not entangled with q[1]
  --> a.qasm:3:3, in link, called at line 6
   |
 2 |     cx a, b;
   |     -------- never acts: its control q[0] is always |0>
 3 |   assert-ent a, b;
   |   ^^^^^^^^^^^^^^^^ the state is |00>
   = only lines 1, 2, 5 and 6 can affect these qubits
"""
    )


def test_json_of_a_hit():
    report = qdebug("check", BROKEN / "teleportation.qasm", "--format", "json").json
    hit = report["files"][0]["assertions"][1]
    assert (report["schema"], hit["kind"], hit["verdict"], hit["failure_probability"]) == (1, "eq", "fail", 0.5)
    assert {each["bit"]: each["value"] for each in hit["outcomes"]}["phase_flip"] == 1


def test_exit_codes_and_their_ranks(write):
    bad, slow = write("bad.qasm", "qreg q[1]; H q;"), write("slow.qasm", ENDLESS)
    sets = [[MENDED], [MENDED, slow], [slow, BROKEN / "ghz.qasm"], [BROKEN / "ghz.qasm", bad, slow]]
    assert [qdebug("check", *paths, "--max-iterations", "1e2").code for paths in sets] == [0, 3, 1, 2]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_the_way_a_file_is_saved_changes_nothing(write, encoding):
    text = (BROKEN / "grover.qasm").read_text()
    expected = qdebug("check", write("a.qasm", text), "--format", "json").json
    saved = (text + "// é\n").replace("\n", "\r\n").replace("h search", "h\u00a0search").encode(encoding)
    assert qdebug("check", write("a.qasm", saved), "--format", "json").json == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [(None, "no file"), (b"", "empty"), (bytes(range(256)), "binary"), (b"qreg q[2];\ncx q[0], q[", "end")],
)
def test_a_bad_file_gets_a_clear_message(write, content, words):
    ran = qdebug("check", "a.qasm" if content is None else write("a.qasm", content), "--format", "json")
    assert (ran.code, words in ran.json["files"][0]["errors"][0]["message"]) == (2, True), ran.out


@pytest.mark.parametrize("arguments", [["check"], ["check", "a", "--engine", "no"], ["run", "missing.qasm"], ["chek"]])
def test_errors_are_json_too(arguments):
    ran = qdebug(*arguments, "--format", "json")
    assert (ran.code, ran.json["schema"], len(ran.json["errors"])) == (2, 1, 1)


def test_includes_inputs_and_an_assertion_in_another_file(write, tmp_path):
    (tmp_path / "lib").mkdir()
    write("lib/turn.inc", "gate turn(t) a {\nrx(t) a;\nassert-sup a;\n}")
    main = write("a.qasm", 'OPENQASM 3; include "turn.inc"; input float t;\nqubit q;\nturn(t) q;')
    assert qdebug("check", main, "-I", "lib", "--input", "t=1/2").code == 0
    (hit,) = qdebug("check", main, "-Ilib", "--input", "t=pi", "--format", "json").json["files"][0]["assertions"]
    assert (hit["line"], hit["stack"], hit["cone"], list(hit["included_cone"].values())) == (
        3,
        [3],
        [1, 2, 3],
        [[1, 2]],
    )


def test_sarif_points_at_the_assertion_and_its_cause(write):
    write("my file.qasm", (BROKEN / "ghz.qasm").read_text())
    result = qdebug("check", "my file.qasm", "--format", "sarif").json["runs"][0]["results"][0]
    place, cause = result["locations"][0]["physicalLocation"], result["relatedLocations"][0]["physicalLocation"]
    assert (result["ruleId"], place["artifactLocation"]["uri"]) == ("assert-ent", "my%20file.qasm")
    assert (place["region"]["startLine"], cause["region"]["startLine"]) == (12, 10)


def test_markup_and_control_characters_stay_text(write):
    name = write("<a>&.qasm", "qreg q[1]; assert-sup q; // </failure> ]]> \x1b[2J é")
    root = ElementTree.fromstring(qdebug("check", name, MENDED / "ghz.qasm", "--format", "junit").out)
    assert (root.get("tests"), root.get("failures"), root[0].get("name")) == ("3", "1", name)
    assert "</failure> ]]>" in root.find(".//failure").text
    assert "\x1b" not in qdebug("check", name).out


def test_stdin_colour_and_utf8_output_in_any_locale():
    environment = os.environ | {"FORCE_COLOR": "1", "NO_COLOR": "", "PYTHONIOENCODING": "ascii"}
    ran = process("run", "-", input=b"qreg q[1]; h q;", env=environment)
    assert (ran.returncode, b"\x1b[" in ran.stdout, "████".encode() in ran.stdout) == (0, True, True)
    assert b"\x1b" not in process("run", "-", input=b"qreg q[1];", env=environment | {"NO_COLOR": "1"}).stdout


def test_a_closed_pipe_ends_quietly():
    read, write = os.pipe()
    os.close(read)
    ran = subprocess.run([sys.executable, "-m", "qdebug", "check", BROKEN], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (ran.returncode, ran.stderr) == (141, b"")


HEAVY_LIBRARIES = ["scipy", "networkx", "rich", "mqt", "stim", "pysat", "qiskit", "cirq", "pyquil"]
OTHER_FEATURES = """
    api campaigns comparison session checks.contracts checks.coverage checks.lint checks.noise checks.scripts
    checks.testing checks.assertions.formulas engines.dd engines.equivalence engines.frame engines.mps
    engines.reversible engines.blocks language.qasm.vendors.braket language.qasm.vendors.quantinuum repair.script
    runtime.noise runtime.symbolic runtime.workers sdks.following sdks.markers sdks.reading sdks.scripts
    sdks.writing sdks.stim
""".split()  # noqa: SIM905
ONLY_FOR_FAILURES = [
    "checks.diagnosis.diagnose",
    "repair.results",
    "repair.propose",
    "runtime.state.cones",
    "sdks.registry",
]


@pytest.mark.parametrize(("gate", "unneeded"), [("h", OTHER_FEATURES + ONLY_FOR_FAILURES), ("x", OTHER_FEATURES)])
def test_a_small_check_imports_nothing_heavy(tmp_path, gate, unneeded):
    path = tmp_path / "bell.qasm"
    path.write_text(f"qreg q[2]; {gate} q[0]; cx q[0], q[1]; assert-ent q; assert-eq 0.9, q {{ 0.7071, 0, 0, 0.7071 }}")
    code = "import sys, json; from qdebug.cli.dispatch import run; run(sys.argv[1:]); print(json.dumps([*sys.modules]))"
    ran = subprocess.run([sys.executable, "-c", code, "check", path], capture_output=True, text=True)
    assert ("2 passed" if gate == "h" else "2 failed") in ran.stdout
    loaded = set(json.loads(ran.stdout.splitlines()[-1]))
    assert not loaded & {*HEAVY_LIBRARIES, *(f"qdebug.{name}" for name in unneeded)}


def test_a_failing_loop_does_not_crowd_out_other_failures(write):
    ran = qdebug("check", write("a.qasm", "qubit q;\nfor int k in [1:50] { assert-sup q; }\nx q;\nassert-sup q;"))
    assert (ran.out.count("error[assert-sup]"), "… and 47 more fail, at line 2;" in ran.out) == (4, True)
    assert "only lines 1 and 3 can affect" in ran.out


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_comment_silences_a_warning(write, command):
    text = "qreg q[2]; h q[0]; cx q[0], q[1]; reset q[0];"
    assert "entangled-reset" in qdebug(command, write("a.qasm", text)).out
    assert "entangled-reset" not in qdebug(command, write("a.qasm", text + " // qdebug: ignore[entangled-reset]")).out


def test_assertions_that_only_tests_reach_are_not_said_to_be_missing(write):
    ran = qdebug("check", write("a.qasm", "def test_it() { qubit q; assert-sup q; }"))
    assert ran.out.endswith("a.qasm: no assertion ran, 1 warning\n")


def test_every_failure_that_is_shown_is_explained(tmp_path, capsys):
    path = tmp_path / "many.qasm"
    loop = "for int i in [1:40] { assert-eq q { 0, 1 } }\n"
    path.write_text("qubit q;\n" + loop + "assert-eq q { 0, 1 }\n" * 40)
    assert run_command(["check", str(path)]) == 1
    printed = capsys.readouterr().out
    assert printed.count("error[assert-eq]") == printed.count("= expected |1>") == 25
