// Editing, saving, restarting and switching, round a session or a test run. Nothing is saved unless it says so.
import assert from "node:assert/strict";
import { readFileSync, renameSync } from "node:fs";
import { until } from "./waiting";
import type { Scenarios, Workbench } from "./workbench";

const HEAD = 'OPENQASM 3.0;\ninclude "stdgates.inc";\n';
const STEPS = `${HEAD}qubit[3] q;\nh q[0];\nx q[1];\ny q[2];\nz q[0];\ns q[1];\n`;
const TELEPORTATION = readFileSync("../samples/broken/teleportation.qasm", "utf8");
const BELL = "def bell(qubit a, qubit b) {\n  h a;\n  cx a, b;\n}\n";
const testOfBell = (name: string, include: string) =>
  `${HEAD}include "${include}";\n\ndef ${name}() {\n  qubit[2] q;\n  bell(q[0], q[1]);\n  assert-ent q;\n}\n`;

async function stopAt(code: Workbench, name: string, text: string, statement: string): Promise<string> {
  const file = await code.openNew(name, text);
  await code.breakAt(statement);
  await code.page.keyboard.press("F5");
  await code.stoppedAt(statement);
  return file;
}

async function showTests(code: Workbench, file: string): Promise<void> {
  await code.command("Testing: Focus on Test Explorer View");
  await code.expand(new RegExp(`^${file}`), ".test-explorer");
}

export const lifeCycle: Scenarios = {
  async "keys stay in the panel after a click on a gate"(code) {
    await stopAt(code, "keys.qasm", STEPS, "h q[0];");
    await (await code.seeInWebview(".gate.pending", "y q[2]")).click();
    await code.stoppedAt("y q[2];");
    await code.seeInWebview(".gate.done", "x q[1]");
    await code.page.keyboard.press("Shift+Enter");
    await code.stoppedAt("z q[0];");
    assert.equal(await code.page.locator(".tab.dirty, .selected-text").count(), 0);
  },

  async "keys stay in the console after :back"(code) {
    await stopAt(code, "console.qasm", STEPS, "y q[2];");
    await code.enterInConsole(":back");
    await code.stoppedAt("x q[1];");
    await code.seeInWebview("header", "console.qasm:5");
    await code.page.keyboard.insertText("6 * 7");
    await code.page.keyboard.press("Enter");
    await code.see(".repl .evaluation-result", "42");
    assert.equal(await code.page.locator(".tab.dirty, .selected-text").count(), 0);
  },

  async "a test with unsaved edits runs"(code) {
    await code.openNew("unsaved.qasm", `${HEAD}def test_unsaved() {\n  qubit q;\n  h q;\n  assert-sup q;\n}\n`);
    await showTests(code, "unsaved");
    await code.replaceLine("h q;", "x q;");
    await code.click(".editor-instance .testing-run-glyph");
    await code.see(".test-explorer [aria-label^='test_unsaved (Failed)']");
    await code.replaceLine("x q;", "sx q;");
    await code.command("Test: Run All Tests");
    await code.see(".test-explorer [aria-label^='test_unsaved (Passed)']");
  },

  async "commands judge the unsaved text of an include"(code) {
    const program = code.write(
      "included.qasm",
      `${testOfBell("test_included", "pair.inc")}qubit[2] r;\nbell(r[0], r[1]);\nassert-ent r;\n`,
    );
    await code.openNew("pair.inc", BELL);
    await code.replaceLine("h a;", "z a;");
    await code.open("included.qasm", program);
    await code.click(".codelens-decoration a", "Run test");
    await showTests(code, "included");
    await code.see(".test-explorer [aria-label^='test_included (Failed)']");
    await code.open("pair.inc");
    await code.replaceLine("z a;", "h a;");
    await code.open("included.qasm");
    await code.command("qdebug: Check Assertions");
    await code.see(".xterm-rows", /1 passed.*Exit code 0/);
  },

  async "the position and the breakpoints follow an edit, and a notice offers to restart"(code) {
    await stopAt(code, "edited.qasm", STEPS, "h q[0];");
    await code.breakAt("s q[1];");
    await code.replaceLine("qubit[3] q;", "qubit[3] q;\n// a note\nt q[2];");
    await code.page.keyboard.press("F10");
    await code.stoppedAt("x q[1];");
    await code.page.keyboard.press("Control+S");
    await code.gone(".tab.dirty");
    await code.page.keyboard.press("F10");
    await code.stoppedAt("y q[2];");
    await code.page.keyboard.press("F5");
    await code.stoppedAt("s q[1];");
    await code.seeInWebview(".gate.done", "z q[0]");
    await code.see(".notification-toast", "edited.qasm has changed");
    await code.click(".notification-toast .monaco-button", "Restart");
    await code.stoppedAt("h q[0];");
    await code.seeInWebview(".gate.done", "t q[2]");
  },

  async "the project's settings serve the editor, the tests and the debugger, until a setting replaces them"(code) {
    code.write("pyproject.toml", '[tool.qdebug]\ninclude-dir = ["lib"]\nengine = "stabilizer"\n');
    code.write("lib/bell.inc", BELL);
    await code.openNew("tests/project.qasm", testOfBell("test_project", "bell.inc"));
    await code.see(".view-line", /assert-ent\sq;.*✓/);
    await code.click(".codelens-decoration a", "Run test");
    await code.see(".editor-instance .codicon-testing-passed-icon");
    await code.breakAt("assert-ent q;");
    await code.click(".codelens-decoration a", "Debug test");
    await code.seeInWebview("#amplitudes tr", /\|11⟩.*50%/);
    await code.stopDebugging();

    await code.openNew("tests/engine.qasm", `${HEAD}qubit q;\nrx(1) q;\nassert-sup q;\n`);
    await code.see(".squiggly-info");
    await code.setInWorkspace({ "qdebug.engine": "auto" });
    await code.open("engine.qasm");
    await code.see(".view-line", /assert-sup\sq;.*✓/);
    await code.command("qdebug: Check Assertions");
    await code.see(".xterm-rows", /1 passed.*Exit code 0/);
    await code.setInWorkspace({});
  },

  async "a failure inside a test is debugged in that test"(code) {
    await code.openNew("inner.qasm", `${HEAD}def test_inner() {\n  qubit q;\n  assert-sup q;\n}\n`);
    await code.debugFailureOn("assert-sup q;");
    await code.see(".exception-widget", /only one outcome/);
    await code.see(".debug-call-stack .monaco-list-row", /^test_inner/);
  },

  async "tests follow a renamed folder"(code) {
    const file = code.write("before/moved.qasm", `${HEAD}def test_moved() {\n  qubit q;\n}\n`);
    await code.command("Testing: Focus on Test Explorer View");
    await code.command("Test: Refresh Tests");
    await code.see(".test-explorer .monaco-list-row", /^moved\.qasm.*before/);
    const folder = file.replace(/\/moved\.qasm$/, "");
    renameSync(folder, folder.replace(/before$/, "after"));
    await code.see(".test-explorer .monaco-list-row", /^moved\.qasm.*after/);
    await code.gone(".test-explorer .monaco-list-row", /^moved\.qasm.*before/);
  },

  async "with two sessions, the panel shows the one in the Variables view"(code) {
    await stopAt(code, "first.qasm", `${HEAD}qubit one;\nh one;\n`, "h one;");
    await code.expand(/^Qubits/);
    await code.openNew("second.qasm", `${HEAD}qubit two;\nx two;\n`);
    await code.command("qdebug: Debug Program");
    await code.see(".debug-call-stack .monaco-list-row", /^second\.qasm.*End of the program/i);
    await code.variable(/^one/);
    // A step shows which session the panel follows now that the second has stopped.
    await code.command("qdebug: Step Back Into");
    await code.seeInWebview("header", "first.qasm:3");

    await code.expand(/^second\.qasm/, ".debug-call-stack");
    await code.click(".debug-call-stack .monaco-list-row", /^main.*second\.qasm/);
    await code.seeInWebview(".gate", "x two");
    await code.expand(/^Qubits/);
    await code.variable(/^two/);
  },

  async "F5 takes a failing run, and says so"(code) {
    await code.openNew("teleportation.qasm", TELEPORTATION);
    await code.page.keyboard.press("F5");
    await code.see(".exception-widget", /is not the expected one/);
    await code.seeInWebview("header", /takes the outcomes with which the assertion at teleportation\.qasm:\d+ fails/);
  },

  async "the banners go when a gate from the console mends the failure"(code) {
    await code.openNew("mended.qasm", `${HEAD}qubit q;\nqubit spare;\nx spare;\nassert-sup q;\n`);
    await code.page.keyboard.press("F5");
    await code.see(".exception-widget");
    await code.seeInWebview(".failure");
    await code.enterInConsole("h q");
    await code.seeInWebview(".gate.done", "h q");
    assert.equal(await code.webview.locator(".failure").count(), 0);
    await code.gone(".exception-widget");
    await until("nothing is dimmed", async () => (await code.opacityOf("x spare;")) === 1);
  },

  async "a hover shows the one qubit under the pointer"(code) {
    await stopAt(code, "hover.qasm", STEPS, "z q[0];");
    await code.hoverUntil("x q[1];", 2, ".debug-hover-widget", /P\(1\)\s=\s1/);
  },

  async "a restart with an error keeps the session"(code) {
    await stopAt(code, "restarted.qasm", STEPS, "x q[1];");
    await code.replaceLine("z q[0];", "z q[0]");
    await code.command("Debug: Restart");
    await code.see(".notification-toast", /restarted\.qasm:7/);
    await code.command("Debug: Step Over");
    await code.stoppedAt("y q[2];");
    await code.stopDebugging();
    await code.replaceLine("z q[0]", "z q[0];");
    await code.page.keyboard.press("F5");
    await code.stoppedAt("x q[1];");
  },
};
