// A program with its tests: run `qdebug test samples/tests --cov`.
OPENQASM 3.0;
include "stdgates.inc";

def entangle(qubit[2] pair) {
  h pair[0];
  cx pair[0], pair[1];
}

def copy_if_both(qubit[2] pair, qubit flag) {
  ccx pair[0], pair[1], flag;
}

def test_outcomes_agree() {
  //% shots 4096
  //% seed 1
  qubit[2] q;
  bit[2] m;
  entangle(q);
  assert-ent q;
  m = measure q;
  //% expect distribution ref {"00": 0.5, "11": 0.5}
  //% expect distribution hellinger <= 0.03
  //% expect correlation m[0] m[1] ~= 1 atol=0.001
  //% expect depth <= 3
}

def test_flag_follows_the_pair() {
  //% backend noisy
  //% seed 1
  qubit[2] q;
  qubit flag;
  bit[3] m;
  entangle(q);
  copy_if_both(q, flag);
  m[0:1] = measure q;
  m[2] = measure flag;
  //% expect fidelity >= 0.95
  //% expect marginal m[2] p1 ~= 0.5 atol=0.06
}
