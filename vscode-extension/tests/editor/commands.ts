import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import * as path from "node:path";
import { until } from "./waiting";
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

  async "compares on the lanes that the server offers"(code) {
    await code.open("ghz.qasm");
    await code.command("qdebug: Compare SDKs...");
    await code.see(".quick-input-list .monaco-list-row", /qiskit:aer.*Aer/);
    await code.page.locator(".quick-input-action .monaco-button", { hasText: "OK" }).click();
    await code.see(".xterm-rows", /pyquil.*Exit code 0/);
  },

  async "triages a folder, and shows the report"(code) {
    execFileSync("python", ["-c", WRITE_RECORD, path.join(code.server.workspace, "records")], { cwd: ".." });
    await code.command("qdebug: Triage QCross or MorphQ Records...");
    await code.chooseFile("records/");
    await code.seeInWebview("main", /RCCX.*operands reversed/);
    await code.seeInWebview("html[data-theme=dark]");
    await code.screenshot("triage");

    await code.command("qdebug: Save Report As...");
    await code.chooseFile("kept.qdebug.html");
    await until("the report is saved", () => existsSync(path.join(code.server.workspace, "kept.qdebug.html")));
    await code.command("View: Close All Editors");
    await code.quickOpen("kept.qdebug.html", "kept.qdebug.html");
    const link = await code.seeInWebview("a.place");
    const [, name = "", line = ""] = /([^/]+)#L(\d+)$/.exec((await link.getAttribute("href")) ?? "") ?? [];
    await link.click();
    await code.see(".editor-group-container.active .tab.active", name);
    await code.see(".statusbar-item", `Ln ${line},`);
  },

  async "says which branch was missed, in a hover and on a page"(code) {
    await code.open("pairs.qasm");
    await code.see(".codelens-decoration a", "Run test");
    await code.command("Test: Run Tests with Coverage in Current File");
    await code.see(".coverage-deco-gutter.coverage-deco-miss");
    await code.hoverUntil("cx r[1], r[0];", 2, ".monaco-hover", /Not covered: cx never acts: r\[1\] is never 1/);
    await code.screenshot("missed-branch");
    await code.command("qdebug: Show Coverage Report");
    await code.seeInWebview("body", /never acts: r\[1\] is never 1/);
    await code.screenshot("coverage-report");
    await code.command("Test: Clear Coverage");
  },

  async "takes inputs from the settings, replays a rare failure and forces the other outcome"(code) {
    await code.setInWorkspace({ "qdebug.inputs": { theta: "pi/50", other: 1 } });
    await code.open("rare.qasm");
    await code.debugFailureOn("assert-eq");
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
