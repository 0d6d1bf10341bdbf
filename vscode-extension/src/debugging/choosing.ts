// A script may make several circuits. Where no breakpoint and no run decides, the adapter waits for the user's choice.
import * as vscode from "vscode";
import { DEBUG_TYPE } from "./protocol";

interface Choice {
  circuits: { name: string; description: string }[];
}

export function registerChoosing(): vscode.Disposable {
  return vscode.debug.onDidReceiveDebugSessionCustomEvent(async ({ session, event, body }) => {
    if (session.type !== DEBUG_TYPE || event !== "qdebug/choice") return;
    const items = (body as Choice).circuits.map(({ name, description }) => ({ label: name, description }));
    const options = { title: "The circuit to debug", matchOnDescription: true, ignoreFocusOut: true };
    const chosen = await vscode.window.showQuickPick(items, options);
    if (chosen) await session.customRequest("qdebug/choose", { name: chosen.label });
    else await vscode.debug.stopDebugging(session);
  });
}
