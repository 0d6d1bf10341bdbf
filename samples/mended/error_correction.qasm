// The three-qubit bit-flip code undoes a flip of any one qubit.
OPENQASM 3.0;
include "stdgates.inc";

def parity(qubit left, qubit right, qubit probe) -> bit {
  reset probe;
  cx left, probe;
  cx right, probe;
  return measure probe;
}

qubit[3] data;
qubit probe;
bit[2] syndrome;

ry(2 * arccos(0.6)) data[0];
cx data[0], data[1];
cx data[0], data[2];

for int victim in [0:2] {
  rx(1.0) data[victim];  // Noise: the syndrome turns it into a flip, or into nothing.

  syndrome[0] = parity(data[0], data[1], probe);
  syndrome[1] = parity(data[1], data[2], probe);
  if (syndrome == 1) x data[0];
  if (syndrome == 3) x data[1];
  if (syndrome == 2) x data[2];

  assert-eq data { 0.6|000> + 0.8|111> }
}
