import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as path from "node:path";
import type { Scenarios } from "./workbench";

const WRITE_RECORD =
  "import pathlib, sys, tests.support.triage_records as r; r.write_reversed_rccx(pathlib.Path(sys.argv[1]))";

export const commands: Scenarios = {
  async "compares two programs"(code) {
    await code.open("ghz.qasm");
    await code.command("qdebug: Compare with Another Program...");
    await code.chooseFile("ghz.qasm");
    await code.see(".xterm-rows", /ghz\.qasm.*Exit code 0/);
  },

  async "triages a folder, and shows the report"(code) {
    execFileSync("python", ["-c", WRITE_RECORD, path.join(code.server.workspace, "records")], { cwd: ".." });
    await code.command("qdebug: Triage QCross or MorphQ Records...");
    await code.chooseFile("records/");
    await code.seeInWebview("main", /RCCX.*operands reversed/);
    await code.seeInWebview("html[data-theme=dark]");
    await code.screenshot("triage");
  },

  async "takes inputs from the settings, replays a rare failure and forces the other outcome"(code) {
    await code.setInWorkspace({ "qdebug.inputs": { theta: "pi/50", other: 1 } });
    await code.open("rare.qasm");
    await code.see(".squiggly-error");
    await code.putCursorOn("assert-eq");
    await code.offer("Debug this failure");
    await code.page
      .locator(".action-widget .monaco-list-row", { hasText: "Debug this failure" })
      .click({ force: true });
    await (await code.seeInWebview(".gate.in-cone", "M=1")).click();
    await code.stoppedAt("measure q;");
    await code.command("qdebug: Force the Next Measurement...");
    await code.click(".quick-input-list .label-name", /^0$/);
    await code.gone(".quick-input-widget");
    await code.command("Debug: Continue");
    await code.seeInWebview("header", "End of the program");
    await code.seeInWebview(".gate", "M=0");
    await code.command("qdebug: Step Back Into");
    await code.seeInWebview("header", "rare.qasm:6");
  },

  async "says how to install qdebug, and takes the Python that a setting names"(code) {
    await code.open("wide.qasm");
    await code.setInWorkspace({ "qdebug.path": "./absent/python" });
    await code.see(".notification-toast", /absent\/python.*"pip install \." in a clone/);
    await code.command("Notifications: Clear All Notifications");
    await code.setInWorkspace({ "qdebug.path": "python" });
    await code.open("wide.qasm");
    await code.click(".codelens-decoration a", "Debug");
    await code.seeInWebview("header", "End of the program");
    await code.setInWorkspace({});
    await code.open("ghz.qasm");
    await code.see(".squiggly-error");
    assert.equal(await code.page.locator(".notification-toast").count(), 0);
  },

  async "launches a configuration of the workspace"(code) {
    const launch = {
      type: "qdebug",
      request: "launch",
      name: "Pair",
      program: "pairs.qasm",
      test: "test_pair_agrees",
      stopOnEntry: true,
    };
    await code.setInWorkspace({ launch: { version: "0.2.0", configurations: [launch] } });
    await code.command("View: Show Run and Debug");
    await code.see(".start-debug-action-item", "Pair");
    await code.page.keyboard.press("F5");
    await code.stoppedAt("qubit[2] q;");
  },
};
