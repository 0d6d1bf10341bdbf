import assert from "node:assert/strict";
import { test } from "node:test";
import { referenceAt } from "../../src/debugging/references";

test("a hover takes a name with its subscripts, or the name inside a subscript", () => {
  const line = "  cx q[2], θs[ks[i] + 1][0:3], $0;";
  const at = (text: string) => line.slice(...(referenceAt(line, line.indexOf(text)) ?? [0, 0]));
  const whole = "θs[ks[i] + 1][0:3]";
  assert.deepEqual(["q", "2", "θ", "ks", "i", "3", "$", " "].map(at), [
    "q[2]",
    "q[2]",
    whole,
    "ks[i]",
    "i",
    whole,
    "$0",
    "",
  ]);
});
