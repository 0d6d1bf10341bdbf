import assert from "node:assert/strict";
import { until } from "./waiting";
import type { Scenarios } from "./workbench";

export const debugging: Scenarios = {
  async "steps forwards and backwards, and stops on a failed assertion"(code) {
    await code.open("teleport.qasm");
    await code.breakAt("bell alice, bob;");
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
    await code.seeInWebview("header", "teleport.qasm:23");
    await code.putCursorOn("measure message;");
    await code.screenshot("debugger");

    await code.page.keyboard.press("F5");
    await code.stoppedAt("assert-eq bob");
    await code.see(".exception-widget", /is not the expected one/);
    await code.click(".exception-widget .codicon-widget-close");
    await until("the spare qubit's lines are dimmed", async () => (await code.opacityOf("h spare;")) < 0.5);
    assert.equal(await code.opacityOf("h message;"), 1);
    await code.seeInWebview(".failure", "is not the expected one");
    await code.seeInWebview(".gate.in-cone", "h message");
    await code.seeInWebview(".gate.outside-cone", "h spare");
    for (const theme of ["light", "high-contrast", "dark"] as const) {
      await code.useTheme(theme);
      await code.seeInWebview(`body.vscode-${theme}`);
      await code.screenshot(`failure-${theme}`);
    }

    await code.stopDebugging();
    await until("nothing is dimmed", async () => (await code.opacityOf("h spare;")) === 1);
    await code.seeInWebview("header", "Debug a program");
  },

  async "hands a Qiskit circuit over from debugpy"(code) {
    const handOver = async (variable: RegExp) => {
      await (await code.variable(variable)).click({ button: "right" });
      await code.chooseInMenu("Debug This Circuit");
    };
    await code.open("bell.py");
    await code.breakAt("print(bell)");
    await code.breakAt("print(shots)");
    await code.page.keyboard.press("F5");
    await code.stoppedAt("print(bell)");
    await handOver(/^shots/);
    await code.see(".notification-toast", "shots cannot be debugged: cannot load a program from");
    await code.command("Notifications: Clear All Notifications");

    await handOver(/^bell/);
    await code.see(".tab.active", "bell.qasm");
    await code.seeInWebview("header", "bell.qasm");
    await code.variable(/^Qubits/);
    await code.page.keyboard.press("F5");
    await code.seeInWebview("#amplitudes tr", /\|11⟩.*50%/);
    await code.expand(/^Qubits/);
    await code.variable(/^q\[1\].*entangled/);
    await code.screenshot("handover");

    await code.command("Debug: Stop");
    await code.variable(/^shots/);
    await code.page.keyboard.press("F5");
    await code.stoppedAt("print(shots)");
    await code.variable(/^name/);
    await handOver(/^bell/);
    await code.see(".notification-toast", /does not have qdebug.*-m pip install \./);
  },

  async "breaks in Quil"(code) {
    await code.open("flip.quil");
    await code.breakAt("CNOT 0 1");
    await code.page.keyboard.press("F5");
    await code.stoppedAt("CNOT 0 1");
    await code.seeInWebview("#amplitudes tr", /\|01⟩.*100%/);
  },

  async "breaks in Stim"(code) {
    await code.open("flip.stim");
    await code.breakAt("CX 0 1");
    await code.page.keyboard.press("F5");
    await code.stoppedAt("CX 0 1");
    await code.seeInWebview("#amplitudes tr", /\|01⟩.*100%/);
  },

  async "breaks on the Python line that added a gate"(code) {
    await code.open("flip.py");
    await code.breakAt("flip.x(1)");
    await code.command("qdebug: Debug Program");
    await code.stoppedAt("flip.x(1)");
    await code.seeInWebview("#amplitudes tr", /\|01⟩.*100%/);
  },
};
