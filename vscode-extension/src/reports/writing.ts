// The commands that write an HTML report, and show it.
import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { runCommand } from "../commands/running";
import type { Terminals } from "../commands/terminal";
import { REPORT_ENDING, type ReportViewer } from "./viewer";

/** A report stays in `storage` until another of the same name is written. */
export class Reports {
  constructor(
    private readonly terminals: Terminals,
    private readonly viewer: ReportViewer,
    private readonly storage: vscode.Uri,
  ) {}

  async triage(given: vscode.Uri | undefined): Promise<void> {
    const dialog = {
      title: "Folder of QCross or MorphQ records",
      openLabel: "Triage",
      canSelectFolders: true,
      canSelectFiles: false,
    };
    const folder = given ?? (await vscode.window.showOpenDialog(dialog))?.[0];
    if (!folder) return;
    await this.write("triage", folder, (report) =>
      this.terminals.run(folder, ["triage", folder.fsPath, "--html", report]),
    );
  }

  async coverage(file: vscode.Uri): Promise<void> {
    await this.write("coverage", file, (report) =>
      runCommand(this.terminals, ["coverage", "--format=html", `--output=${report}`], file),
    );
  }

  private async write(kind: string, subject: vscode.Uri, run: (report: string) => Promise<unknown>): Promise<void> {
    const report = path.join(this.storage.fsPath, `${kind}-${path.parse(subject.fsPath).name}${REPORT_ENDING}`);
    await mkdir(this.storage.fsPath, { recursive: true });
    await rm(report, { force: true });
    await run(report);
    // If there is no report, the terminal says why.
    if (existsSync(report)) await this.viewer.open(vscode.Uri.file(report));
  }
}
