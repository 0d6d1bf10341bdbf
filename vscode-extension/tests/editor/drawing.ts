// The state panel's page alone in Chromium, with snapshots from the real adapter, at each width and in both themes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as path from "node:path";
import { after, before, it } from "node:test";
import type { Browser } from "playwright-core";
import type { Lane, Snapshot } from "../../src/debugging/protocol";
import { FIRST_EXTENT } from "../../src/drawing/controls";
import { cutCells, showsPosition } from "./fitting";
import { OUTPUT } from "./server";
import { until } from "./waiting";
import { startBrowser } from "./workbench";

const TAKE_SNAPSHOT = `
import json, sys
from tests.support.dap_client import connected
with connected() as client:
    client.start("wide.qasm", source=sys.argv[1], stopOnExit=True, seed=1)
    client.move("stepBack")
    client.request("qdebug/force", outcome=1)
    print(json.dumps(client.request("qdebug/snapshot", **json.loads(sys.argv[2]))))`;

/** Those of VS Code's Dark Modern and Light Modern. */
const COLOURS = {
  "editor-foreground": ["#ccc", "#3b3b3b"],
  "editor-background": ["#1f1f1f", "#fff"],
  descriptionForeground: ["#9d9d9d", "#3b3b3b"],
  "textLink-foreground": ["#4daafc", "#005fb8"],
  "editorError-foreground": ["#f14c4c", "#e51400"],
  "editorWarning-foreground": ["#cca700", "#bf8803"],
  "testing-iconPassed": ["#73c991", "#388a34"],
  "charts-purple": ["#b180d7", "#652d90"],
  "dropdown-background": ["#313131", "#fff"],
};

function snapshotOf(qubits: number): Snapshot {
  const program = `include "stdgates.inc"; qubit[${qubits}] q; bit[2] c; bit last;
    for int k in [2:3:${qubits - 1}] x q[k];
    u3(1, 0.4, 0) q[0]; u3(2, 2.1, 0) q[${qubits / 2}]; h q[3]; cx q[3], q[4]; cx q[0], q[1];
    c[0] = measure q[3]; c[1] = measure q[5];
    if (c[1]) z q[1];
    if (c == 0) x q[2];
    for int k in [1:6] rz(0.3 * k) q[0];
    if (c[1]) h q[3];
    last = measure q[3];`;
  const extent = JSON.stringify({ ...FIRST_EXTENT, skipped: true });
  const output = execFileSync("python", ["-c", TAKE_SNAPSHOT, program, extent], { cwd: "..", encoding: "utf8" });
  const snapshot = JSON.parse(output) as Snapshot;
  // No SDK simulates 100 qubits, so the lanes repeat the state.
  const lane = (name: string, status: Lane["status"]) => ({
    name,
    status,
    similarity: 0.25,
    reason: "",
    ...snapshot.state,
  });
  const agreeing = ["qiskit", "qiskit:qasm", "pyquil:numpy"].map((name) => lane(name, "agree"));
  snapshot.lanes.items = [lane("qdebug", "expected"), ...agreeing, lane("cirq:qasm", "diverged")];
  return snapshot;
}

export function drawing(): void {
  let browser: Browser;
  before(async () => (browser = await startBrowser()));
  after(() => browser.close());

  for (const qubits of [20, 100]) {
    it(`shows ${qubits} qubits and four lanes whole, and keeps the position in view`, async () => {
      const page = await browser.newPage();
      await page.setContent("<!doctype html><script>acquireVsCodeApi = () => ({ postMessage() {} })</script><body>");
      await page.addStyleTag({ path: "dist/panel.css" });
      await page.addScriptTag({ path: "dist/panel.js" });
      const message = { kind: "snapshot", snapshot: snapshotOf(qubits), extent: FIRST_EXTENT };
      await page.evaluate((data) => window.postMessage(data, "*"), message);
      const body = page.locator("body");
      await page.locator("#amplitudes .ket").first().waitFor();
      assert.equal(new Set(await page.locator("#amplitudes .ket").allTextContents()).size, 8);

      for (const [k, theme] of ["dark", "light"].entries()) {
        const colours = Object.entries(COLOURS).map(([name, both]) => `--vscode-${name}: ${both[k] ?? ""};`);
        const rest =
          "--vscode-font-family: sans-serif; --vscode-font-size: 13px; background: var(--vscode-editor-background)";
        await page.addStyleTag({ content: `html { ${colours.join("")} ${rest} }` });
        await body.evaluate((element, name) => element.setAttribute("class", name), `vscode-${theme}`);
        for (const width of [1280, 340]) {
          await page.setViewportSize({ width, height: 800 });
          await until(`nothing is cut at ${width} px`, async () => !(await cutCells(body)).length);
          await until(`the position shows at ${width} px`, () => showsPosition(body));
          await page.screenshot({ path: path.join(OUTPUT, `panel-${qubits}-${width}-${theme}.png`), fullPage: true });
        }
      }
    });
  }
}
