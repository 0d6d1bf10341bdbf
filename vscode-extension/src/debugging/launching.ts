// From F5, a lens or launch.json to a running `qdebug-dap`.
import * as path from "node:path";
import * as vscode from "vscode";
import { commandFor } from "../installation/candidates";
import type { Finder } from "../installation/finder";
import { runSettings, savedProgram, saveEdits, workingFolder } from "../programs";
import { registerChoosing } from "./choosing";
import { DEBUG_TYPE } from "./protocol";

export function registerLaunching(finder: Finder): vscode.Disposable {
  return vscode.Disposable.from(
    registerChoosing(),
    vscode.debug.registerDebugConfigurationProvider(DEBUG_TYPE, {
      async resolveDebugConfiguration(folder, given) {
        const configuration = given.request ? given : await withoutLaunchFile(given);
        if (!configuration || !(await finder.find(folder?.uri))) return undefined;
        return { ...(folder && { cwd: "${workspaceFolder}" }), ...configuration };
      },
      async resolveDebugConfigurationWithSubstitutedVariables(folder, configuration) {
        const program = String(configuration.program);
        const file = program.startsWith("file:")
          ? vscode.Uri.parse(program)
          : vscode.Uri.file(path.resolve(folder?.uri.fsPath ?? "", program));
        if (configuration.source === undefined) await saveEdits(file);
        return { ...(await runSettings(file)), offersChoice: true, ...configuration };
      },
    }),
    vscode.debug.registerDebugAdapterDescriptorFactory(DEBUG_TYPE, {
      async createDebugAdapterDescriptor({ workspaceFolder }) {
        const installation = await finder.find(workspaceFolder?.uri);
        if (!installation) throw new Error("qdebug was not found.");
        const { executable, args } = commandFor(installation, "qdebug-dap");
        // A script that builds a circuit expects its data files where Python's own debugger would find them.
        const cwd = workspaceFolder?.uri.fsPath ?? finder.neutralFolder;
        return new vscode.DebugAdapterExecutable(executable, args, { cwd });
      },
    }),
  );
}

export async function debugProgram(
  file: vscode.Uri,
  more: object = {},
  options?: vscode.DebugSessionOptions,
): Promise<boolean> {
  const folder = vscode.workspace.getWorkspaceFolder(file);
  return vscode.debug.startDebugging(folder, { ...configurationFor(file), ...more }, options);
}

async function withoutLaunchFile(given: vscode.DebugConfiguration): Promise<vscode.DebugConfiguration | undefined> {
  const file = await savedProgram();
  return file && { ...given, ...configurationFor(file) };
}

/** Paths go as URIs, in which VS Code cannot take a part of a name for a `${variable}`. */
function configurationFor(file: vscode.Uri): vscode.DebugConfiguration {
  return {
    type: DEBUG_TYPE,
    request: "launch",
    name: path.basename(file.fsPath).replaceAll("${", "$ {"),
    program: file.toString(),
    cwd: vscode.Uri.file(workingFolder(file)).toString(),
    stopOnExit: true,
  };
}
