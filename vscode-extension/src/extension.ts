import * as vscode from "vscode";
import { compareFiles, compareSdks, debugBesideSdks, runCommand } from "./commands/running";
import { Terminals } from "./commands/terminal";
import { registerDimming } from "./debugging/dimming";
import { registerEdits } from "./debugging/edits";
import { Follower } from "./debugging/follower";
import { debugCircuit } from "./debugging/handover";
import { registerHovers } from "./debugging/hovers";
import { debugProgram, registerLaunching } from "./debugging/launching";
import { forceOutcome, request } from "./debugging/motions";
import { showError } from "./errors";
import { Finder } from "./installation/finder";
import { registerFailureAction } from "./language/failures";
import { ScriptRepairs } from "./language/scriptRepairs";
import { LanguageServer } from "./language/server";
import { StatePanel } from "./panel/statePanel";
import { requireTrust, savedProgram, type Pointer, type Target } from "./programs";
import { ReportViewer } from "./reports/viewer";
import { Reports } from "./reports/writing";
import { TestingView } from "./testing/view";

let running: LanguageServer | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { extensionUri, subscriptions } = context;
  const log = vscode.window.createOutputChannel("qdebug", { log: true });
  const finder = new Finder(extensionUri.fsPath, log);
  const server = (running = new LanguageServer(finder, log));
  const follower = new Follower();
  const panel = new StatePanel(vscode.Uri.joinPath(extensionUri, "dist"), follower);
  const testing = new TestingView(finder, server, log);
  const terminals = new Terminals(finder);
  const viewer = new ReportViewer();
  const reports = new Reports(terminals, viewer, context.storageUri ?? context.globalStorageUri);
  const repairs = new ScriptRepairs(finder, log);
  subscriptions.push(finder, follower, panel, testing, terminals, viewer, repairs);
  subscriptions.push(
    registerLaunching(finder),
    registerDimming(),
    registerEdits(),
    registerHovers(),
    registerFailureAction(),
  );

  const commands: Record<string, (argument: never) => unknown> = {
    run: onProgram((file) => runCommand(terminals, ["run"], file)),
    check: onProgram((file) => repairs.after(file, () => runCommand(terminals, ["check"], file))),
    debug: onProgram((file) => debugProgram(file)),
    debugFailure: onProgram((file, { line }) => debugProgram(file, { replayFailure: line ?? true })),
    runTest: onProgram((file, { test }) => testing.start("run", file, test)),
    debugTest: onProgram((file, { test }) => testing.start("debug", file, test)),
    compare: onProgram((file) => compareSdks(terminals, server, file)),
    compareFiles: onProgram((file) => compareFiles(terminals, file)),
    debugCompare: onProgram((file) => debugBesideSdks(server, file)),
    triage: (folder?: vscode.Uri) => {
      requireTrust();
      return reports.triage(folder);
    },
    coverageReport: onProgram((file) => reports.coverage(file)),
    openReport: (file?: vscode.Uri) => viewer.open(file),
    saveReport: () => viewer.saveActive(),
    debugCircuit,
    stepBackIn: () => request(follower, "qdebug/stepBackIn"),
    stepBackOut: () => request(follower, "qdebug/stepBackOut"),
    forceOutcome: () => forceOutcome(follower),
    showState: () => panel.show(),
    restart: () => finder.forget(),
  };
  for (const [name, command] of Object.entries(commands)) {
    const reporting = (argument: never) => Promise.resolve(argument).then(command).catch(showError);
    subscriptions.push(vscode.commands.registerCommand(`qdebug.${name}`, reporting));
  }
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

function onProgram(action: (file: vscode.Uri, pointer: Partial<Pointer>) => Promise<unknown>) {
  return async (target: Target) => {
    requireTrust();
    const file = await savedProgram(target);
    if (file) await action(file, target instanceof vscode.Uri ? {} : (target ?? {}));
  };
}
