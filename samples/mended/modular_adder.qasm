// Adds a to b modulo 5, for a and b below 5. The flag that says whether to subtract 5 must be cleared again.
OPENQASM 3.0;
include "stdgates.inc";

gate majority c, b, a { cx a, b; cx a, c; ccx c, b, a; }
gate unmajority c, b, a { ccx c, b, a; cx a, c; cx c, b; }

// b becomes a + b, with `top` as its fourth bit.
gate add a0, a1, a2, b0, b1, b2, top, carry {
  majority carry, b0, a0;
  majority a0, b1, a1;
  majority a1, b2, a2;
  cx a2, top;
  unmajority a1, b2, a2;
  unmajority a0, b1, a1;
  unmajority carry, b0, a0;
}

def add_modulo(qubit[3] a, qubit[3] b, qubit[3] five, qubit top, qubit carry, qubit flag) {
  add a[0], a[1], a[2], b[0], b[1], b[2], top, carry;
  // Subtract 5, and note whether that went below 0.
  x five[{0, 2}];
  inv @ add five[0], five[1], five[2], b[0], b[1], b[2], top, carry;
  x five[{0, 2}];
  cx top, flag;
  // If so, add it back.
  cx flag, five[{0, 2}];
  add five[0], five[1], five[2], b[0], b[1], b[2], top, carry;
  cx flag, five[{0, 2}];
  // That happened exactly if the result is at least a.
  inv @ add a[0], a[1], a[2], b[0], b[1], b[2], top, carry;
  x flag;
  cx top, flag;
  add a[0], a[1], a[2], b[0], b[1], b[2], top, carry;
}

qubit[3] a;
qubit[3] b;
qubit[3] five;
qubit top;
qubit carry;
qubit flag;

assert-op a, b { add a[0], a[1], a[2], b[0], b[1], b[2], top, carry; } == { top = a + b > 7; b += a; }
assert-op a, b { add_modulo(a, b, five, top, carry, flag); } == { b = (a + b) % 5; } where a < 5 && b < 5;
