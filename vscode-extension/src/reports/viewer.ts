// Shows an HTML report in a tab, where its source lines open in the editor. A report is a file, so it can be reopened.
import * as path from "node:path";
import * as vscode from "vscode";
import { showError } from "../errors";
import { forWebview } from "./page";

const VIEW_TYPE = "qdebug.report";
/** A file with this ending opens here by itself. */
export const REPORT_ENDING = ".qdebug.html";
const FILTERS = { "qdebug reports": ["html"] };

export class ReportViewer implements vscode.CustomReadonlyEditorProvider, vscode.Disposable {
  private readonly tabs = new Map<vscode.WebviewPanel, vscode.Uri>();
  private readonly registration = vscode.window.registerCustomEditorProvider(VIEW_TYPE, this, {
    webviewOptions: { retainContextWhenHidden: true, enableFindWidget: true },
  });

  /** Without a file, asks for one. */
  async open(given?: vscode.Uri): Promise<void> {
    const file = given ?? (await vscode.window.showOpenDialog({ title: "Open Report", filters: FILTERS }))?.[0];
    if (!file) return;
    // The file may have been written again since its tab was opened.
    for (const [tab, shown] of this.tabs) if (shown.toString() === file.toString()) await fill(tab.webview, file);
    await vscode.commands.executeCommand("vscode.openWith", file, VIEW_TYPE, { preview: false });
  }

  async saveActive(): Promise<void> {
    const [, file] = [...this.tabs].find(([tab]) => tab.active) ?? [];
    if (!file) throw new Error("Open a report first.");
    const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
    const defaultUri = folder && vscode.Uri.joinPath(folder, path.basename(file.fsPath));
    const target = await vscode.window.showSaveDialog({ title: "Save Report", defaultUri, filters: FILTERS });
    if (target) await vscode.workspace.fs.writeFile(target, await vscode.workspace.fs.readFile(file));
  }

  openCustomDocument(uri: vscode.Uri): vscode.CustomDocument {
    return { uri, dispose: () => undefined };
  }

  async resolveCustomEditor({ uri }: vscode.CustomDocument, tab: vscode.WebviewPanel): Promise<void> {
    this.tabs.set(tab, uri);
    tab.onDidDispose(() => this.tabs.delete(tab));
    tab.webview.options = { enableScripts: vscode.workspace.isTrusted, enableForms: false, localResourceRoots: [] };
    tab.webview.onDidReceiveMessage((link: string) => follow(link).catch(showError));
    await fill(tab.webview, uri);
  }

  dispose(): void {
    this.registration.dispose();
  }
}

async function fill(webview: vscode.Webview, file: vscode.Uri): Promise<void> {
  const { Light, HighContrastLight } = vscode.ColorThemeKind;
  const isLight = [Light, HighContrastLight].includes(vscode.window.activeColorTheme.kind);
  const page = new TextDecoder().decode(await vscode.workspace.fs.readFile(file));
  webview.html = forWebview(page, isLight ? "light" : "dark");
}

/** A link is `file:///path#L12`. */
async function follow(link: string): Promise<void> {
  const target = vscode.Uri.parse(link);
  const file = vscode.Uri.file(target.fsPath);
  const start = new vscode.Position(Math.max(0, Number(/^L(\d+)$/.exec(target.fragment)?.[1] ?? 1) - 1), 0);
  const selection = new vscode.Range(start, start);
  await vscode.window.showTextDocument(file, { selection, viewColumn: vscode.ViewColumn.Beside });
}
