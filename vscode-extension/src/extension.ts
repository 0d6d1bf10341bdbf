import * as vscode from "vscode";
import { registerDimming } from "./debugging/dimming";
import { debugProgram, registerLaunching } from "./debugging/launching";
import { Finder } from "./installation/finder";
import { savedProgram, type Target } from "./programs";

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("qdebug", { log: true });
  const finder = new Finder(context.extensionPath, log);
  context.subscriptions.push(
    log,
    finder,
    registerLaunching(finder),
    registerDimming(),
    vscode.commands.registerCommand("qdebug.debug", async (target: Target) => {
      const file = await savedProgram(target);
      if (file) await debugProgram(file);
    }),
  );
}
