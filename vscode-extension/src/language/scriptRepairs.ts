// Quick fixes for a Python script. Finding them runs the script, so they come only after the user has checked it.
import * as path from "node:path";
import * as vscode from "vscode";
import { flagsFor } from "../commands/arguments";
import { commandFor } from "../installation/candidates";
import type { Finder } from "../installation/finder";
import { lastLine, run } from "../installation/processes";
import { commandFolder, runSettings } from "../programs";

const FAILED = 1;

interface Repair {
  description: string;
  changes: { path: string; line: number }[];
  edits: { path: string; line: number; column: number; end_line: number; end_column: number; text: string }[];
}

interface Offer {
  uri: vscode.Uri;
  diagnostic: vscode.Diagnostic;
  action: vscode.CodeAction;
}

export class ScriptRepairs implements vscode.Disposable {
  private readonly diagnostics = vscode.languages.createDiagnosticCollection("qdebug repairs");
  private readonly subscriptions: vscode.Disposable[];
  private offers: Offer[] = [];
  private search = new AbortController();

  constructor(
    private readonly finder: Finder,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.subscriptions = [
      vscode.languages.registerCodeActionsProvider(
        { language: "python", scheme: "file" },
        { provideCodeActions: ({ uri }, range) => this.actionsAt(uri, range) },
        { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
      ),
      // A repair holds only for the text that it was verified on, in the script and in what that imports.
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (document.languageId === "python" && contentChanges.length) this.forget();
      }),
    ];
  }

  /** Runs `check`, which gives its exit code, and looks for repairs if the file is a script that fails. */
  async after(file: vscode.Uri, check: () => Promise<number | null>): Promise<void> {
    this.forget();
    const { signal } = this.search;
    if ((await check()) !== FAILED || !file.path.endsWith(".py") || signal.aborted) return;
    const progress = { location: vscode.ProgressLocation.Window, title: "qdebug: running the script with edits" };
    const offers = await vscode.window.withProgress(progress, () => this.find(file, signal));
    if (signal === this.search.signal) this.show(offers);
  }

  dispose(): void {
    this.search.abort();
    this.diagnostics.dispose();
    for (const each of this.subscriptions) each.dispose();
  }

  private async find(file: vscode.Uri, signal: AbortSignal): Promise<Offer[]> {
    const installation = await this.finder.find(file);
    if (!installation) return [];
    const cwd = commandFolder(file);
    const args = ["fix", "--format=json", ...flagsFor(await runSettings(file)), file.fsPath];
    const { code, stdout, stderr } = await run(commandFor(installation, "qdebug", args), { cwd, signal });
    if (code !== FAILED || !stdout) {
      if (!signal.aborted) this.log.warn(`qdebug fix offered nothing: ${lastLine(stderr)}`);
      return [];
    }
    const { repairs } = JSON.parse(stdout) as { repairs: Repair[] };
    return (await Promise.all(repairs.map((repair, rank) => offersOf(repair, rank, cwd)))).flat();
  }

  private show(offers: Offer[]): void {
    this.offers = offers;
    this.diagnostics.set(offers.map(({ uri, diagnostic }) => [uri, [diagnostic]]));
  }

  private forget(): void {
    this.search.abort();
    this.search = new AbortController();
    this.offers = [];
    this.diagnostics.clear();
  }

  private actionsAt(file: vscode.Uri, { start, end }: vscode.Range): vscode.CodeAction[] {
    const isHere = ({ uri, diagnostic: { range } }: Offer) =>
      uri.toString() === file.toString() && start.line <= range.start.line && range.start.line <= end.line;
    return [...new Set(this.offers.filter(isHere).map(({ action }) => action))];
  }
}

async function offersOf(repair: Repair, rank: number, folder: string): Promise<Offer[]> {
  const open = (name: string) => vscode.workspace.openTextDocument(path.resolve(folder, name));
  const action = new vscode.CodeAction(`Fix: ${repair.description}`, vscode.CodeActionKind.QuickFix);
  action.isPreferred = rank === 0;
  action.edit = new vscode.WorkspaceEdit();
  for (const edit of repair.edits) {
    const document = await open(edit.path);
    const start = positionIn(document, edit.line, edit.column);
    const end = positionIn(document, edit.end_line, edit.end_column);
    action.edit.replace(document.uri, new vscode.Range(start, end), edit.text);
  }
  const offers: Offer[] = [];
  for (const change of repair.changes) {
    const document = await open(change.path);
    const line = document.lineAt(Math.min(change.line, document.lineCount) - 1);
    const range = line.range.with(line.range.start.with({ character: line.firstNonWhitespaceCharacterIndex }));
    const severity = rank === 0 ? vscode.DiagnosticSeverity.Warning : vscode.DiagnosticSeverity.Information;
    const message = `Every assertion passes after this edit: ${repair.description}`;
    const diagnostic = new vscode.Diagnostic(range, message, severity);
    diagnostic.source = "qdebug";
    offers.push({ uri: document.uri, diagnostic, action });
  }
  return offers;
}

/** qdebug counts code points from 1, and VS Code UTF-16 units from 0. */
function positionIn(document: vscode.TextDocument, line: number, column: number): vscode.Position {
  const before = Array.from(document.lineAt(line - 1).text).slice(0, column - 1);
  return new vscode.Position(line - 1, before.join("").length);
}
