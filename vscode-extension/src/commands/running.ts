// Run, check and compare.
import * as path from "node:path";
import * as vscode from "vscode";
import { chooseCircuit } from "../debugging/choosing";
import { debugProgram } from "../debugging/launching";
import { commandFolder, runSettings } from "../programs";
import { flagsFor, offeredCircuits } from "./arguments";
import type { Terminals } from "./terminal";

const KEPT_OUTPUT = 1 << 14;
const LANES = {
  qiskit: "Qiskit's gates and simulator",
  "qiskit:qasm": "Qiskit's OpenQASM importer",
  "qiskit:aer": "Aer, given each instruction as it stands",
  cirq: "Cirq's gates and simulator",
  "cirq:qasm": "Cirq's OpenQASM importer",
  pyquil: "PyQuil's gates and simulator",
  "pyquil:numpy": "PyQuil's NumPy simulator, given each instruction as it stands",
};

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

export async function compareSdks(terminals: Terminals, file: vscode.Uri): Promise<void> {
  const lanes = await chooseLanes();
  if (lanes?.length) await runCommand(terminals, ["compare", `--on=${lanes.join(",")}`], file);
}

export async function debugBesideSdks(file: vscode.Uri): Promise<void> {
  const lanes = await chooseLanes();
  if (lanes?.length) await debugProgram(file, { compare: lanes });
}

export async function compareFiles(terminals: Terminals, file: vscode.Uri): Promise<void> {
  const title = `Compare ${path.basename(file.fsPath)} with`;
  const [other] = (await vscode.window.showOpenDialog({ title, openLabel: "Compare", defaultUri: file })) ?? [];
  if (other) await runCommand(terminals, ["compare"], file, other);
}

async function chooseLanes(): Promise<string[] | undefined> {
  const items = Object.entries(LANES).map(([label, description]) => ({
    label,
    description,
    picked: !label.includes(":"),
  }));
  const chosen = await vscode.window.showQuickPick(items, { canPickMany: true, title: "Lanes to compare with qdebug" });
  return chosen?.map(({ label }) => label);
}
