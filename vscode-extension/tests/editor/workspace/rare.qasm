include "stdgates.inc";
input float theta;
qubit q;
ry(theta) q;
bit b = measure q;
assert-eq q { |0> }
