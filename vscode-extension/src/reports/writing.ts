// The commands that write an HTML report, and show it.
import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { flagsFor } from "../commands/arguments";
import type { Terminals } from "../commands/terminal";
import { runSettings } from "../programs";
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
    if (folder) await this.write("triage", folder, ["--html"]);
  }

  async coverage(file: vscode.Uri): Promise<void> {
    await this.write("coverage", file, [...flagsFor(await runSettings(file)), "--format=html", "--output"]);
  }

  /** The last of the `flags` takes the report's path. */
  private async write(command: string, subject: vscode.Uri, flags: string[]): Promise<void> {
    const report = path.join(this.storage.fsPath, `${command}-${path.parse(subject.fsPath).name}${REPORT_ENDING}`);
    await mkdir(this.storage.fsPath, { recursive: true });
    await rm(report, { force: true });
    await this.terminals.run(subject, [command, subject.fsPath, ...flags, report]);
    // If there is no report, the terminal says why.
    if (existsSync(report)) await this.viewer.open(vscode.Uri.file(report));
  }
}
