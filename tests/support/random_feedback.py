"""Small random programs that measure, compute on the outcomes, correct and assert, in all the usual spellings."""

import random

HEADER = """OPENQASM 3.0;
include "stdgates.inc";
gate flip a { x a; }
def parity(qubit a, qubit b, qubit c) -> bit { reset c; cx a, c; cx b, c; return measure c; }
def differ(bit a, bit b) -> bool { return a != b; }
def correct(bit when, qubit a) { if (when) { z a; } }
def both(qubit a, qubit b) { y a; x b; }
qubit[4] q; bit[3] c; bit[3] d = "010"; bit m; bool flag; int count; uint[3] word; int[3] signed;
array[bit[2], 2] table;
let low = c[0:1];
h q[0]; h q[2];
"""
GATES = ["h {a};", "h {a};", "s {a};", "sx {a};", "x {a};", "cx {a}, {b};", "cx {a}, {b};", "cz {a}, {b};"]
OTHER_GATES = ["t {a};", "t {a};", "tdg {a};", "ry(0.7) {a};", "ccx {a}, {b}, {e};", "cp(0.4) {a}, {b};"]
COLLAPSES = [
    "{bit} = measure {a};",
    "{bit} = measure {a}; h {a};",
    "{bit} = measure {a}; reset {a};",
    "m = parity({a}, {b}, {e});",
    "m ^= measure {a};",
    "flag = bool(measure {a});",
    "reset {a};",
]
CLASSICAL = [
    "{bit} = {one} ^ {two};",
    "{bit} = {one};",
    "{bit} ^= {one};",
    "d = c ^ d;",
    "d = ~c;",
    "d = rotl(c, 1);",
    "d[1:2] = low;",
    "c = c >> 1;",
    'd = d & "101";',
    "flag = {truth};",
    "count += int({one});",
    "count = popcount(c);",
    "word = uint[3](c);",
    "word[1] = {one};",
    "word ^= uint[3](d) << 1;",
    "signed = int[3](c);",
    "table[1] = low;",
    "table[0][1] = {one};",
    "{{ bit[3] old = c; old[1] = measure {a}; d = old; }}",
    "for bit each in low {{ m ^= each; }}",
]
BRANCHES = [
    "if ({truth}) x {a};",
    "if ({truth}) {{ z {a}; flip {b}; }}",
    "if ({truth}) y {a}; else z {b};",
    "if ({truth}) both({a}, {b});",
    "if ({truth}) h {a};",
    "if ({truth}) {{ if ({one}) x {a}; }}",
    "if ({truth}) flag = !flag;",
    "if ({truth}) count += 2;",
    "if ({truth}) {{ m = 1; x {a}; }} else {{ m = 0; }}",
    "if ({truth}) {bit} = 1;",
    "if ({truth}) {{ {bit} ^= 1; low[1] ^= 1; count += 1; }} else word ^= 5;",
    "if ({truth}) {{ flag = !flag; m ^= flag; x q[int(flag)]; }}",
    "if ({truth}) {{ table[0][1] ^= 1; table[0] ^= 3; }}",
    "switch (int({one})) {{ case 1 {{ x {a}; }} default {{ rz(pi) {b}; }} }}",
    "pow(int({one})) @ x {a};",
    "correct({one}, {a});",
    "rx(pi * int({one} ^ {two})) {a};",
    "rz(pi / 2 * int({one})) {a};",
]
TRUTHS = [
    "{one}",
    "{one}",
    "!{one}",
    "{one} == 1",
    "{one} == false",
    "{one} ^ {two}",
    "{one} != {two}",
    "({one} ^ {two} ^ m) == 0",
    "{one} && {two}",
    "{one} || 1 > 2",
    "c == d",
    "c != 0",
    "c == 5",
    "low == table[1]",
    "flag",
    "count % 2 == 1",
    "count > 1",
    "(popcount(c) & 1) == 0",
    "(int({one}) + int({two})) % 2 == 0",
    "word == 2",
    "signed < 0",
    "signed == -1",
]
ASSERTIONS = [
    "assert-that {truth};",
    "assert-that {truth};",
    "assert-that expval(Z({a}) * Z({b})) ~= 1;",
    "assert-that expval(X({a})) ~= 1 - 2 * int({one} ^ {two});",
    "assert-that {one} == {two} || prob({a} == {b}) > 0.6;",
    "assert-eq {a} {{ |0> }}",
    "assert-eq {a}, {b} {{ |00> + |11> }}",
    "assert-eq 0.6, {a}, {b} {{ qubit[2] r; h r[0]; t r[0]; cx r[0], r[1]; }}",
    "assert-ineq {a}, {b} {{ |01> }}",
    "assert-ent {a}, {b};",
    "assert-sup {a}, {b};",
    'assert-counts low {{ "00": 0.5, "01": 0.5 }}',
]
BITS = ["c[0]", "c[1]", "c[2]", "d[0]", "m"]


def random_feedback(seed, is_clifford):
    chance = random.Random(seed)

    def filled(templates):
        a, b, e = (f"q[{k}]" for k in chance.sample(range(4), 3))
        one, two = chance.sample([*BITS, "table[0][1]"], 2)
        truth = chance.choice(TRUTHS).format(one=one, two=two)
        template = chance.choice(templates)
        if "assert" not in template and chance.random() < 0.1:
            truth = f"differ({one}, {two})"
        return template.format(a=a, b=b, e=e, one=one, two=two, truth=truth, bit=chance.choice(BITS))

    lines = []
    for _ in range(5):
        lines += [filled(GATES) for _ in range(3)]
        if not is_clifford:
            lines += [filled(OTHER_GATES), filled(GATES)]
        lines += [filled(COLLAPSES), filled(CLASSICAL), filled(BRANCHES), filled(ASSERTIONS)]
    return HEADER + "\n".join(lines)
