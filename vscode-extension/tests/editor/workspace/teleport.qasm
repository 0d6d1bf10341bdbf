// Teleportation with a wrong X correction.
OPENQASM 3.0;
include "stdgates.inc";

gate bell a, b {
  h a;
  cx a, b;
}

qubit message;
qubit alice;
qubit bob;
qubit spare;
bit[2] c;

u3(1.2, 0.8, 0) message;
x spare;
bell alice, bob;
assert-ent alice, bob;

cx message, alice;
h message;
c[0] = measure message;
c[1] = measure alice;
if (!c[1]) x bob;
if (c[0]) z bob;
h spare;

assert-eq bob { u3(1.2, 0.8, 0) bob; }
