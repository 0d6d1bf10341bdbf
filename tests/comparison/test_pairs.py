"""Two programs, with Qiskit's transpiler as the source of equal ones."""

import random
from math import pi

import pytest

from qdebug.api.comparing import compare
from qdebug.language.source.diagnostics import InputError
from qdebug.language.source.text import Source
from tests.support.random_gates import qasm3, random_calls


def scrambler(seed, width=5, length=40):
    from qiskit import QuantumCircuit

    rng, circuit = random.Random(seed), QuantumCircuit(width)
    for _ in range(length):
        a, b = rng.sample(range(width), 2)
        circuit.u(*(rng.uniform(0, 2 * pi) for _ in range(3)), a)
        rng.choice([circuit.cx, circuit.cx, circuit.cz, circuit.swap])(a, b)
    return circuit


def transpiled(circuit, level, width=7):
    from qiskit import transpile
    from qiskit.transpiler import CouplingMap

    basis = ["rz", "sx", "x", "cx", "if_else"]
    return transpile(
        circuit,
        coupling_map=CouplingMap.from_ring(width),
        basis_gates=basis,
        optimization_level=level,
        seed_transpiler=level,
    )


def lines(result):
    return [(lane.line, lane.last_span.line) for lane in result.lanes]


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize("measured", [False, True])
def test_a_transpiled_circuit_agrees_in_its_own_layout(level, measured):
    circuit = scrambler(level)
    if measured:
        circuit.measure_all()
    routed = transpiled(circuit, level)
    result = compare(circuit, routed)
    assert result.ok
    assert result.layout == {f"q[{k}]": f"q[{place}]" for k, place in enumerate(routed.layout.final_index_layout())}
    assert measured or compare(circuit, routed, unitary=True).ok


@pytest.mark.parametrize("seed", range(4))
def test_a_fault_in_a_transpiled_circuit_is_narrowed_down(seed):
    from qiskit import qasm2

    circuit = scrambler(seed)
    circuit.measure_all()
    text = qasm2.dumps(transpiled(circuit, 1)).splitlines()
    place = next(k for k in range(len(text) // 2, len(text)) if text[k].startswith("sx"))
    text[place] = text[place].replace("sx", "h")
    result = compare(circuit, "\n".join(text))
    first, last = lines(result)[1]
    assert not result and first <= place + 1 <= last and last - first < len(text) / 4


@pytest.mark.parametrize("seed", range(6))
def test_one_changed_line_is_the_region(seed):
    calls = ["u(1, 2, 3) q;", *random_calls(seed, 6, 60, modified=0)]
    changed = [*calls[:30], "ry(0.01) q[2];", *calls[30:]]
    result = compare(qasm3(6, [*calls[:30], "rx(0.01) q[2];", *calls[30:]]), qasm3(6, changed))
    assert lines(result) == [(33, 33), (33, 33)]
    assert 0.9999 < result.lanes[0].similarity < 1


def test_a_gate_that_does_nothing_on_this_state_is_still_the_place():
    ghz = ["h q[0];", "cx q[0], q[1];", "cx q[1], q[2];", "x q[0];"]
    assert lines(compare(qasm3(3, ghz), qasm3(3, [*ghz[:2], "cx q[2], q[1];", ghz[3]]))) == [(5, 5), (5, 5)]


def test_a_symmetric_state_needs_no_search():
    ghz = ["h q[0];", *(f"cx q[0], q[{k}];" for k in range(1, 12))]
    assert not compare(qasm3(12, ghz), qasm3(12, [*ghz, "z q[3];"]))


def test_measurements_fix_the_layout():
    start = ["bit[2] c;", "x q[0];"]
    straight, crossed = (
        qasm3(2, [*start, "c = measure q;"]),
        qasm3(2, [*start, "c[0] = measure q[1];", "c[1] = measure q[0];"]),
    )
    assert not compare(straight, crossed)
    assert compare(straight, crossed.replace("x q[0]", "x q[1]"))
    assert not compare(straight, crossed.replace("x q[0]", "x q[1]"), same_layout=True)
    assert "different numbers of bits" in compare(straight, qasm3(2, [*start, "c[0] = measure q[0];"])).lanes[0].reason


def test_a_layout_can_be_ruled_out():
    one, other = qasm3(2, ["x q[0];"]), qasm3(2, ["x q[1];"])
    assert compare(one, other, any_layout=True).layout == {"q[0]": "q[1]", "q[1]": "q[0]"}
    assert compare(one, other).lanes[0].divergence.order == {"q[0]": "q[1]", "q[1]": "q[0]"}
    assert not compare(one, other, same_layout=True)


def test_phases_before_the_measurement_are_noted():
    result = compare(*(qasm3(1, ["bit c;", "h q;", gate, "c = measure q[0];"]) for gate in ("s q;", "")))
    assert (result.phases_only, result.exit_code(), result.exit_code(strict=True)) == (True, 0, 1)


def test_unitary_finds_what_the_zero_state_hides():
    one, other = (qasm3(3, ["h q[2];", gate, "t q[1];"]) for gate in ("cx q[0], q[1];", "cz q[0], q[1];"))
    assert compare(one, other)
    assert lines(compare(one, other, unitary=True)) == [(4, 4), (4, 4)]
    assert compare(one, other.replace("cz q[0], q[1];", "h q[1]; cz q[0], q[1]; h q[1];"), unitary=True)
    with pytest.raises(InputError, match="has no operator"):
        compare(one, qasm3(3, ["h q;", "reset q[0];"]), unitary=True)


def test_dynamic_programs_are_compared_on_every_path():
    body = ["bit a; bit b;", "u(1, 2, 3) q[0];", "h q[1]; cx q[1], q[2]; cx q[0], q[1]; h q[0];"]
    measured = [*body, "a = measure q[0]; b = measure q[1];", "if (b) x q[2];", "if (a) z q[2];"]
    deferred = [*body, "cx q[1], q[2]; cz q[0], q[2];", "a = measure q[0]; b = measure q[1];"]
    assert compare(qasm3(3, measured), qasm3(3, deferred))
    result = compare(qasm3(3, measured), qasm3(3, measured[:-1]))
    assert (result.lanes[0].status, result.lanes[0].line) == ("diverged", 8)


def test_a_qiskit_and_a_cirq_version():
    import cirq
    from qiskit import QuantumCircuit

    ours = QuantumCircuit(2, 2)
    ours.ry(0.3, 0)
    ours.cx(0, 1)
    ours.h(1)
    ours.measure([0, 1], [0, 1])
    a, b = cirq.LineQubit.range(2)
    gates = [cirq.ry(0.3)(a), cirq.CNOT(a, b), cirq.H(b)]
    assert compare(ours, cirq.Circuit(gates, cirq.measure(a, b, key="m")))
    assert compare(ours, cirq.Circuit(gates, cirq.measure(b, key="c_1"), cirq.measure(a, key="c_0")))
    assert compare(ours, Source("same.quil", "RY(0.3) 0\nCNOT 0 1\nH 1\n"))
    assert not compare(ours, cirq.Circuit(gates[:2], cirq.measure(a, b, key="m")))


@pytest.mark.parametrize("suffix", ["py", "json"])
def test_a_cirq_key_from_a_file_may_list_its_qubits_either_way_round(tmp_path, suffix):
    import cirq

    source = "import cirq\nq = cirq.LineQubit.range(2)\nc = cirq.Circuit(cirq.X(q[0]), cirq.measure(q, key='m'))"
    names = {}
    exec(source, names)
    path = tmp_path / f"made.{suffix}"
    path.write_text(source if suffix == "py" else cirq.to_json(names["c"]))
    text = "qubit[2] q; bit[2] m; x q[0]; m = measure q;"
    assert compare(text, names["c"])
    assert compare(text, path)


def qft(width, swaps):
    calls = []
    for k in reversed(range(width)):
        calls += [f"h q[{k}];", *(f"cp(pi / {2 ** (k - j)}) q[{j}], q[{k}];" for j in range(k))]
    return qasm3(width, calls + [f"swap q[{k}], q[{width - 1 - k}];" for k in range(width // 2 if swaps else 0)])


@pytest.mark.parametrize("width", [3, 24])
def test_missing_swaps_are_a_finding_that_names_the_order(width):
    result = compare(qft(width, True), qft(width, False), unitary=True)
    found = result.lanes[0].divergence
    assert (result.exit_code(), found.kind) == (1, "qubit-order")
    assert found.order == {f"q[{k}]": f"q[{width - 1 - k}]" for k in range(width)}
    assert compare(qft(width, True), qft(width, False), unitary=True, any_layout=True).layout == found.order


def test_a_reversed_cx_is_no_other_layout_unless_asked():
    one, other = qasm3(2, ["cx q[0], q[1];"]), qasm3(2, ["cx q[1], q[0];"])
    result = compare(one, other, unitary=True)
    assert not result and result.lanes[0].divergence.input.states == {"q[0]": "1"}
    assert compare(one, other, unitary=True, any_layout=True).holds_for == "every input"
    assert compare(one, qasm3(2, ["cz q[0], q[1];"]), unitary=True, any_layout=True).exit_code() == 1


def test_the_answer_says_for_which_inputs_it_holds():
    one = qasm3(2, ["cx q[0], q[1];"])
    result = compare(one, qasm3(2, []))
    assert result.holds_for == "zero" and "agree from |0…0>" in str(result) and "--unitary" in result.notes[0]
    assert "agree for every input" in str(compare(one, qasm3(2, ["h q[1]; cz q[0], q[1]; h q[1];"])))


def test_the_declared_layout_is_the_one_that_counts():
    circuit = scrambler(0, width=3, length=8)
    routed, other = transpiled(circuit, 1), transpiled(circuit, 2)
    assert compare(circuit, routed, same_layout=True) and compare(routed, circuit, unitary=True)
    assert compare(routed, other, unitary=True).order_from == "layout" and compare(routed, other, unitary=True)
    routed.swap(*routed.layout.final_index_layout()[:2])
    assert compare(circuit, routed).lanes[1].divergence.kind == "qubit-order"
    assert compare(circuit, routed, any_layout=True)


def test_measuring_against_the_layout_is_a_finding():
    from qiskit import ClassicalRegister

    circuit = scrambler(0, width=3, length=8)
    routed = transpiled(circuit, 1)
    for each, qubits in ((circuit, [0, 1]), (routed, routed.layout.final_index_layout()[1::-1])):
        each.add_register(ClassicalRegister(2, "c"))
        each.measure(qubits, [0, 1])
    assert "they measure different qubits" in compare(circuit, routed).lanes[0].reason


def test_bits_are_matched_by_name():
    one, other = (qasm3(2, ["bit[3] c;", "x q[0];", f"c[{k}:{k + 1}] = measure q;"]) for k in (0, 1))
    found = compare(one, other).lanes[0].divergence
    assert [(each.values, each.first, each.second) for each in found.probabilities] == [("001", 1, 0), ("010", 0, 1)]
    assert not compare(one, other.replace("c[", "d[").replace(" c;", " d;"))
    assert compare(one, one.replace("c[", "d[").replace(" c;", " d;"))
    assert not compare(one, qasm3(2, ["bit[3] c;", "x q[0];"]))


@pytest.mark.parametrize(("kind", "values"), [("bit", "01"), ("int", "23"), ("float", ("0.5", "0.6"))])
@pytest.mark.parametrize("loop", ["", "while (m) { reset q; m = measure q[0]; }"])
def test_every_output_counts(kind, values, loop):
    one, other = (qasm3(1, [f"bit m; output {kind} ok;", "x q; m = measure q[0];", loop, f"ok = {v};"]) for v in values)
    assert compare(one, one) and compare(one, other).exit_code() == 1


def test_a_qubit_that_cirq_does_not_use_keeps_its_number():
    import cirq

    q = cirq.LineQubit.range(3)
    ours = cirq.Circuit(cirq.H(q[0]), cirq.X(q[2]))
    assert compare(ours, qasm3(3, ["h q[0]; x q[2];"]))
    assert not compare(ours, cirq.Circuit(cirq.H(q[0]), cirq.X(q[1])))


def test_paths_that_meet_again_are_compared_as_one():
    def looping(fix):
        return qasm3(2, ["bit c;", "ry(0.7) q[0];", f"for int i in [1:14] {{ h q[1]; c = measure q[1]; {fix} }}"])

    assert compare(looping("if (c) x q[1];"), looping("if (c) x q[1];"))
    assert compare(looping("if (c) x q[1];"), looping("if (c) y q[1];"))
    assert compare(looping("if (c) x q[1];"), looping("rx(c * pi) q[1];"))
    assert compare(looping("if (c) x q[1];"), looping("if (c) { x q[1]; t q[0]; }")).exit_code() == 1


def test_a_loop_that_repeats_until_success():
    one = qasm3(2, ["bit c = 1;", "while (c) { reset q[1]; h q[1]; c = measure q[1]; }", "h q[0];"])
    assert compare(one, one.replace("h q[1]", "sx q[1]")) and not compare(one, one.replace("h q[0]", "x q[0]"))


def random_dynamic(rng):
    kinds = [
        "h q[{a}];", "x q[{a}];", "s q[{a}];", "z q[{a}];", "cx q[{a}], q[{b}];", "ry(0.7) q[{a}];", "reset q[{a}];",
        "c[{k}] = measure q[{a}];", "c[{k}] = measure q[{a}];", "if (c[{k}]) x q[{a}];", "if (c == 2) z q[{a}];",
        "if (c != 1) {{ h q[{a}]; }} else {{ reset q[{b}]; }}", "c[{k}] = 1;",
    ]  # fmt: skip
    a, b = rng.sample(range(3), 2)
    return rng.choice(kinds).format(a=a, b=b, k=rng.randrange(2))


def final_mixture(lines):
    """For each value of the bits, the density matrix that Qiskit's own arithmetic gives."""
    import re

    import numpy as np
    from qiskit.circuit.library import get_standard_gate_name_mapping
    from qiskit.quantum_info import DensityMatrix, Operator

    def step(state, bits, line):
        if found := re.match(r"if \((.*?)\) (?:\{ (.*) \} else \{ (.*) \}|(.*))", line):
            holds = {"c[0]": bits & 1, "c[1]": bits & 2, "c == 2": bits == 2, "c != 1": bits != 1}[found[1]]
            chosen = (found[2] or found[4]) if holds else found[3]
            return step(state, bits, chosen) if chosen else [(bits, state)]
        numbers, name = [int(k) for k in re.findall(r"\[(\d)\]", line)], re.match(r"\w+", line)[0]
        if "measure" in line:
            kept = [state.evolve(Operator(np.diag([1 - v, v])), numbers[1:]) for v in (0, 1)]
            return [(bits & ~(1 << numbers[0]) | v << numbers[0], kept[v]) for v in (0, 1)]
        if name in ("c", "reset"):
            return [(bits | 1 << numbers[0], state)] if name == "c" else [(bits, state.reset(numbers))]
        gate = get_standard_gate_name_mapping()[name]
        return [(bits, state.evolve(type(gate)(0.7) if gate.params else gate, numbers))]

    paths = [(0, DensityMatrix.from_int(0, (2, 2, 2)))]
    for line in lines:
        paths = [each for bits, state in paths for each in step(state, bits, line)]
    return np.array([sum((s.data for bits, s in paths if bits == k), np.zeros((8, 8))) for k in range(4)])


def test_random_dynamic_pairs_match_their_density_matrices(seeds=range(20)):
    import numpy as np

    for seed in seeds:
        rng = random.Random(seed)
        one = ["h q[0];", "c[0] = measure q[0];", "c[1] = measure q[1];", *(random_dynamic(rng) for _ in range(7))]
        other, place = list(one), rng.randrange(3, len(one))
        other[place : place + rng.randrange(2)] = [random_dynamic(rng)][: rng.randrange(3)]
        result = compare(*(qasm3(3, ["bit[2] c;", *lines]) for lines in (one, other)))
        is_equal = np.allclose(final_mixture(one), final_mixture(other), atol=1e-9)
        if result.order_from == "written":
            assert result.exit_code() == (0 if is_equal else 1), seed


def test_a_qubit_that_is_reset_first_is_no_input():
    one = qasm3(2, ["reset q[0];", "cx q[0], q[1];", "h q[1];"])
    assert compare(one, one.replace("cx q[0], q[1];", ""), unitary=True).holds_for == "every input"
    assert compare(one, one.replace("reset q[0];", "")).holds_for == "zero"


def test_missing_swaps_are_named_before_measurements_too():
    one, other = (
        qft(3, swaps).replace("h q[2];", "x q[0]; h q[1]; h q[2];") + "bit[3] c = measure q;" for swaps in (1, 0)
    )
    assert compare(one, other).lanes[0].divergence.order == {"q[0]": "q[2]", "q[1]": "q[1]", "q[2]": "q[0]"}
    assert not compare(one, other, any_layout=True)


def test_a_measurement_that_is_no_output_is_thrown_away():
    one = qasm3(2, ["output bit c;", "bit spare;", "ry(0.3) q[0];", "c = measure q[0];", "spare = measure q[1];"])
    other = one.replace("bit spare;", "").replace("spare = measure q[1];", "")
    assert compare(one, other) and compare(one, other.replace("0.3", "0.4")).exit_code() == 1
