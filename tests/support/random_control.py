"""Random OpenQASM programs whose branches, loops and subroutines depend on measurements."""

import random

_SUBROUTINES = """
def look(qubit a) -> bit { ry(0.7) a; return measure a; }
def mend(qubit a) -> bit { bit r = measure a; if (r) { bit again = measure a; x a; } ry(0.4) a; return r; }
def both(qubit a, qubit b) -> bit[2] { bit[2] r; r[1] = measure a; r[0] = measure b; return r; }
def half(qubit a) -> bit[2] { bit[2] r = "10"; h a; r[0] = measure a; return r; }
def twice(qubit a) -> bit { bit r = measure a; h a; r = measure a; return r; }
"""


def random_control(seed):
    """It ends by measuring the qubits into `final`, its only register of three bits."""
    generator = _Generator(random.Random(seed))
    body = [generator.statement(2, in_loop=False) for _ in range(generator.rng.randint(2, 5))]
    end = ["if (c[0]) ry(0.3) q[0];", "if (c[1]) ry(0.5) q[1];", "bit[3] final;", "final = measure q;"]
    return "\n".join(["OPENQASM 3;", _SUBROUTINES, "qubit[3] q; bit[2] c;", *body, *end])


class _Generator:
    def __init__(self, rng):
        self.rng, self._names = rng, 0

    def statement(self, depth, in_loop):
        rng = self.rng
        qubit, bit, other = f"q[{rng.randrange(3)}]", f"c[{rng.randrange(2)}]", f"c[{rng.randrange(2)}]"
        simple = [f"ry(1.1) {qubit};", f"h {qubit};", "cx q[0], q[2];", f"ry(0.9) {qubit}; {bit} = measure {qubit};"]
        rare = [f"reset {qubit};", f"{bit} = {rng.randrange(2)};", f"{bit} = ~{other};", 'c = "10";']
        rare += [f"{bit} = {rng.choice(['look', 'mend', 'twice'])}({qubit});", f"mend({qubit});"]
        rare += ["c = both(q[0], q[1]);", f"c = half({qubit});"]
        if not depth or rng.random() < 0.5:
            return rng.choice(simple if rng.random() < 0.7 else rare)
        self._names += 1
        name = f"local{self._names}"
        test = rng.choice([bit, f"!{bit}", f"c == {rng.randrange(4)}", f"c != {rng.randrange(4)}", "c[0] || c[1]"])

        def block(in_loop=in_loop):
            return " ".join(self.statement(depth - 1, in_loop) for _ in range(rng.randint(1, 2)))

        def loop():
            # It seldom repeats, so that few paths are likely enough to follow.
            has_exit = rng.random() < 0.3
            turn = f"{block(has_exit)} reset q[1]; ry(0.05) q[1]; {bit} = measure q[1];"
            return f"{'' if has_exit or rng.random() < 0.3 else f'if (true) {{ {turn} }}'} while ({bit}) {{ {turn} }}"

        forms = [
            lambda: f"if ({test}) {{ {block()} }}",
            lambda: f"if ({test}) {{ {block()} }} else {{ {block()} }}",
            lambda: f"switch (int(c)) {{ case 1 {{ {block()} }} case 0, 3 {{ {block()} }} default {{ {block()} }} }}",
            lambda: f"bit {name} = measure {qubit}; if ({name}) {{ {block()} }}",
            lambda: f"bit {name} = 1; if ({test}) {{ {name} = 0; }} if ({name}) {{ {block()} }}",
            lambda: f"if (look({qubit})) {{ {block()} }}",
            lambda: f"for int {name} in [0:1] {{ {block(False)} }}",
            lambda: f"if ({test}) break;" if in_loop else loop(),
        ]
        return rng.choice(forms)()
