"""Moving, splitting and pinning assertions."""

import random

import numpy as np
import pytest

import qdebug
from qdebug.repair.refine.pinning import pin
from qdebug.repair.refine.refiner import refine
from qdebug.runtime.options import Options

BELL = "qreg q[3];\ncreg c[1];\nh q[0];\ncx q[0], q[1];\n"


def refined(text, **arguments):
    return refine(qdebug.load(text), Options(), **arguments)


def pinned(text, line=None):
    return pin(qdebug.load(text), Options(), line)


@pytest.mark.parametrize(
    ("passed", "assertion"),
    [
        ("h q[2];\nt q[2];\n", "assert-eq q[0], q[1] { |00> + |11> }\n"),
        ("h q[2];\nmeasure q[2] -> c[0];\n", "assert-ineq q[0] { 1, 0 }\n"),
        ("h q[0];\nry(0.3) q[1];\n", "assert-ent q[0], q[1];  // still a pair\n"),
        ("x q[1];\ncx q[1], q[2];\nt q[1];\n", "//% assert-sup q[1];\n"),
    ],
)
def test_an_assertion_moves_above_what_cannot_change_it(passed, assertion):
    assert refined(BELL + passed + assertion, split=False).source == BELL + assertion + passed


@pytest.mark.parametrize(
    "rest",
    [
        "z q[0];\nassert-eq q[0], q[1] { |00> - |11> }",
        "h q[1];\nassert-sup q[1];",
        "measure q[0] -> c[0];\nassert-sup q[1];",
        "if (c == 1) x q[1];\nassert-eq q[0], q[1] { |00> + |11> }",
        "float t = 0;\nt += 1;\nassert-ineq q[2] { ry(t) q[2]; }",
        "if (c == 1) end;\nassert-ent q[0], q[1];",
    ],
)
def test_an_assertion_stays_below_what_can(rest):
    assert refined(BELL + rest, split=False).edits == ()


def test_in_a_gate_an_assertion_moves_only_as_far_as_every_call_allows():
    text = "gate g a, b {\n  h a;\n  x b;\n  assert-sup a;\n}\nqreg q[3];\ng q[0], q[1];\ng q[2], q[1];\n"
    assert refined(text).source == text.replace("  x b;\n  assert-sup a;\n", "  assert-sup a;\n  x b;\n")


def test_assertions_that_move_to_one_place_keep_their_order():
    assertions = "assert-ent q[0], q[1];\nassert-eq q[0], q[1] { |00> }\n"
    assert refined(BELL + "h q[2];\n" + assertions, split=False).source == BELL + assertions + "h q[2];\n"


def test_the_parts_of_a_split_show_which_qubits_are_wrong():
    result = refined(BELL + "z q[2];\nassert-eq q { 0, 0, 0, 0, 0.707, 0, 0, 0.707 }\n")
    assert result.source == BELL + "assert-eq q[0], q[1] { |00> + |11> }\nz q[2];\nassert-eq q[2] { |1> }\n"
    assert [hit.verdict for hit in qdebug.check(result.source).assertions] == ["pass", "fail"]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_product_splits_into_its_factors(seed):
    chance, noise = random.Random(seed), np.random.default_rng(seed)
    sizes, order = chance.choice([(1, 2, 2), (3, 2), (1, 1, 3), (5,)]), chance.sample(range(5), 5)
    state = np.ones(1)
    for size in sizes:
        factor = noise.normal(size=2**size) + 1j * noise.normal(size=2**size)
        factor[-1] *= size == 1
        state = np.kron(state, factor / np.linalg.norm(factor))
    amplitudes = ", ".join(f"{z.real:.12f}{z.imag:+.12f}i" for z in state.reshape((2,) * 5).transpose(order).ravel())
    result = refined(f"qreg q[5];\nassert-eq q {{ {amplitudes} }}\n")
    parts = qdebug.load(result.source).statements[1:]
    assert len(parts) == len(sizes)
    whole = qdebug.check(f"qreg q[5];\nassert-eq q {{ {amplitudes} }}").assertions[0].similarity
    assert np.prod([hit.similarity for hit in qdebug.check(result.source).assertions]) == pytest.approx(whole, abs=1e-7)


def test_a_wide_ket_splits():
    text = f"qreg q[80];\nassert-eq q {{ |1{'0' * 79}> + |1{'1' * 79}> }}\n"
    assert refined(text).source.endswith("assert-eq q[79] { |1> }\n")


@pytest.mark.parametrize(
    ("assertion", "reason"),
    [
        ("assert-eq 0.9, q { |01> }", "threshold"),
        ("assert-eq q { 0.866, 0.500, 0, 0 }", "rounded"),
        ("float t = 1;\nassert-eq q { ry(t) q[0]; }", "variables"),
    ],
)
def test_a_split_that_would_change_the_meaning_is_explained(assertion, reason):
    result = refined("qreg q[2];\n" + assertion)
    assert result.edits == ()
    assert reason in result.notes[0]


def test_only_the_chosen_lines_are_refined():
    text = "qreg q[2];\nassert-eq q { |00> }\nassert-eq q { |00> }\n"
    assert [each.line for each in refined(text, lines=[3]).refinements] == [3]


def test_pinned_assertions_pass_and_catch_a_later_fault():
    text = "qreg q[2];\nqreg n[3];\ncreg c[2];\nry(0.7) q[0];\ncx q[0], q[1];\nt q[1];\nx n[1];\nmeasure q -> c;\n"
    source = pinned(text).source
    assert source.endswith("assert-eq n { |010> }\nmeasure q -> c;\n")
    assert [hit.verdict for hit in qdebug.check(source).assertions] == ["pass", "pass"]
    assert not qdebug.check(source.replace("t q[1]", "s q[1]")).ok


def test_only_what_holds_on_every_path_is_pinned():
    result = pinned(BELL + "h q[0];\nmeasure q[0] -> c[0];\nif (c == 1) z q[1];\n")
    assert result.source.endswith("assert-eq q[1] { |0> + |1> }\nassert-eq q[2] { |0> }\n")
    assert "q[0] is not pinned" in result.notes[0]


def test_only_what_holds_in_every_call_is_pinned():
    text = "gate pair a, b {\n  h a;\n  cx a, b;\n}\nqreg q[4];\nx q[2];\npair q[0], q[1];\npair q[2], q[3];\n"
    assert pinned(text, 4).source == text.replace("b;\n}", "b;\n  assert-ent a, b;\n}")


def test_a_long_state_is_wrapped_in_comments_too():
    text = "qreg q[5];\nry(0.9) q;\n" + "".join(f"cx q[{k}], q[{k + 1}];\n" for k in range(4))
    source = pin(qdebug.load(text), Options(), as_comments=True).source
    added = source.removeprefix(text).splitlines()
    assert all(line.startswith("//% ") and len(line) < 120 for line in added)
    assert [hit.verdict for hit in qdebug.check(source).assertions] == ["pass"]


def test_a_line_that_never_runs_cannot_be_pinned():
    with pytest.raises(qdebug.InputError, match="never runs"):
        pinned("qubit q;\nif (false) {\n  h q;\n}\n", 3)
