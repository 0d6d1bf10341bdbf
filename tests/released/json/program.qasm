OPENQASM 3.0;
include "stdgates.inc";
qubit[3] q;
bit[2] c;
h q[0];
cx q[1], q[0];
assert-eq q[0] { |0> + |1> }
assert-ent q[0], q[1];
c = measure q[0:1];

def test_flip() {
  qubit a;
  x a;
  bit[1] m = measure a;
  //% shots 10
  //% expect output m == 1
}
