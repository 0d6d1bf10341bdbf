// A script as people write them: its circuits are local to `main()`, and built from parts.
import type { Scenarios } from "./workbench";

export const scripts: Scenarios = {
  async "debugs a main() script by its Python frames"(code) {
    await code.open("chains.py");
    await code.breakAt("qc.compose(");
    await code.command("qdebug: Debug Program");
    await code.click(".quick-input-list .monaco-list-row", /width = 3/);
    await code.stoppedAt("qc.compose(");
    await code.see(".debug-call-stack .monaco-list-row", /^main/);
    await code.variable(/^width.*3/);
    await code.seeInWebview("#amplitudes tr", /\|001⟩.*50%/);

    await code.page.keyboard.press("F11");
    await code.stoppedAt("part.cx(");
    await code.see(".debug-call-stack .monaco-list-row", /^chain/);
    await code.page.keyboard.press("F10");
    await code.variable(/^k.*1/);
    await code.screenshot("script");
    await code.page.keyboard.press("Shift+F11");
    await code.stoppedAt("qc.z(0)");
    await code.seeInWebview("#amplitudes tr", /\|111⟩.*50%/);
    await code.command("Debug Console: Focus on Debug Console View");
    await code.see(".repl .monaco-list-row", "built two chains");
    await code.stopDebugging();

    await code.open("chains.py");
    await code.command("qdebug: Run Program");
    await code.click(".quick-input-list .monaco-list-row", /width = 2/);
    await code.see(".xterm-rows", "Exit code 0");
  },

  async "offers a script's repairs as quick fixes after Check"(code) {
    const script = [
      "from qiskit import QuantumCircuit",
      "import qdebug",
      "qc = QuantumCircuit(2)",
      "qc.h(0)",
      '"🙂"; qc.cx(1, 0)',
      'qdebug.assert_eq(qc, [0, 1], "|00> + |11>")',
    ];
    await code.openNew("slip.py", script.join("\n"));
    await code.command("qdebug: Check Assertions");
    await code.see(".xterm-rows", "Exit code 1");
    await code.see(".squiggly-warning");
    await code.putCursorOn("qc.cx(");
    await code.offer("Fix: exchange control and target");
    await code.page.keyboard.press("Enter");
    await code.see(".view-line", /qc\.cx\(0,\s1\)/);
    await code.gone(".squiggly-warning");
    await code.command("qdebug: Check Assertions");
    await code.see(".xterm-rows", "Exit code 0");
  },
};
