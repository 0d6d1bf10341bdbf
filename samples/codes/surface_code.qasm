// A rotated surface code keeps a logical |0> through d rounds of checks.
OPENQASM 3.0;
include "stdgates.inc";

const int d = 5;
qubit[d * d] data;
qubit helper;
bit[d * d - 1] syndrome;
bit[d * d - 1] previous;

// Measures X, or Z, on the data qubits at the corners of one square.
def check(qubit[d * d] grid, qubit a, int row, int column, bool is_x) -> bit {
  reset a;
  h a;
  for int r in [row:row + 1] {
    for int c in [column:column + 1] {
      if (r < 0 || r >= d || c < 0 || c >= d) continue;
      if (is_x) cx a, grid[r * d + c];
      else cz a, grid[r * d + c];
    }
  }
  h a;
  return measure a;
}

for int round in [1:d] {
  previous = syndrome;
  int k = 0;
  for int row in [-1:d - 1] {
    for int column in [-1:d - 1] {
      bool is_x = (row + column) % 2 == 0;
      // X checks stick out at the top and the bottom, and Z checks at the sides.
      if (is_x && (column < 0 || column == d - 1)) continue;
      if (!is_x && (row < 0 || row == d - 1)) continue;
      syndrome[k] = check(data, helper, row, column, is_x);
      k += 1;
    }
  }
  if (round > 1) assert-that syndrome == previous;
}
assert-that expval(Z(data[0:d - 1])) ~= 1;
