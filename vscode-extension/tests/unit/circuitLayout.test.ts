import assert from "node:assert/strict";
import { test } from "node:test";
import type { Gate } from "../../src/debugging/protocol";
import { layOut } from "../../src/drawing/circuitLayout";

const place = { source: { name: "a.qasm" }, line: 1, column: 1, endLine: 1, endColumn: 2 };
const wires = [2, 3, 5, 8, 13, 21].map((index) => ({ index, name: `q[${index}]` }));

function gate(id: number, label: string, [target, ...controls]: number[], done: boolean): Gate {
  const qubits = { targets: target === undefined ? [] : [target], controls, negated: [] };
  const classical = { outcome: null, forced: null, bit: null, condition: null };
  return { id, kind: "gate", name: label, label, text: label, ...qubits, ...classical, done, inCone: null, place };
}

const laidOut = (gates: Gate[]) => layOut({ gates, wires, forced: [], moreBefore: false, moreAfter: false });

test("gates keep their order, do not overlap, and stay on their side of the cursor", () => {
  let seed = 1;
  const below = (limit: number) => (seed = (seed * 48271) % 2147483647) % limit;
  for (let round = 0; round < 50; round++) {
    const ran = below(31);
    const gates = Array.from({ length: 30 }, (_, id) => {
      const qubits = new Set(Array.from({ length: 1 + below(3) }, () => wires[below(wires.length)]?.index ?? 2));
      return gate(id, below(2) ? "x" : "rz(0.125)", [...qubits], id < ran);
    });
    const { placed, cursor, width } = laidOut(gates);
    assert.equal(placed.length, gates.length);
    for (const a of placed) {
      const [left, right] = [a.x - a.width / 2, a.x + a.width / 2];
      assert.ok(a.gate.done ? left > 0 && right < cursor : left > cursor && right < width);
      const later = placed.filter((b) => b.gate.id > a.gate.id && b.firstRow <= a.lastRow && a.firstRow <= b.lastRow);
      assert.ok(later.every((b) => b.x - b.width / 2 > right));
    }
  }
});

test("gates on separate wires share a column, and a global phase is not drawn", () => {
  const { placed } = laidOut([gate(0, "h", [2], true), gate(1, "gphase(1)", [], true), gate(2, "h", [21], true)]);
  assert.equal(placed.length, 2);
  assert.equal(placed[0]?.x, placed[1]?.x);
});

test("a conditional gate comes after the measurement that it reads, whether or not that has a bit", () => {
  for (const bit of ["m", null]) {
    const measurement: Gate = { ...gate(1, "measure", [2], true), kind: "measure", bit };
    const condition = { text: "m", measurements: [1], bits: bit ? [bit] : [] };
    const { placed, bits } = laidOut([
      gate(0, "h", [2], true),
      measurement,
      { ...gate(2, "z", [21], true), condition },
    ]);
    const [, measured, conditional] = placed;
    assert.ok(measured && conditional && conditional.x > measured.x);
    assert.deepEqual([conditional.caption, bits], ["if m", condition.bits]);
  }
});
