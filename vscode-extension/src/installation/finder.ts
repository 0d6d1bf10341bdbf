// Finds a qdebug that works, and says how to install one otherwise.
import * as vscode from "vscode";
import { messageOf, withoutLinks } from "../errors";
import { candidates, commandFor } from "./candidates";
import { lastLine, run } from "./processes";
import { SelectedPython } from "./selectedPython";

const PROBE_MILLISECONDS = 60_000;

export class Finder implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  /** Another qdebug may be the right one now. */
  readonly onDidChange = this.changed.event;
  private readonly python = new SelectedPython(() => this.forget());
  private readonly searches = new Map<string | undefined, Promise<string | undefined>>();
  private readonly listeners = [
    vscode.workspace.onDidGrantWorkspaceTrust(() => this.forget()),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("qdebug.path")) this.forget();
    }),
  ];

  /** What starts unasked starts in `neutralFolder`, which holds nothing of the workspace's. */
  constructor(
    readonly neutralFolder: string,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  /** A Python or a `qdebug` executable. If there is none, the user has been told. */
  find(resource?: vscode.Uri): Promise<string | undefined> {
    const folder =
      (resource && vscode.workspace.getWorkspaceFolder(resource)) ?? vscode.workspace.workspaceFolders?.[0];
    const key = folder?.uri.toString();
    let search = this.searches.get(key);
    if (!search) {
      search = this.search(folder?.uri);
      this.searches.set(key, search);
      // The user may install it and try again.
      void search.then((found) => found ?? this.searches.delete(key));
    }
    return search;
  }

  forget(): void {
    this.searches.clear();
    this.changed.fire();
  }

  dispose(): void {
    vscode.Disposable.from(this.changed, this.python, ...this.listeners).dispose();
  }

  private async search(folder: vscode.Uri | undefined): Promise<string | undefined> {
    const { isTrusted, workspaceFolders = [] } = vscode.workspace;
    const settings = vscode.workspace.getConfiguration("qdebug", folder);
    const setting = settings.get<string>("path", "");
    const places = candidates({
      setting,
      userSetting: settings.inspect<string>("path")?.globalValue ?? "",
      selectedPython: setting ? undefined : await this.selectedPython(folder),
      searchPath: process.env.PATH ?? "",
      folder: folder?.fsPath,
      workspaceFolders: workspaceFolders.map((each) => each.uri.fsPath),
      isTrusted,
    });
    let problem = "it is not on PATH";
    for (const place of places) {
      const options = { cwd: this.neutralFolder, signal: AbortSignal.timeout(PROBE_MILLISECONDS) };
      const { code, stdout, stderr } = await run(commandFor(place, "qdebug", ["--version"]), options);
      if (code === 0 && stdout.startsWith("qdebug")) {
        this.log.info(`Using ${stdout.trim()} from ${place}`);
        return place;
      }
      problem = lastLine(stderr) || "it is not qdebug";
      this.log.warn(`${place}: ${problem}`);
    }
    if (!isTrusted) void this.explain("qdebug was not found outside this workspace, which you have not trusted.");
    else if (setting)
      void this.explain(`The setting qdebug.path names ${setting}, which does not run qdebug (${problem}).`);
    else
      void this.explain(
        `qdebug was not found in the selected Python or on PATH${places.length ? ` (${problem})` : ""}.`,
      );
    return undefined;
  }

  private async selectedPython(folder: vscode.Uri | undefined): Promise<string | undefined> {
    try {
      return await this.python.path(folder);
    } catch (error) {
      this.log.warn(`The Python extension named no interpreter: ${messageOf(error)}`);
      return undefined;
    }
  }

  private async explain(problem: string): Promise<void> {
    const advice = 'To install it, run "pip install ." in a clone of qdebug, with Python 3.11 or later.';
    const choice = await vscode.window.showErrorMessage(withoutLinks(`${problem} ${advice}`), "Try Again", "Set Path");
    if (choice === "Try Again") this.forget();
    if (choice === "Set Path") await vscode.commands.executeCommand("workbench.action.openSettings", "qdebug.path");
  }
}
