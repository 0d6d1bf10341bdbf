OPENQASM 3.0;
include "stdgates.inc";

qubit[300] q;
h q[0];
for int k in [1:299] {
  cx q[k - 1], q[k];
}
s q[299];
