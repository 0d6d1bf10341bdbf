// Against the real `qdebug test`, which must be on PATH.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { after, test } from "node:test";
import { declaredInputs, flagsFor, forEditor } from "../../src/commands/arguments";
import { run } from "../../src/installation/processes";
import { CoveredFiles, missesOf } from "../../src/testing/coverage";
import { outcomeOf, type Report } from "../../src/testing/report";

const cwd = mkdtempSync(path.join(tmpdir(), "qdebug-testing-"));
after(() => rmSync(cwd, { recursive: true }));
writeFileSync(path.join(cwd, "copy.inc"), "def copy(qubit a, qubit b) {\n  cx a, b;\n}\n");

async function reportOn(lines: string[], ...flags: string[]): Promise<Report> {
  writeFileSync(path.join(cwd, "a.qasm"), ['include "stdgates.inc"; include "copy.inc";', ...lines].join("\n"));
  const { stdout } = await run({ executable: "qdebug", args: ["test", "a.qasm", "--format=json", ...flags] }, { cwd });
  return JSON.parse(stdout) as Report;
}

test("each test gets its own status, and a failure its line and causes", async () => {
  const report = await reportOn([
    "def test_a() { qubit q; h q; assert-sup q; }",
    "def test_ab() { qubit[2] q; cx q[0], q[1];",
    "  assert-ent q; }",
    "def test_skipped() {\n//% backend hardware\n}",
  ]);
  const statuses = ["test_a", "test_ab", "test_skipped", "test_gone"].map((name) => outcomeOf(name, report).status);
  assert.deepEqual(statuses, ["pass", "fail", "skip", "error"]);
  const [problem, ...others] = outcomeOf("test_ab", report).problems;
  assert.equal(problem?.line, 4);
  assert.match(problem.message, /not entangled[^]*line 3: never acts/);
  assert.deepEqual(others, []);
});

test("a syntax error is the error of each test in the file", async () => {
  const { status, problems } = outcomeOf("test_a", await reportOn(["def test_a() { qubit q; }", "gate {"]));
  assert.equal(status, "error");
  assert.equal(problems[0]?.line, 3);
});

test("the coverage of a shared file adds up over runs", async () => {
  const covered = new CoveredFiles();
  const branchesAfter = async (gate: string) => {
    const { coverage } = await reportOn([`def test_a() { qubit a; qubit b; ${gate} a; copy(a, b); }`], "--cov");
    assert.ok(coverage);
    covered.add(coverage, cwd);
    const branches = covered.files.get(path.join(cwd, "copy.inc"))?.get(2)?.branches.values() ?? [];
    return [...branches].filter(({ taken }) => taken).map(({ label }) => label);
  };
  assert.deepEqual(await branchesAfter("x"), ["cx acts"]);
  assert.deepEqual(await branchesAfter("z"), ["cx is held back by a", "cx acts"]);
});

test("a line's misses are the command's sentences, until some run covers them", async () => {
  const covered = new CoveredFiles();
  const missesAfter = async (gate: string) => {
    const { coverage } = await reportOn([`def test_a() { qubit a; qubit b; ${gate} a; copy(a, b); }`], "--cov");
    assert.ok(coverage);
    covered.add(coverage, cwd);
    const line = covered.files.get(path.join(cwd, "copy.inc"))?.get(2);
    return line && missesOf(line);
  };
  assert.deepEqual(await missesAfter("z"), ["`cx` never acts: a is never 1"]);
  assert.deepEqual(await missesAfter("x"), []);
});

test("a cause in an included file names it, and a missing input names the setting", async () => {
  const failing = await reportOn(["def test_a() { qubit[2] q; copy(q[0], q[1]); assert-ent q; }"]);
  assert.match(outcomeOf("test_a", failing).problems[0]?.message ?? "", /line 2 of copy\.inc: never acts/);
  const lacking = await reportOn(["input float θ; def test_a() { qubit q; rx(θ) q; }"]);
  const [problem] = outcomeOf("test_a", lacking).problems;
  assert.match(forEditor(problem?.message ?? ""), /give one as \{"θ": VALUE\} in the setting qdebug\.inputs/);
});

test("a program gets the inputs that it declares, and no others", async () => {
  const lines = [
    "input float[64] θ; input array[int[8], 2] ks; input bool on; // input int n;",
    "def test_a() { qubit q; if (on) rx(θ * ks[1]) q; assert-eq q { |1> } }",
  ];
  const inputs = declaredInputs({ θ: "pi/2", ks: [1, 2], on: true, n: 3, q: 1 }, lines.join("\n"));
  assert.deepEqual(Object.keys(inputs), ["θ", "ks", "on"]);
  const report = await reportOn(lines, ...flagsFor({ engine: "dense", inputs, includeDirs: [cwd] }));
  assert.deepEqual(outcomeOf("test_a", report).problems, []);
});
