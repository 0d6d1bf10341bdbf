// Grover's search for 101 among eight values, in two rounds.
OPENQASM 3.0;
include "stdgates.inc";

gate mark low, middle, high, answer {
  x middle;
  ctrl(2) @ x middle, high, answer;
  x middle;
}

gate reflect a, b, c {
  h a; h b; h c;
  negctrl(3) @ gphase(pi) a, b, c;
  h a; h b; h c;
}

qubit[3] search;
qubit answer;
bit[3] found;

x answer;
h answer;
h search;

mark search[0], search[1], search[2], answer;
assert-ent search;
reflect search[0], search[1], search[2];
mark search[0], search[1], search[2], answer;
reflect search[0], search[1], search[2];

assert-eq 0.97, search { |101> }
found = measure search;
