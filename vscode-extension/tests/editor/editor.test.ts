import assert from "node:assert/strict";
import { after, afterEach, before, describe, it } from "node:test";
import { until } from "./waiting";
import { Workbench } from "./workbench";

describe("in a real VS Code", () => {
  let code: Workbench;
  before(async () => (code = await Workbench.start({ trusted: true })));
  afterEach((test) => code.screenshot(`after ${test.name}`));
  after(() => code.stop());

  it("steps forwards and backwards, and stops on a failed assertion", async () => {
    await code.open("teleport.qasm");
    await code.see(".statusbar-item", "OpenQASM");
    await code.putCursorOn("bell alice, bob;");
    await code.page.keyboard.press("F9");
    await code.see(".codicon-debug-breakpoint");
    await code.page.keyboard.press("F5");
    await code.stoppedAt("bell alice, bob;");
    await code.expand(/^Qubits/);
    await code.variable(/^message.*0\.3188/);

    await code.page.keyboard.press("F11");
    await code.stoppedAt("h a;");
    await code.see(".debug-call-stack .monaco-list-row", /^bell/);
    await code.page.keyboard.press("Shift+F11");
    await code.stoppedAt("assert-ent alice, bob;");
    for (const next of ["cx message, alice;", "h message;", "measure message;", "measure alice;"]) {
      await code.page.keyboard.press("F10");
      await code.stoppedAt(next);
    }
    await code.variable(/^message.*\|[01]>/);
    await code.click(".codicon-debug-step-back");
    await code.stoppedAt("measure message;");
    await code.variable(/^message.*0\.5/);

    await code.page.keyboard.press("F5");
    await code.stoppedAt("assert-eq bob");
    await code.see(".exception-widget", /is not the expected one/);
    await until("the spare qubit's lines are dimmed", async () => (await code.opacityOf("h spare;")) < 0.5);
    assert.equal(await code.opacityOf("h message;"), 1);
    await code.screenshot("debugger");

    await code.page.keyboard.press("Shift+F5");
    await until("nothing is dimmed", async () => (await code.opacityOf("h spare;")) === 1);
  });
});
