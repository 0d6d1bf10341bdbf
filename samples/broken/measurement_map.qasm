// Bernstein and Vazirani's algorithm reads the secret 0011 with one query.
OPENQASM 3.0;
include "stdgates.inc";

qubit[4] q;
qubit answer;
bit[4] secret;

x answer;
h answer;
h q;
cx q[0], answer;
cx q[1], answer;
h q;
assert-that prob(q == "0011") ~= 1;

secret[0] = measure q[0];
secret[2] = measure q[1];
secret[1] = measure q[2];
secret[3] = measure q[3];
assert-counts secret { "0011": 1 }
