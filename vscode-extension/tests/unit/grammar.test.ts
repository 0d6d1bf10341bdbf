import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { createOnigScanner, createOnigString, loadWASM } from "vscode-oniguruma";
import { parseRawGrammar, Registry } from "vscode-textmate";

const FILES: Record<string, string> = { "source.qasm": "openqasm", "source.quil": "quil", "source.stim": "stim" };
const registry = new Registry({
  onigLib: loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"))).then(() => ({
    createOnigScanner,
    createOnigString,
  })),
  loadGrammar(scope) {
    const file = `syntaxes/${FILES[scope] ?? scope}.tmLanguage.json`;
    return Promise.resolve(parseRawGrammar(readFileSync(file, "utf8"), file));
  },
});

const CASES: [grammar: string, line: string, scopes: Record<string, string>][] = [
  [
    "qasm",
    "assert-eq 0.9, q { |01> + i|10> }",
    {
      "assert-eq": "keyword.control.assertion",
      "0.9": "constant.numeric",
      "|01>": "constant.other.ket",
      q: "variable",
    },
  ],
  [
    "qasm",
    "//% assert-ent a, b; // why",
    { "//%": "keyword.other.pragma", "assert-ent": "keyword.control.assertion", "// why": "comment" },
  ],
  ["qasm", "//% shots 4096", { shots: "keyword.other.setting", "4096": "constant.numeric" }],
  [
    "qasm",
    '//% expect probability "00" ~= 0.5',
    { expect: "keyword.control", probability: "support.function", '"00"': "string" },
  ],
  ["qasm", "// assert-ent q;", { "// assert-ent q;": "comment" }],
  [
    "qasm",
    "gate bell a, b { cx a, b; }",
    { gate: "storage.type", bell: "entity.name.function", cx: "entity.name.function", a: "variable" },
  ],
  [
    "qasm",
    "ctrl(2) @ rz(π/2) q1, $3;",
    {
      ctrl: "storage.modifier",
      rz: "entity.name.function",
      π: "constant.language",
      q1: "variable",
      $3: "variable.language",
    },
  ],
  [
    "qasm",
    "for int k in [0:3] h x;",
    { for: "keyword.control", int: "storage.type", k: "variable", h: "entity.name.function", x: "variable" },
  ],
  ["qasm", 'include "a//b.inc";', { '"a//b.inc"': "string" }],
  ["quil", "PRAGMA ASSERT-THAT 0", { "ASSERT-THAT": "keyword.control" }],
  ["stim", "DETECTOR(1, 2) rec[-1]", { DETECTOR: "keyword.control.assertion", rec: "variable.language" }],
  ["quil", "CNOT 0 1 # assert-ent 0, 1", { CNOT: "entity.name.function", "assert-ent": "keyword.control.assertion" }],
];

for (const [language, line, expected] of CASES) {
  test(`highlights ${line}`, async () => {
    const grammar = await registry.loadGrammar(`source.${language}`);
    assert.ok(grammar);
    const { tokens } = grammar.tokenizeLine(line, null);
    for (const [text, scope] of Object.entries(expected)) {
      const actual = tokens.find((token) => line.slice(token.startIndex, token.endIndex) === text)?.scopes.at(-1);
      assert.ok(actual?.startsWith(scope), `${text} is ${String(actual)}, not ${scope}`);
    }
  });
}
