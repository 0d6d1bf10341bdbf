// Reads the phase 5/8 of a turn into three counting qubits.
OPENQASM 3.0;
include "stdgates.inc";

gate inverse_qft a, b, c {
  swap a, c;
  h a;
  cp(-pi/2) a, b;
  h b;
  cp(-pi/4) a, c;
  cp(-pi/2) b, c;
  h c;
}

qubit[3] count;
qubit eigenstate;
bit[3] eighths;

h count;
for int k in [0:2] {
  ctrl @ pow(2**k) @ p(2 * pi * 5 / 8) count[k], eigenstate;
}
assert-sup count;

inverse_qft count[0], count[1], count[2];
assert-eq count { |101> }
eighths = measure count;
