OPENQASM 3.0;
include "stdgates.inc";
qubit[3] q;
h q[0];
cx q[0], q[1];
cx q[1], q[2];
assert-ent q;
assert-eq 0.99, q { |000> + |111> }
bit[3] c = measure q;
