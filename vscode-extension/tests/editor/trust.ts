import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import * as path from "node:path";
import { until } from "./waiting";
import type { Scenarios } from "./workbench";

/** Gives the workspace a Python of its own, which leaves a mark when it runs, and a setting that names it. */
export function addOwnPython(workspace: string): void {
  const script = '#!/bin/sh\ntouch "$0.ran"\nexec python "$@"\n';
  writeFileSync(path.join(workspace, "own-python"), script, { mode: 0o755 });
  mkdirSync(path.join(workspace, ".vscode"));
  writeFileSync(path.join(workspace, ".vscode/settings.json"), JSON.stringify({ "qdebug.path": "./own-python" }));
}

export const trust: Scenarios = {
  async "checks assertions, and runs the workspace's own Python only once it is trusted"(code) {
    const mark = path.join(code.server.workspace, "own-python.ran");
    await code.see(".statusbar-item", "Restricted Mode");
    await code.open("bell.py");
    await code.open("ghz.qasm");
    await code.see(".squiggly-error");
    assert.equal(existsSync(mark), false);

    await code.click(".statusbar-item", "Restricted Mode");
    await code.click(".workspace-trust-editor .monaco-button", /^\s*Trust/);
    await until("the workspace's Python runs", () => existsSync(mark));
  },
};
