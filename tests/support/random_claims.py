"""Small random programs with claims of every kind, on which two ways of simulating must agree."""

import pytest

import qdebug
from qdebug.checks.check import check_program
from qdebug.runtime.options import Options
from tests.support.programs import V3

WIDTH = 6
DEFINITIONS = "gate zz(a) p, r { cx p, r; rz(a) r; cx p, r; } gate echo p, r { cx p, r; x p; t r; cx p, r; }\n"
GATES = {
    1: ["h", "x", "t", "s", "sx", "rx(0.7)", "ry(1.1)", "rz(0.3)"],
    2: ["cz", "cx", "zz(0.9)", "zz(pi / 2)", "echo", "cp(0.4)", "swap", "ch", "negctrl @ x", "ctrl(2) @ gphase(0.5)"],
    3: ["ccx", "ctrl(2) @ z", "cswap", "negctrl @ ctrl @ ry(0.8)"],
}


def random_claim(rng):
    a, b = (f"q[{k}]" for k in rng.sample(range(WIDTH), 2))
    first, second = rng.choices("XYZZ", k=2)
    return rng.choice(
        [
            f"assert-that expval({first}({a}) * {second}({b})) > 0.0123;",
            f"assert-that expval({first}({a})) > 0.0123;",
            f"assert-that prob({a} == {b}) > 0.5123;",
            f"assert-sup {a};",
            f"assert-ent {a}, {b};",
            f"assert-eq 0.6123, {a}, {b} {{ |00> }}",
            f"assert-eq 0.7123, {a} {{ |0> + |1> }}",
        ]
    )


def random_program(rng, is_dynamic):
    lines = [f"{V3}{DEFINITIONS}qubit[{WIDTH}] q; bit c;"]
    lines += [f"{rng.choice(['h', 'ry(0.9)', 'rx(2)', 'id'])} q[{k}];" for k in range(WIDTH)]
    for _ in range(3):
        for _ in range(6):
            qubits = [f"q[{k}]" for k in rng.sample(range(WIDTH), rng.choice([1, 1, 2, 2, 2, 3]))]
            for _ in range(rng.choice([1, 1, 3])):
                lines.append(f"{rng.choice(GATES[len(qubits)])} {', '.join(rng.sample(qubits, len(qubits)))};")
            if is_dynamic and rng.random() < 0.15:
                measure = f"c = measure {qubits[0]};"
                lines.append(rng.choice([measure, f"reset {qubits[0]};", f"{measure} if (c) {{ sx {qubits[-1]}; }}"]))
        lines += [random_claim(rng), random_claim(rng)]
    return "\n".join(lines)


def hits(text, engine="auto"):
    return check_program(qdebug.load(text), Options(engine), most_diagnoses=0).assertions


def assert_same_hits(found, expected, text):
    for one, other in zip(found, expected, strict=True):
        assert one.verdict == other.verdict, text
        assert one.failure_probability == pytest.approx(other.failure_probability, abs=1e-9), text
        if "measure" not in text and "reset" not in text:
            assert (one.value, one.similarity) == pytest.approx((other.value, other.similarity), abs=1e-7), text
