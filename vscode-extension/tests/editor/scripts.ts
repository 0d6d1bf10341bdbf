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
};
