"""Wide reversible arithmetic on every input, beside the check of a Bell pair."""

BELL = 'include "stdgates.inc";\nqubit[2] q;\nh q[0];\ncx q[0], q[1];\nassert-ent q;\n'
CARRIES = """include "stdgates.inc";
gate majority c, b, a { cx a, b; cx a, c; ccx c, b, a; }
gate unmajority c, b, a { ccx c, b, a; cx a, c; cx c, b; }
"""


def ripple(addend, total, top=None):
    """Cuccaro's adder, a gate to a line."""
    triples = list(zip(["carry", *addend], total, addend, strict=False))
    up = [f"majority {c}, {b}, {a};" for c, b, a in triples]
    down = [f"unmajority {c}, {b}, {a};" for c, b, a in reversed(triples)]
    return [*up, *([f"cx {addend[-1]}, {top};"] if top else []), *down]


def bits(name, start, stop):
    return [f"{name}[{k}]" for k in range(start, stop)]


def adder(width, rare_fault=False):
    gates = ripple(bits("a", 0, width), bits("b", 0, width))
    if rare_fault:
        gates.append(f"ctrl(20) @ negctrl(20) @ x {', '.join(bits('a', 0, 40))}, b[7];")
    registers = f"qubit[{width}] a;\nqubit[{width}] b;\nqubit carry;\n"
    return CARRIES + registers + "assert-op a, b {\n" + "\n".join(gates) + "\n} == { b = a + b; }\n"


def multiplier(width, dropped=None):
    """Each row of partial products goes into scratch, is added to the product, and is taken out again."""
    gates = []
    for row in range(width):
        partial = [f"ccx a[{row}], b[{k}], scratch[{k}];" for k in range(width)]
        gates += [*partial, *ripple(bits("scratch", 0, width), bits("p", row, row + width), f"p[{row + width}]")]
        gates += partial
    if dropped is not None:
        del gates[dropped]
    registers = "".join(f"qubit[{size}] {name};\n" for name, size in (("a", width), ("b", width), ("scratch", width)))
    start = f"{CARRIES}{registers}qubit[{2 * width}] p;\nqubit carry;\nh a;\nh b;\n"
    return start + "\n".join(gates) + f"\nassert-eq scratch, carry {{ |{'0' * (width + 1)}> }}\n"


def run(bench):
    bell = bench.check(bench.file("bell.qasm", BELL))
    rows = (
        ("64-bit adder, proved", adder(64), 0, 20),
        ("64-bit adder, wrong on one input in 2^40", adder(64, rare_fault=True), 1, 20),
        ("32 x 32 multiplier, scratch clean", multiplier(32), 0, 10),
        ("32 x 32 multiplier, a partial product left", multiplier(32, dropped=-1), 1, 10),
        ("32 x 32 multiplier, a carry left", multiplier(32, dropped=129 * 16 + 80), 1, 10),
    )
    for work, text, code, target in rows:
        bench.compare(work, bench.check(bench.file("logic.qasm", text), code), "A Bell pair", bell, target)
