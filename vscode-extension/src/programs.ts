// Which program a command means, and the settings that say how to run it.
import { readFile, stat } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { declaredInputs, type RunSettings } from "./commands/arguments";

export interface Pointer {
  uri: string;
  test?: string;
  line?: number;
}

/** A menu gives a URI, a lens or a quick fix a pointer, and the command palette nothing. */
export type Target = vscode.Uri | Pointer | undefined;

const LARGEST_TEXT = 16 << 20;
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
  const open = openDocument(uri);
  return open?.isDirty || open?.isUntitled ? vscode.workspace.save(uri) : uri;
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

/** With unsaved edits. It is empty if the file is huge or cannot be read. */
export async function textOf(file: vscode.Uri): Promise<string> {
  try {
    const open = openDocument(file);
    if (open?.isDirty) return open.getText();
    const found = await stat(file.fsPath);
    return found.isFile() && found.size <= LARGEST_TEXT ? await readFile(file.fsPath, "utf8") : "";
  } catch {
    return "";
  }
}

function openDocument(file: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === file.toString());
}

export async function runSettings(file: vscode.Uri): Promise<RunSettings> {
  const settings = vscode.workspace.getConfiguration("qdebug");
  return {
    engine: settings.get("engine", "auto"),
    inputs: declaredInputs(settings.get("inputs", {}), await textOf(file)),
    includeDirs: settings.get("includePaths", []),
  };
}

export function requireTrust(): void {
  if (!vscode.workspace.isTrusted) throw new Error("qdebug runs programs only in a workspace that you trust.");
}
