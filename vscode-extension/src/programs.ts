// Which program a command means, and the settings that say how to run it.
import * as path from "node:path";
import * as vscode from "vscode";

/** A menu gives a URI, a lens an object, and the command palette nothing. */
export type Target = vscode.Uri | { uri: string; test?: string } | undefined;

export interface RunSettings {
  engine: string;
  inputs: Record<string, unknown>;
  includeDirs: string[];
}

const LANGUAGES = ["openqasm", "quil", "python"];

/** The program's file, saved. If there is none, the user has been told. */
export async function savedProgram(target?: Target): Promise<vscode.Uri | undefined> {
  const uri = target instanceof vscode.Uri ? target : target ? vscode.Uri.parse(target.uri) : programInView();
  if (!uri) {
    void vscode.window.showInformationMessage("Open an OpenQASM, Quil or Python file first.");
    return undefined;
  }
  if (uri.scheme !== "file" && uri.scheme !== "untitled") {
    void vscode.window.showInformationMessage("qdebug runs files on disk. Save a copy of this one first.");
    return undefined;
  }
  const isUnsaved = (document: vscode.TextDocument) => document.isDirty || document.isUntitled;
  const open = vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
  return open && isUnsaved(open) ? vscode.workspace.save(uri) : uri;
}

/** While the state panel has the focus, no editor is active. */
function programInView(): vscode.Uri | undefined {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  const editors = activeTextEditor ? [activeTextEditor] : visibleTextEditors;
  return editors.find((editor) => LANGUAGES.includes(editor.document.languageId))?.document.uri;
}

export function workingFolder(file: vscode.Uri): string {
  return vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath ?? path.dirname(file.fsPath);
}

export function runSettings(): RunSettings {
  const settings = vscode.workspace.getConfiguration("qdebug");
  return {
    engine: settings.get("engine", "auto"),
    inputs: settings.get("inputs", {}),
    includeDirs: settings.get("includePaths", []),
  };
}
