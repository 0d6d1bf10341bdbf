// Four qubits that are all 0 or all 1.
OPENQASM 3.0;
include "stdgates.inc";

qubit[4] q;

h q[0];
cx q[0], q[1];
cx q[1], q[2];
cx q[3], q[2];

assert-ent q;
assert-eq q { |0000> + |1111> }
