import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import * as path from "node:path";
import { cutCells, showsPosition } from "./fitting";
import { until } from "./waiting";
import type { Scenarios } from "./workbench";

export const panel: Scenarios = {
  async "the panel follows a step, and a click on a gate goes there"(code) {
    await code.open("ghz.qasm");
    await code.breakAt("h q[0];");
    await code.page.keyboard.press("F5");
    await code.seeInWebview("#amplitudes tr", /\|000⟩.*100%/);
    await code.page.keyboard.press("F10");
    await code.seeInWebview("#amplitudes tr", /\|001⟩.*50%/);
    await code.seeInWebview("figure", /q\[0\].*50%/);
    assert.equal(await code.webview.locator(".graph").count(), 0);

    await (await code.seeInWebview(".gate.pending", "q[2], q[1]")).click();
    await code.stoppedAt("cx q[2], q[1];");
    await code.seeInWebview("#amplitudes tr", /\|011⟩.*50%/);
    await code.seeInWebview("#interactions", "1 pair among 2 of 3 qubits");
    await (await code.seeInWebview(".gate.done", "h q[0]")).click();
    await code.stoppedAt("h q[0];");
  },

  async "the panel pages through 300 qubits"(code) {
    await code.open("wide.qasm");
    await code.page.keyboard.press("F5");
    await code.seeInWebview("header", /End of the program.*300 qubits/);
    await code.seeInWebview("#amplitudes tr", /\|1³⁰⁰⟩.*50%.*π\/2/);
    assert.equal(await code.webview.locator("figure").count(), 24);
    await code.screenshot("wide");
    await (await code.seeInWebview("select")).selectOption("288");
    await code.seeInWebview("figure", /q\[299\].*entangled/);
    await (await code.seeInWebview(".graph")).scrollIntoViewIfNeeded();
    await code.screenshot("wide-graph");
  },

  async "the circuit has bits, conditions and a forced outcome"(code) {
    const lines = ["qubit a; qubit b; bit m;", "h a;", "m = measure a;", "if (m) x b;", "if (!m) z b;"];
    await code.openNew("steered.qasm", ['include "stdgates.inc";', ...lines].join("\n"));
    await code.breakAt("m = measure a;");
    await code.page.keyboard.press("F5");
    await code.stoppedAt("m = measure a;");
    await code.enterInConsole("force 1");
    await code.seeInWebview(".gate.pending", "forced to 1");
    await code.command("Debug: Continue");
    const measurement = await (await code.seeInWebview(".gate.done", "M=1")).boundingBox();
    const conditional = await (await code.seeInWebview(".gate.done", /x b.*if m$/s)).boundingBox();
    assert.ok(measurement && conditional && conditional.x > measurement.x);
    await code.seeInWebview(".gate.skipped", "if !m");
    await code.seeInWebview(".names > text", /^m/);
  },

  async "a narrow panel cuts no ket of 20 qubits, and keeps the position in view"(code) {
    const lines = ["qubit[20] q;", "u3(1, 0.4, 0) q[0];", "for int k in [1:30] rz(0.1 * k) q[0];"];
    await code.openNew("twenty.qasm", ['include "stdgates.inc";', ...lines].join("\n"));
    await code.page.keyboard.press("F5");
    await code.seeInWebview("#amplitudes tr", /\|0{19}1⟩/);
    const body = code.webview.locator("body");
    for (const width of [1280, 1000]) {
      const before = await body.evaluate(() => innerWidth);
      await code.page.setViewportSize({ width, height: 800 });
      await until("the panel is narrower", async () => (await body.evaluate(() => innerWidth)) < before);
      await until(`nothing is cut at ${width} px`, async () => !(await cutCells(body)).length);
      await until(`the position shows at ${width} px`, () => showsPosition(body));
    }
    await code.screenshot("narrow");
  },

  async "the panel sets the lanes side by side"(code) {
    await code.open("wrapped.qasm");
    await code.command("qdebug: Debug Beside SDKs...");
    for (const lane of ["pyquil", "qiskit:qasm", "cirq:qasm"]) {
      await code.page.locator(".quick-input-list .label-name").getByText(lane, { exact: true }).click();
    }
    await code.click(".quick-input-action .monaco-button", "OK");
    await code.seeInWebview("#lanes th.diverged", "cirq:qasm");
    await code.seeInWebview("#lanes th.agree", "qiskit");
    await code.click(".exception-widget .codicon-widget-close");
    await code.screenshot("lanes");
    await code.page.setViewportSize({ width: 1280, height: 800 });
    await until("no lane is cut", async () => !(await cutCells(code.webview.locator("body"))).length);
  },

  async "a file's name stays text"(code) {
    const name = "<img src=x> ${env:HOME} $(id).qasm";
    writeFileSync(path.join(code.server.workspace, name), "qubit q;\nU(pi, 0, 0) q;\nassert-sup q;\n");
    await code.command("File: Focus on Files Explorer");
    await code.click(".explorer-folders-view .monaco-list-row", "<img");
    await code.putCursorOn("qubit q;");
    await code.page.keyboard.press("F5");
    await code.seeInWebview("header", `${name}:3`);
    assert.equal(await code.webview.locator("img").count(), 0);
    await code.stopDebugging();
    await code.command("qdebug: Check Assertions");
    await code.see(".xterm-rows", `${name}: 1 failed`);
  },
};
