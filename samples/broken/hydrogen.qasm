// The ground state of a hydrogen molecule at 0.735 Å, in the STO-3G basis. Each qubit is a spin orbital.
OPENQASM 3.0;
include "stdgates.inc";

qubit[4] q;

// Both electrons start in the bonding orbital.
x q[0];
x q[2];

// A little of the state moves them both to the antibonding one.
ry(0.2235) q[1];
cx q[1], q[3];
cx q[1], q[0];
cx q[1], q[2];

assert-that prob(popcount(q) == 2) ~= 1;

// The energy in hartrees, with the repulsion of the nuclei.
assert-that expval(
  -0.090579
  + 0.172184 * (Z(q[0]) + Z(q[2])) - 0.225753 * (Z(q[1]) + Z(q[3]))
  + 0.120913 * (Z(q[0:1]) + Z(q[2:3]))
  + 0.168928 * Z(q[0], q[2]) + 0.174643 * Z(q[1], q[3])
  + 0.166145 * (Z(q[0], q[3]) + Z(q[1], q[2]))
  + 0.045233 * (X(q[0:1]) + Y(q[0:1])) * (X(q[2:3]) + Y(q[2:3]))
) ~= -1.1373 atol=1e-4;
