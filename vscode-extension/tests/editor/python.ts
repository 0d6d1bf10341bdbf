// With Microsoft's Python extension, which chooses the interpreter and debugs Python.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import * as path from "node:path";
import { until } from "./waiting";
import type { Scenarios } from "./workbench";

/** An environment that sees this one's packages, and leaves a mark when it starts the language server. */
const MAKE_ENVIRONMENT = `
import pathlib, site, sys, sysconfig, venv
home = pathlib.Path(sys.argv[1])
venv.create(home, symlinks=True)
packages = pathlib.Path(sysconfig.get_path("purelib", "venv", {"base": home}))
(packages / "shared.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")
(packages / "mark.pth").write_text(f"import sys; 'qdebug_lsp' in sys.orig_argv and open({str(home / 'served')!r}, 'w')")`;

export const python: Scenarios = {
  async "takes qdebug from the interpreter that is selected"(code) {
    const home = path.join(code.server.workspace, "../chosen");
    execFileSync("python", ["-c", MAKE_ENVIRONMENT, home]);
    await code.open("ghz.qasm");
    await code.see(".squiggly-error");
    await code.command("Python: Select Interpreter");
    await code.click(".quick-input-list .label-name", "Enter interpreter path");
    await code.see(".quick-input-list .label-name", "Find...");
    await code.page.locator(".quick-input-box input").fill(path.join(home, "bin/python"));
    await code.page.keyboard.press("Enter");
    await until("the language server runs in that Python", () => existsSync(path.join(home, "served")));
    await code.see(".squiggly-error");
  },

  async "hands a circuit over from the Python extension's debugger"(code) {
    await code.open("bell.py");
    await code.breakAt("print(bell)");
    await code.command("Python: Debug Python File");
    await code.stoppedAt("print(bell)");
    await (await code.variable(/^bell/)).click({ button: "right" });
    await code.chooseInMenu("Debug This Circuit");
    await code.seeInWebview("header", "bell.qasm");
    await code.variable(/^Qubits/);
    await code.page.keyboard.press("F5");
    await code.seeInWebview("#amplitudes tr", /\|11⟩.*50%/);
  },
};
