// Which program a command means, and the settings that say how to run it.
import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { homedir } from "node:os";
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
const LANGUAGES = ["openqasm", "quil", "stim", "python"];
const SAVE_ATTEMPTS = 3;
const PROJECT_FILE = "pyproject.toml";

/** The program's file, saved with all that it may read. If there is none, the user has been told. */
export async function savedProgram(target?: Target): Promise<vscode.Uri | undefined> {
  const uri = target instanceof vscode.Uri ? target : target ? vscode.Uri.parse(target.uri) : programInView();
  if (!uri) {
    void vscode.window.showInformationMessage("Open an OpenQASM, Quil, Stim or Python file first.");
    return undefined;
  }
  if (uri.scheme !== "file" && uri.scheme !== "untitled") {
    void vscode.window.showInformationMessage("qdebug runs files on disk. Save a copy of this one first.");
    return undefined;
  }
  const file = uri.scheme === "untitled" ? await vscode.workspace.save(uri) : uri;
  if (file) await saveEdits(file);
  return file;
}

/** qdebug reads from disk, and must judge the text on the screen. Throws if a file cannot be saved. */
export async function saveEdits(program: vscode.Uri): Promise<void> {
  const text = await textOf(program);
  const isScript = /\.(py|ipynb)$/.test(program.path);
  const mayBeRead = ({ uri, languageId }: vscode.TextDocument) => {
    const name = path.basename(uri.fsPath);
    if (uri.toString() === program.toString() || name === PROJECT_FILE || text.includes(name)) return true;
    return languageId === "python" ? isScript : LANGUAGES.includes(languageId);
  };
  const edited = vscode.workspace.textDocuments.filter((each) => each.isDirty && each.uri.scheme === "file");
  for (const document of edited.filter(mayBeRead)) await save(document);
}

/** VS Code saves too before a test. Its save cancels this one, which then reports a failure and must try again. */
async function save(document: vscode.TextDocument): Promise<void> {
  for (let attempt = 0; attempt < SAVE_ATTEMPTS; attempt++) {
    if (!document.isDirty || (await document.save())) return;
  }
  throw new Error(`${path.basename(document.fileName)} could not be saved, so nothing was run.`);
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

/** Where commands run. They look for the project's settings from there upwards, so it is below the nearest. */
export function commandFolder(file: vscode.Uri): string {
  const top = workingFolder(file);
  for (let folder = path.dirname(file.fsPath); folder.length > top.length; folder = path.dirname(folder)) {
    if (existsSync(path.join(folder, PROJECT_FILE))) return folder;
  }
  return top;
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

/** Only what the user has set, since a default of the editor's would hide the project's setting. */
export async function runSettings(file: vscode.Uri): Promise<RunSettings> {
  const settings = vscode.workspace.getConfiguration("qdebug");
  const absolute = (folder: string) => path.resolve(workingFolder(file), folder.replace(/^~(?=$|[\\/])/, homedir));
  return {
    engine: isSetByUser("engine") ? settings.get("engine") : undefined,
    inputs: declaredInputs(settings.get("inputs", {}), await textOf(file)),
    includeDirs: settings.get<string[]>("includePaths", []).map(absolute),
  };
}

export function isSetByUser(name: string): boolean {
  const found = vscode.workspace.getConfiguration("qdebug").inspect(name);
  return (found?.workspaceValue ?? found?.globalValue) !== undefined;
}

export function requireTrust(): void {
  if (!vscode.workspace.isTrusted) throw new Error("qdebug runs programs only in a workspace that you trust.");
}
