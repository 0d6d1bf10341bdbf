import assert from "node:assert/strict";
import { test } from "node:test";
import { angle, complex, ketParts, percent, withFractionsOfPi } from "../../src/drawing/format";

test("nothing is rounded to impossible or certain", () => {
  assert.deepEqual([0, 1e-9, 0.5, 0.99999, 1 - 1e-16].map(percent), ["0%", "1.0e−7%", "50%", ">99.9%", "100%"]);
});

test("phases are fractions of π where they can be", () => {
  const turns = [-1e-17, 1, -1, 0.5, -0.75, 0.123, -0.99999];
  assert.deepEqual(
    turns.map((each) => angle(each * Math.PI)),
    ["0", "π", "π", "π/2", "−3π/4", "0.123π", "≈π"],
  );
});

test("a gate's angles are fractions of π only where all their digits agree", () => {
  assert.equal(withFractionsOfPi("u(1.5708, -2.35619, 3.14159)"), "u(π/2, -3π/4, π)");
  assert.equal(withFractionsOfPi("pow(0.5) @ p(1.57)"), "pow(0.5) @ p(1.57)");
  assert.equal(withFractionsOfPi("p(0.0981748)"), "p(π/32)");
});

test("a tiny amplitude keeps its digits, and loses its noise", () => {
  assert.equal(complex(2 ** -150, 1e-62), "7.0e−46");
  assert.equal(complex(1e-17, -Math.SQRT1_2), "−0.707i");
  assert.equal(complex(-0.342, -0.187), "−0.342−0.187i");
});

test("only a long ket is written with powers", () => {
  assert.deepEqual(ketParts(["00000001"]), [[{ text: "00000001", isShared: false }]]);
  assert.deepEqual(ketParts([`${"0".repeat(120)}101`]), [[{ text: "0¹²⁰101", isShared: false }]]);
});

test("the bits that tell kets apart are set off from those that they share", () => {
  const rows = ketParts(["0", "1"].map((bit) => `${"0".repeat(40)}${bit}${"0".repeat(59)}`));
  const written = rows.map((parts) => parts.map(({ text, isShared }) => (isShared ? text : `[${text}]`)).join(""));
  assert.deepEqual(written, ["0⁴⁰[0]0⁵⁹", "0⁴⁰[1]0⁵⁹"]);
});
