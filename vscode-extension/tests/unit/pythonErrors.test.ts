import assert from "node:assert/strict";
import { test } from "node:test";
import { pythonMessage } from "../../src/debugging/pythonErrors";

test("qdebug's errors lose their wrapping, and others keep it", () => {
  assert.equal(pythonMessage(`InputError('unsupported-input', "Cirq's noise, say", None, None)`), "Cirq's noise, say");
  assert.equal(pythonMessage(String.raw`LimitError('limit', 'it\'s "big"', None, 'help')`), `it's "big"`);
  assert.equal(pythonMessage(`NameError("name 'x' is not defined")`), `NameError("name 'x' is not defined")`);
});
