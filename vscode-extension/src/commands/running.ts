// Run, check and compare.
import * as path from "node:path";
import * as vscode from "vscode";
import { chooseCircuit } from "../debugging/choosing";
import { debugProgram } from "../debugging/launching";
import type { LanguageServer } from "../language/server";
import { commandFolder, runSettings } from "../programs";
import { flagsFor, offeredCircuits } from "./arguments";
import type { Terminals } from "./terminal";

const KEPT_OUTPUT = 1 << 14;

/** Gives the exit code, as `Terminals.run` does. */
export async function runCommand(
  terminals: Terminals,
  command: string[],
  file: vscode.Uri,
  ...others: vscode.Uri[]
): Promise<number | null> {
  const files = [file, ...others].map((each) => {
    const relative = path.relative(commandFolder(file), each.fsPath);
    // A name that starts with a dash would be a flag.
    return /^(-|\.\.)/.test(relative) ? each.fsPath : relative;
  });
  const start = [...command, ...flagsFor(await runSettings(file))];
  let ending = "";
  const code = await terminals.run(
    file,
    [...start, ...files],
    (text) => (ending = (ending + text).slice(-KEPT_OUTPUT)),
  );
  for (const [index, name] of files.entries()) {
    const circuits = offeredCircuits(ending, name);
    const chosen = circuits.length ? await chooseCircuit(circuits) : undefined;
    if (chosen)
      await terminals.run(file, [...start, ...files.map((each, k) => (k === index ? `${each}:${chosen}` : each))]);
  }
  return code;
}

export async function compareSdks(terminals: Terminals, server: LanguageServer, file: vscode.Uri): Promise<void> {
  const lanes = await chooseLanes(server);
  if (lanes?.length) await runCommand(terminals, ["compare", `--on=${lanes.join(",")}`], file);
}

export async function debugBesideSdks(server: LanguageServer, file: vscode.Uri): Promise<void> {
  const lanes = await chooseLanes(server);
  if (lanes?.length) await debugProgram(file, { compare: lanes });
}

export async function compareFiles(terminals: Terminals, file: vscode.Uri): Promise<void> {
  const title = `Compare ${path.basename(file.fsPath)} with`;
  const [other] = (await vscode.window.showOpenDialog({ title, openLabel: "Compare", defaultUri: file })) ?? [];
  if (other) await runCommand(terminals, ["compare"], file, other);
}

async function chooseLanes(server: LanguageServer): Promise<string[] | undefined> {
  const lanes = await server.lanes();
  if (!lanes.length) return undefined;
  const items = lanes.map(({ name, summary }) => ({ label: name, description: summary, picked: !name.includes(":") }));
  const chosen = await vscode.window.showQuickPick(items, { canPickMany: true, title: "Lanes to compare with qdebug" });
  return chosen?.map(({ label }) => label);
}
