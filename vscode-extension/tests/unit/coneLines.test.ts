import assert from "node:assert/strict";
import { test } from "node:test";
import { linesOutside } from "../../src/debugging/coneLines";

test("the lines outside a cone come as runs", () => {
  assert.equal(linesOutside([5, 2, 3, 5], 8).join(" "), "1,1 4,4 6,8");
  assert.equal(linesOutside([], 3).join(" "), "1,3");
  assert.deepEqual(linesOutside([1, 2], 2), []);
});

test("lines past the end of the document are ignored", () => {
  assert.deepEqual(linesOutside([1, 9], 3), [[2, 3]]);
});
