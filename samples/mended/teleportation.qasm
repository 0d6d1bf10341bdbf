// Alice sends Bob one qubit, with a Bell pair and two classical bits.
OPENQASM 3.0;
include "stdgates.inc";

qubit message;
qubit alice;
qubit bob;
bit phase_flip;
bit bit_flip;

u3(0.8, 0.5, 0) message;

h alice;
cx alice, bob;
assert-ent alice, bob;

cx message, alice;
h message;
phase_flip = measure message;
bit_flip = measure alice;

if (bit_flip) x bob;
if (phase_flip) z bob;

assert-eq bob { u3(0.8, 0.5, 0) bob; }
