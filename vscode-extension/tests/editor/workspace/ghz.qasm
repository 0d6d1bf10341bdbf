OPENQASM 3.0;
include "stdgates.inc";

qubit[3] q;
h q[0];
cx q[0], q[1];
cx q[2], q[1];

assert-ent q;
assert-eq q { |000> + |111> }
