// The interpreter that the user chose in the Python extension, if that is installed.
import * as vscode from "vscode";

interface Environments {
  getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
  resolveEnvironment(path: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
}

export class SelectedPython implements vscode.Disposable {
  private listening: vscode.Disposable | undefined;

  constructor(private readonly onChange: () => void) {}

  async path(folder: vscode.Uri | undefined): Promise<string | undefined> {
    const extension = vscode.extensions.getExtension<{ environments: Environments }>("ms-python.python");
    if (!extension || !vscode.workspace.isTrusted) return undefined;
    const { environments } = await extension.activate();
    this.listening ??= environments.onDidChangeActiveEnvironmentPath(this.onChange);
    const environment = await environments.resolveEnvironment(environments.getActiveEnvironmentPath(folder));
    return environment?.executable.uri?.fsPath;
  }

  dispose(): void {
    this.listening?.dispose();
  }
}
