"""Faults of many kinds. The first repair must be the one that undoes the fault."""

import pytest

import qdebug
from qdebug.repair.fixing import find_repairs
from qdebug.runtime.options import Options
from tests.support.faulty import V2, V3, broken, statements, working

TELEPORT = """qreg q[3]; creg a[1]; creg b[1];
ry(1.1) q[0];
t q[0];
h q[1];
cx q[1],q[2];
cx q[0],q[1];
{hadamard}
measure q[0] -> a[0];
measure q[1] -> b[0];
{corrections}
assert-eq q[2] {{ qreg r[1]; ry(1.1) r[0]; t r[0]; }}
"""


def teleport(hadamard="h q[0];", corrections="if(b==1) x q[2];\nif(a==1) z q[2];"):
    return V2 + TELEPORT.format(hadamard=hadamard, corrections=corrections)


def chain(width, fault):
    links = "".join(fault if k == width // 2 else f"cx q[{k}], q[{k + 1}];\n" for k in range(width - 1))
    return V3 + f"qubit[{width}] q;\nh q[0];\n{links}assert-eq q {{ |{'0' * width}> + |{'1' * width}> }}\n"


PROGRAMS = {
    "missing gate, amplitudes": V2 + "qreg q[2];\n«h q[0];\n¦»cx q[0],q[1];\nassert-eq q { 0.707, 0, 0, 0.707 }\n",
    "after opening resets": V3 + "qubit[2] q;\nreset q;\n«h q[0];\n¦»cx q[0], q[1];\nassert-eq q { |00> + |11> }\n",
    "qubits that only another path uses": V3
    + "qubit q;\nbit c;\nx q;\nassert-eq q { |1> }\n«h¦z» q;\nassert-sup q;\nc = measure q;\n"
    + "qubit late;\nh late;\nassert-sup late;\n",
    "wrong gate": V3 + "qubit[2] q;\nh q[0];\n«s¦t» q[0];\ncx q[0], q[1];\nassert-eq q { |00> + i|11> }\n",
    "stray gate": V3
    + "qubit[3] q;\nh q[0];\ncx q[0], q[1];\n«¦h q[1];\n»cx q[1], q[2];\nassert-eq q { |000> + |111> }\n",
    "neighbours": V3 + "qubit[2] q;\n«h q[0];\ncx q[0], q[1];¦cx q[0], q[1];\nh q[0];»\nassert-eq q { |00> + |11> }\n",
    "angle, a multiple of pi": V3
    + "qubit[2] q;\nry(«2*pi/3¦pi/5») q[0];\ncx q[0], q[1];\nassert-eq q { 0.5|00> + sqrt(3)/2 * |11> }\n",
    "angle, a decimal": V2 + "qreg q[1];\nh q[0];\nrz(«0.731¦0.371») q[0];\nassert-eq q { h q[0]; rz(0.731) q[0]; }\n",
    "angle, rounded amplitudes": V2 + "qreg q[1];\nry(«pi/3¦1.2») q[0];\nassert-eq q { 0.866, 0.500 }\n",
    "one angle of three": V2 + "qreg q[1];\nu3(0.4,«1.3¦-2.0»,0.2) q[0];\nassert-eq q { u3(0.4,1.3,0.2) q[0]; }\n",
    "missing rotation": V3
    + "qubit[2] q;\nry(0.4) q[0];\n«ry(1.234) q[1];\n¦»cx q[0], q[1];\nrz(0.3) q[1];\n"
    + "assert-eq q { ry(0.4) q[0]; ry(1.234) q[1]; cx q[0], q[1]; rz(0.3) q[1]; }\n",
    "missing broadcast": V3 + "qubit[3] q;\n«h q;\n¦»cz q[0], q[1];\ncz q[1], q[2];\nassert-ent q;\n",
    "missing broadcast on many qubits": V3
    + "qubit[6] q;\nry(0.4) q;\ncx q[0], q[1];\n«h q;\n¦»cz q[1], q[2];\nt q;\n"
    + "assert-eq q { ry(0.4) q; cx q[0], q[1]; h q; cz q[1], q[2]; t q; }\n",
    "one qubit for a register": V3 + "qubit[3] q;\nh «q¦q[0]»;\nassert-eq q { h q; }\n",
    "wrong broadcast": V2
    + "qreg a[2]; qreg b[2];\nh a;\ncx «a,b¦b,a»;\nassert-eq a, b { |0000> + |0101> + |1010> + |1111> }\n",
    "wrong slice": V3 + "qubit[5] q;\nx q[0:«3¦2»];\nassert-eq q { |01111> }\n",
    "only assert-ent": V3 + "qubit[4] q;\nh q[0];\ncx q[0], q[1];\n«cx q[1], q[2];\n¦»cx q[2], q[3];\nassert-ent q;\n",
    "only assert-sup": V2 + "qreg q[2];\n«h q[0];\n¦»cx q[0],q[1];\nassert-sup q[0];\nassert-sup q[1];\n",
    "assertions in comments": V2 + "qreg q[2];\nh q[0];\ncx «q[0],q[1]¦q[1],q[0]»;\n//% assert-ent q;\n",
    "some qubits": V2
    + "qreg q[4]; qreg f[1];\nx f[0];\nh f[0];\nh q;\ncx q[0],f[0];\ncx q[«3¦2»],f[0];\nh q;\nassert-eq q { |1001> }\n",
    "a few of many qubits": V3
    + "qubit[7] q;\nh q[3:6];\ncz q[3], q[4];\ncz q[5], q[6];\nry(0.9) q[0];\n«cx¦cz» q[0], q[1];\n"
    + "assert-eq q[0], q[1] { cos(0.45), 0, 0, sin(0.45) }\n",
    "threshold": V2
    + "qreg q[3];\nh q;\nccz q[0],q[1],q[2];\nh q;\n«x q;\n¦»ccz q[0],q[1],q[2];\nx q;\nh q;\n"
    + "assert-eq 0.88, q { |111> }\n",
    "gate body, called twice": V2
    + "gate bell a,b { h a; «cx a,b;¦» }\nqreg q[4];\nbell q[0],q[1];\nbell q[2],q[3];\n"
    + "assert-ent q[0],q[1];\nassert-eq q[2],q[3] { |00> + |11> }\n",
    "parameter in a gate body": V2
    + "gate half(t) a,b { ry(t/2) b; cx a,b; ry(«-t/2¦t/2») b; cx a,b; }\nqreg q[3];\nh q[0];\n"
    + "half(0.7) q[0],q[1];\nhalf(1.9) q[1],q[2];\nassert-eq q { h q[0]; cry(0.7) q[0],q[1]; cry(1.9) q[1],q[2]; }\n",
    "angle in a gate body": V3
    + "gate step a { rx(«0.3¦0.45») a; }\nqubit q;\nfor int k in [1:5] { step q; }\nassert-eq q { rx(1.5) q; }\n",
    "operands of a call": V2
    + "gate and a,b,c { ccx a,b,c; }\nqreg q[3];\nh q[0];\nh q[1];\nand q[0],«q[1],q[2]¦q[2],q[1]»;\n"
    + "assert-eq q { |000> + |001> + |010> + |111> }\n",
    "gate under inv": V3
    + "gate turn a, b { h a; «s¦t» a; cx a, b; }\nqubit[2] q;\nry(0.5) q;\ninv @ turn q[0], q[1];\n"
    + "assert-eq q { ry(0.5) q; cx q[0], q[1]; sdg q[0]; h q[0]; }\n",
    "missing inv": V3
    + "gate mix a, b { h a; t a; cx a, b; ry(0.3) b; }\nqubit[2] q;\nmix q[0], q[1];\n«inv @ ¦»mix q[0], q[1];\n"
    + "assert-eq q { |00> }\n",
    "missing control": V3
    + "qubit[3] q;\nh q[0:1];\n«ccx q[0], ¦cx »q[1], q[2];\nassert-eq q { |000> + |001> + |010> + |111> }\n",
    "extra control": V3
    + "qubit[3] q;\nh q[0:1];\n«cx ¦ccx q[0], »q[1], q[2];\nassert-eq q { |000> + |001> + |110> + |111> }\n",
    "control on the wrong value": V3
    + "qubit[2] q;\nry(1) q[0];\n«negctrl¦ctrl» @ h q[0], q[1];\n"
    + "assert-eq q { ry(1) q[0]; negctrl @ h q[0], q[1]; }\n",
    "loop stops early": V3
    + "qubit[5] q;\nh q[0];\nfor int i in [0:«3¦2»] {\n  cx q[i], q[i + 1];\n}\nassert-eq q { |00000> + |11111> }\n",
    "loop body": V3
    + "qubit[4] q;\nh q[0];\nfor int i in [0:2] {\n  cx «q[i], q[i + 1]¦q[i + 1], q[i]»;\n}\nassert-ent q;\n",
    "missing in a loop": V3
    + "qubit[3] q;\nfor int i in [0:2] {\n  «h q[i];\n  ¦»s q[i];\n}\nassert-eq q { h q; s q; }\n",
    "loop without braces": V3
    + "qubit[3] q;\nfor int i in [0:2] «{ h q[i]; t q[i]; }¦h q[i];»\nassert-eq q { h q; t q; }\n",
    "exponent in nested loops": V3
    + "qubit[3] q;\nx q[0];\nx q[2];\nfor int i in [2:-1:0] {\n  h q[i];\n"
    + "  for int j in [0:i - 1] { cp(«pi¦-pi» / 2**(i - j)) q[j], q[i]; }\n}\n"
    + "assert-eq q { h q; p(pi) q[0]; p(pi/2) q[1]; p(5*pi/4) q[2]; }\n",
    "constant": V3
    + "const float theta = «pi/3¦pi/7»;\nqubit[2] q;\nry(theta) q[0];\nrx(theta) q[1];\n"
    + "assert-eq q { ry(pi/3) q[0]; rx(pi/3) q[1]; }\n",
    "subroutine": V3
    + "def entangle(qubit[2] r) {\n  h r[0];\n  «cx¦cz» r[0], r[1];\n}\nqubit[4] q;\nentangle(q[0:1]);\n"
    + "entangle(q[2:3]);\nassert-ent q[0], q[1];\nassert-eq q[2:3] { |00> + |11> }\n",
    "missing correction": teleport(corrections="«if(b==1) x q[2];\n¦»if(a==1) z q[2];"),
    "both corrections missing": teleport(corrections="«if(b==1) x q[2];\nif(a==1) z q[2];¦»"),
    "wrong correction": teleport(corrections="if(b==1) x q[2];\nif(a==1) «z¦y» q[2];"),
    "wrong bit": teleport(corrections="if(b==1) x q[2];\nif(«a¦b»==1) z q[2];"),
    "wrong value": teleport(corrections="if(b==«1¦0») x q[2];\nif(a==1) z q[2];"),
    "correction without its condition": teleport(corrections="«if(b==1) ¦»x q[2];\nif(a==1) z q[2];"),
    "missing before a measurement": teleport(hadamard="«h q[0];¦»"),
    "correction on one bit of a version 2 register": V2
    + "qreg q[3]; creg c[2];\nry(1.1) q[0];\nh q[1];\ncx q[1],q[2];\ncx q[0],q[1];\nh q[0];\nmeasure q[0] -> c[0];\n"
    + "measure q[1] -> c[1];\nif(c==2) x q[2];\nif(c==3) x q[2];\n«if(c==1) z q[2];\nif(c==3) z q[2];\n¦»"
    + "assert-eq q[2] { ry(1.1) q[2]; }\n",
    "measured too early": V3
    + "qubit[2] q;\nbit c;\nh q[0];\ncx q[0], q[1];\n«h q[0];\nc = measure q[0];¦c = measure q[0];\nh q[0];»\n"
    + "if (c) z q[1];\nassert-eq q[1] { |0> + |1> }\n",
    "missing reset": V3
    + "qubit[2] q;\nbit c;\nh q[0];\nc = measure q[0];\n«reset q[0];\n¦»h q[0];\ncx q[0], q[1];\n"
    + "assert-eq q { |00> + |11> }\n",
    "repeat until success": V3
    + "qubit[2] q;\nbit c = 1;\nwhile (c) {\n  reset q;\n  h q[0];\n  cx q[0], q[1];\n  c = measure q[0];\n}\n"
    + "«h¦x» q[1];\nassert-eq q[1] { |0> + |1> }\n",
    "two faults, one assertion": V3
    + "qubit[4] q;\nry(0.7) q;\ncx «q[0], q[1]¦q[1], q[0]»;\nrz(0.4) q[1];\ncx q[1], q[2];\nrx(«1.1¦0.6») q[2];\n"
    + "cx q[2], q[3];\nassert-eq q { ry(0.7) q; cx q[0], q[1]; "
    + "rz(0.4) q[1]; cx q[1], q[2]; rx(1.1) q[2]; cx q[2], q[3]; }\n",
    "two faults that leave no overlap": V2
    + "qreg q[4];\n«x q[0];\n¦»x q[1];\nccx q[0],q[1],q[2];\n«x¦z» q[3];\nassert-eq q { |1111> }\n",
    "three faults, three assertions": V3
    + "qubit[3] q;\n«h¦x» q[0];\nassert-eq q[0] { |0> + |1> }\ncx «q[0], q[1]¦q[1], q[0]»;\nassert-ent q[0], q[1];\n"
    + "«cx q[1], q[2];\n¦»assert-eq q { |000> + |111> }\n",
    "sixteen qubits": chain(16, "cx «q[8], q[9]¦q[9], q[8]»;\n"),
    "too wide for a vector": chain(40, "«cx q[20], q[21];\n¦»"),
    "a wide W state": V3
    + "qubit[20] q;\nx q[0];\n"
    + "".join(
        f"cry(2 * arccos(sqrt(1.0 / {20 - k}))) q[{k}], q[{k + 1}];\n"
        f"«¦{'s q[15];' * (k == 15)}»cx q[{k + 1}], q[{k}];\n"
        for k in range(19)
    )
    + f"assert-eq q {{ {' + '.join(f'|{1 << k:020b}>' for k in range(20))} }}\n",
    "a wide loop that stops short": V3
    + "qubit[24] q;\nh q[0:10];\nfor int i in [0:10] { cx q[i], q[i + 12]; }\n"
    + "for int i in [10:-1:«1¦2»] { cx q[i], q[i + 12]; }\ncx q[0], q[12];\nh q[0:10];\n"
    + f"assert-eq q {{ |{'0' * 24}> }}\n",
    "wide, with an assertion in the loop": V3
    + "qubit[4] q;\nqubit[14] w;\ngate oracle a, b, c, d, e { ccx a, b, e; ctrl @ cz e, c, d; ccx a, b, e; }\nh q;\n"
    + "for int k in [1:3] {\n  x q[1]; x q[2];\n  oracle q[0], q[1], q[2], q[3], w[0];\n  x q[1];« x q[2];¦»\n"
    + "  h q; x q;\n  oracle q[0], q[1], q[2], q[3], w[0];\n  x q; h q;\n"
    + f"  assert-eq w {{ |{'0' * 14}> }}\n}}\nassert-eq 0.97, q {{ |1001> }}\n",
    "wide, with an oracle": V2
    + "qreg q[30]; qreg f[1];\nx f[0];\nh f[0];\nh q;\n"
    + "".join("«cx q[17],f[0];\n¦»" if k == 17 else f"cx q[{k}],f[0];\n" for k in range(30))
    + f"h q;\nassert-eq q {{ |{'1' * 30}> }}\n",
}
# Here another edit, which is as plain, gives the very same circuit.
TIED = {"threshold", "operands of a call", "missing in a loop"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_first_repair_undoes_the_fault(name):
    assert qdebug.check(working(PROGRAMS[name])).ok
    result = find_repairs(qdebug.load(broken(PROGRAMS[name])), Options(), seconds=300, most_repairs=3)
    assert result.status == "fail"
    leading = result.repairs if name in TIED else result.repairs[:1]
    assert statements(working(PROGRAMS[name])) in [statements(repair.source) for repair in leading]
    assert all(qdebug.check(repair.source).ok for repair in result.repairs)
