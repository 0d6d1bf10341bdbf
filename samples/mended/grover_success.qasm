// Grover's search for 11 among sixteen values. Three rounds find it most often.
OPENQASM 3.0;
include "stdgates.inc";

qubit[4] q;
bit[4] found;

h q;
assert-that prob(q == 11) ~= 1/16;

for int round in [1:3] {
  x q[2];
  ctrl(3) @ z q[0], q[1], q[2], q[3];
  x q[2];

  h q;
  x q;
  ctrl(3) @ z q[0], q[1], q[2], q[3];
  x q;
  h q;
}

assert-that prob(q == 11) >= 0.95;
found = measure q;
