// A script may make several circuits. Where no breakpoint and no run decides, the user does.
import * as vscode from "vscode";
import type { OfferedCircuit } from "../commands/arguments";
import { DEBUG_TYPE } from "./protocol";

/** The adapter waits for the answer, so the script need not run again. */
export function registerChoosing(): vscode.Disposable {
  return vscode.debug.onDidReceiveDebugSessionCustomEvent(async ({ session, event, body }) => {
    if (session.type !== DEBUG_TYPE || event !== "qdebug/choice") return;
    const name = await chooseCircuit((body as { circuits: OfferedCircuit[] }).circuits);
    if (name) await session.customRequest("qdebug/choose", { name });
    else await vscode.debug.stopDebugging(session);
  });
}

export async function chooseCircuit(circuits: OfferedCircuit[]): Promise<string | undefined> {
  const items = circuits.map(({ name, description }) => ({ label: name, description }));
  const options = { title: "Choose a circuit", matchOnDescription: true, ignoreFocusOut: true };
  return (await vscode.window.showQuickPick(items, options))?.label;
}
