OPENQASM 3.0;
include "stdgates.inc";

def test_pair_agrees() {
  //% seed 1
  qubit[2] q;
  bit[2] m;
  h q[0];
  cx q[0], q[1];
  m = measure q;
  //% expect correlation m[0] m[1] ~= 1
}

def test_pair_is_entangled() {
  qubit[2] r;
  h r[0];
  cx r[1], r[0];
  assert-ent r;
}
