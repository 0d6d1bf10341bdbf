// A ripple-carry adder: b becomes a + b, here for a = 3 and b = 1 or 5 at once.
OPENQASM 3.0;
include "stdgates.inc";

gate carry_up c, b, a {
  cx a, b;
  cx a, c;
  ccx c, b, a;
}

gate sum_down c, b, a {
  ccx c, b, a;
  cx a, c;
  cx c, b;
}

qubit scratch;
qubit[3] a;
qubit[4] b;

x a[0:1];
x b[0];
h b[2];

carry_up scratch, b[0], a[0];
for int k in [1:2] { carry_up a[k - 1], b[k], a[k]; }
cx a[2], b[3];
for int k in [2:-1:1] { sum_down a[k - 1], b[k], a[k]; }
sum_down scratch, b[0], a[0];

assert-eq b { |0100> + |1000> }
assert-eq scratch, a { |0110> }
