// A hover on each line that the last coverage run marked, which says what was missed.
import * as vscode from "vscode";
import { missesOf, type CoveredFiles } from "./coverage";

export class MissHovers implements vscode.Disposable {
  private files: CoveredFiles["files"] | undefined;
  private readonly listeners = [
    vscode.languages.registerHoverProvider(
      { scheme: "file", language: "openqasm" },
      { provideHover: (document, { line }) => this.hover(document, line) },
    ),
    // What was measured is no longer what is on the screen.
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length) this.files?.delete(document.uri.fsPath);
    }),
  ];

  show({ files }: CoveredFiles, testRun: vscode.TestRun): void {
    this.files = files;
    testRun.onDidDispose(() => files.clear());
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners).dispose();
  }

  private hover(document: vscode.TextDocument, line: number): vscode.Hover | undefined {
    const covered = this.files?.get(document.uri.fsPath)?.get(line + 1);
    const misses = covered ? missesOf(covered) : [];
    if (!misses.length) return undefined;
    // A sentence has names from the program, and only its backquotes are meant as Markdown.
    const escaped = (text: string) => text.replace(/`[^`]*`|[\\*_[\]<>&~]/g, (it) => (it.length > 1 ? it : `\\${it}`));
    return new vscode.Hover(misses.map((miss) => new vscode.MarkdownString(`**Not covered:** ${escaped(miss)}`)));
  }
}
