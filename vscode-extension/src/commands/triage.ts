// Triage of a folder of QCross or MorphQ records, with its report in a tab.
import { mkdir, readFile, rm } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Terminals } from "./terminal";

/** The report stays in `storage`, where the terminal says it is, until a folder of the same name is triaged. */
export async function triage(terminals: Terminals, storage: vscode.Uri, given: vscode.Uri | undefined): Promise<void> {
  const dialog = {
    title: "Folder of QCross or MorphQ records",
    openLabel: "Triage",
    canSelectFolders: true,
    canSelectFiles: false,
  };
  const folder = given ?? (await vscode.window.showOpenDialog(dialog))?.[0];
  if (!folder) return;
  const name = path.basename(folder.fsPath);
  const report = path.join(storage.fsPath, `triage-${name}.html`);
  await mkdir(storage.fsPath, { recursive: true });
  await rm(report, { force: true });
  await terminals.run(folder, ["triage", folder.fsPath, "--html", report]);
  // If there is no report, the terminal says why.
  const page = await readFile(report, "utf8").catch(() => undefined);
  if (page) showReport(`Triage: ${name}`, inEditorTheme(page));
}

function inEditorTheme(page: string): string {
  const { Light, HighContrastLight } = vscode.ColorThemeKind;
  const isLight = [Light, HighContrastLight].includes(vscode.window.activeColorTheme.kind);
  return page.replace("<html", `<html data-theme="${isLight ? "light" : "dark"}"`);
}

/** The page is self-contained, and has its own content security policy. */
function showReport(title: string, page: string): void {
  const options = { enableScripts: true, localResourceRoots: [], retainContextWhenHidden: true };
  vscode.window.createWebviewPanel("qdebug.triage", title, vscode.ViewColumn.Active, options).webview.html = page;
}
