// What the debugger can do beyond VS Code's own buttons.
import * as vscode from "vscode";
import type { Follower } from "./follower";

export async function request(follower: Follower, name: string, args: object = {}): Promise<void> {
  const { current } = follower;
  if (!current?.stopped) throw new Error("qdebug is not stopped in a program.");
  await current.session.customRequest(name, args);
}

export async function forceOutcome(follower: Follower): Promise<void> {
  const outcome = await vscode.window.showQuickPick(["0", "1"], { title: "The outcome of the next measurement" });
  if (outcome) await request(follower, "qdebug/force", { outcome: Number(outcome) });
}
