// Keeps the Testing view's tree in step with the workspace's files.
import { stat } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../errors";
import { OPENQASM, type LanguageServer } from "../language/server";
import { textOf } from "../programs";

const PROGRAMS = "**/*.{qasm,qasm2,qasm3,openqasm}";
const SKIPPED = "**/{node_modules,site-packages,.*}/**";
const IS_SKIPPED = /(^|\/)(node_modules|site-packages|__pycache__|\.[^/]*)(\/|$)/;
/** Spares the server from parsing every circuit of a large collection. */
const MAY_HOLD_TESTS = /\bdef\b[^]{1,200}?\btest/;
const DELAY_MILLISECONDS = 500;

export class Discovery implements vscode.Disposable {
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly listeners: vscode.Disposable[];

  constructor(
    private readonly controller: vscode.TestController,
    private readonly server: LanguageServer,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const watcher = vscode.workspace.createFileSystemWatcher(PROGRAMS);
    // A folder that is renamed or deleted has one event, and its files have none.
    const folders = vscode.workspace.createFileSystemWatcher("**", false, true, false);
    const soon = (file: vscode.Uri) => this.readSoon(file);
    const soonIfProgram = (document: vscode.TextDocument) => {
      if (document.uri.scheme === "file" && vscode.languages.match(OPENQASM, document)) soon(document.uri);
    };
    this.listeners = [
      watcher,
      watcher.onDidCreate(soon),
      watcher.onDidChange(soon),
      watcher.onDidDelete(soon),
      folders,
      folders.onDidCreate((folder) => this.added(folder)),
      folders.onDidDelete((folder) => this.removed(folder)),
      vscode.workspace.onDidRenameFiles(({ files }) => {
        for (const { oldUri, newUri } of files) {
          this.removed(oldUri);
          void this.added(newUri);
        }
      }),
      vscode.workspace.onDidOpenTextDocument(soonIfProgram),
      vscode.workspace.onDidChangeTextDocument(({ document }) => soonIfProgram(document)),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.readAll()),
      server.onDidRestart(() => this.readAll()),
    ];
    controller.resolveHandler = controller.refreshHandler = () => this.readAll();
    vscode.workspace.textDocuments.forEach(soonIfProgram);
  }

  /** The file's item, if it has tests. */
  async read(file: vscode.Uri): Promise<vscode.TestItem | undefined> {
    const { controller } = this;
    const id = file.toString();
    try {
      const tests = MAY_HOLD_TESTS.test(await textOf(file)) ? await this.server.testsIn(file) : [];
      if (!tests.length) {
        controller.items.delete(id);
        return undefined;
      }
      const parent = controller.items.get(id) ?? this.addFile(file);
      // A name that is defined twice is listed once.
      const ranges = new Map(tests.map(({ name, range }) => [name, range]));
      parent.children.replace(
        [...ranges].map(([name, range]) =>
          Object.assign(parent.children.get(name) ?? controller.createTestItem(name, name, file), { range }),
        ),
      );
    } catch (error) {
      this.log.warn(`The tests of ${file.fsPath} cannot be listed: ${messageOf(error)}`);
    }
    return controller.items.get(id);
  }

  /** Before a run, which must have the tests that were typed a moment ago. */
  async catchUp(): Promise<void> {
    for (const id of [...this.timers.keys()]) await this.read(vscode.Uri.parse(id));
  }

  dispose(): void {
    this.timers.forEach(clearTimeout);
    vscode.Disposable.from(...this.listeners).dispose();
  }

  private addFile(file: vscode.Uri): vscode.TestItem {
    const item = this.controller.createTestItem(file.toString(), path.basename(file.fsPath), file);
    const folder = path.dirname(vscode.workspace.asRelativePath(file));
    item.description = folder === "." ? undefined : folder;
    this.controller.items.add(item);
    return item;
  }

  private async added(folder: vscode.Uri): Promise<void> {
    if (IS_SKIPPED.test(vscode.workspace.asRelativePath(folder, false))) return;
    const found = await stat(folder.fsPath).catch(() => undefined);
    if (!found?.isDirectory()) return;
    const files = await vscode.workspace.findFiles(new vscode.RelativePattern(folder, PROGRAMS), SKIPPED);
    for (const file of files) this.readSoon(file);
  }

  private removed(folder: vscode.Uri): void {
    for (const [id] of this.controller.items) {
      if (id.startsWith(`${folder.toString()}/`)) this.readSoon(vscode.Uri.parse(id));
    }
  }

  private async readAll(): Promise<void> {
    const found = (await vscode.workspace.findFiles(PROGRAMS, SKIPPED)).map(String);
    const known = [...this.controller.items].map(([id]) => id);
    for (const id of new Set([...known, ...found])) await this.read(vscode.Uri.parse(id));
  }

  private readSoon(file: vscode.Uri): void {
    const id = file.toString();
    clearTimeout(this.timers.get(id));
    const read = async () => {
      await this.read(file);
      if (this.timers.get(id) === timer) this.timers.delete(id);
    };
    const timer = setTimeout(() => void read(), DELAY_MILLISECONDS);
    this.timers.set(id, timer);
  }
}
