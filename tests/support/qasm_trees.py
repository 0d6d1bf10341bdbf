"""Reading OpenQASM from strings, and comparing the trees."""

from dataclasses import fields

from qdebug.language.program.expressions import Node
from qdebug.language.program.statements import ExpressionStatement
from qdebug.language.qasm.frontend import analyse
from qdebug.language.qasm.printer import Printer
from qdebug.language.source.text import Source, Span


def read(text, **options):
    return analyse(Source("test.qasm", text), **options)


def problems(text, **options):
    """The code of each diagnostic, with the text that it points at."""
    return [(found.code, found.span.text) for found in read(text, **options).diagnostics]


def format_statement(node):
    return Printer(3).statement(node)


def format_expression(node):
    return format_statement(ExpressionStatement(node.span, node)).removesuffix(";")


def shape(item, spans=False):
    """Nested tuples that are equal for equal trees."""
    if isinstance(item, Node):
        parts = [getattr(item, each.name) for each in fields(item) if each.init]
        return (type(item).__name__, *(shape(part, spans) for part in parts if spans or not isinstance(part, Span)))
    if isinstance(item, (tuple, list)):
        return tuple(shape(part, spans) for part in item)
    return (item.start, item.end) if isinstance(item, Span) else repr(item)


# Valid in the specification's own grammar, and with nearly every construct of it.
TOUR = """OPENQASM 3.0;
include "stdgates.inc";
pragma anything at all; {
const int[32] n = 0x2 + 0b1_0;  // four
input float[64] theta;
output bit[n] result;
qubit[n] q;
qubit spare;
creg old[2];
bit[4] pattern = "01_01";
uint[8] count = 0o17;
angle[16] turn = pi / 4;
complex[float[64]] z = 1.5 + 2e-1im;
bool done = !true || n >= 3 && count != 1;
duration wait = 100ns + 2 * 1.5 us;
stretch gap;
array[int[8], 2, 3] table = {{1, 2, 3}, {4, 5, -6}};
let pair = q[0:1] ++ q[{3}];
extern vote(bit[4], int) -> bit;
/* a block
   comment */
gate twist(a, b) x, y { rz(a / 2 - -b) x; inv @ pow(2) @ s y; gphase(a ** 2); }
def total(readonly array[int[8], #dim = 2] values, mutable array[int[8], 2, 3] copy, qubit[2] r) -> int {
  copy[0, 1] = values[1][2] << 1;
  reset r;
  return sizeof(values, 1) % 2;
}
defcalgrammar "openpulse";
cal { frame f = newframe(d0, 5e9, 0); }
defcal pulse $0 { play(f, { 1 }); }
@bind anything
ctrl(2) @ negctrl @ twist(theta, τ) q[0], q[1], spare, q[2], q[-1];
for uint i in [0:2:n - 1] { if (i == 0) continue; else if (bool(pattern[i])) { break; } else x q[i]; }
for int k in {1, 2} count += k ^ ~count & 3 | 1;
while (count > 0) count >>= 1;
switch (int(count)) { case 0, 1 { h q; } default { end; } }
box[wait] { delay[gap] q[0]; barrier q, spare; }
delay[durationof({ x $1; })] spare;
total(table, table, q[1:2]);
result = measure q;
measure q[0] -> old[1];
measure spare;
"""

ASSERTING = """qreg q[3];
const float s = 0.5;
gate bell a, b { h a; cx a, b; assert-ent a, b }
bell q[0], q[1];
assert-sup q[0:1], q[2]
//% assert-ineq s, q[0] { 0.707, -0.707i }
assert-eq 1/2, q { (|000> - i|011>)/sqrt(2) + 0.5*|100> };
//% assert-eq q[0], q[1] {
//%   qreg r[2];
//%   bell r[0], r[1];
//% }
if (s > 0) assert-eq q[2] { id q[2]; }
"""
