// The state panel's side in the extension: it opens the page, and feeds it snapshots.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Follower } from "../debugging/follower";
import type { Snapshot } from "../debugging/protocol";
import { FIRST_EXTENT } from "../drawing/controls";
import { messageOf, showError } from "../errors";
import type { FromPage, ToPage } from "./messages";

/** The adapter answers in order, so the editor's own requests go first; and a held-down key skips snapshots. */
const DELAY_MILLISECONDS = 60;

export class StatePanel implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private session: vscode.DebugSession | undefined;
  private extent = FIRST_EXTENT;
  private readonly greeted = new WeakSet<vscode.DebugSession>();
  private changes = 0;
  private isFeeding = false;
  private readonly listener: vscode.Disposable;

  constructor(
    private readonly assets: vscode.Uri,
    private readonly follower: Follower,
  ) {
    this.listener = follower.onDidChange(() => {
      const { current } = follower;
      if (current?.session !== this.session) this.extent = FIRST_EXTENT;
      this.session = current?.session;
      if (current?.stopped && !this.greeted.has(current.session)) {
        this.greeted.add(current.session);
        if (vscode.workspace.getConfiguration("qdebug").get<boolean>("openStatePanel")) this.show();
      }
      void this.refresh();
    });
  }

  show(): void {
    if (this.panel) {
      this.panel.reveal(undefined, true);
      return;
    }
    const where = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const options = { enableScripts: true, enableForms: false, localResourceRoots: [this.assets] };
    this.panel = vscode.window.createWebviewPanel("qdebug.state", "Quantum State", where, options);
    this.panel.onDidDispose(() => (this.panel = undefined));
    this.panel.webview.onDidReceiveMessage((message: FromPage) => this.hear(message).catch(showError));
    this.panel.webview.html = page(this.panel.webview, this.assets);
  }

  dispose(): void {
    this.listener.dispose();
    this.panel?.dispose();
  }

  private async hear(message: FromPage): Promise<void> {
    if (message.kind === "goTo") {
      const { current } = this.follower;
      if (current?.stopped)
        await current.session.customRequest("qdebug/goTo", { id: message.id, after: message.after });
      return;
    }
    if (message.kind === "extent") this.extent = { ...this.extent, ...message.change };
    await this.refresh();
  }

  /** One request at a time, and no answer is shown that a later change has overtaken. */
  private async refresh(): Promise<void> {
    this.changes++;
    if (this.isFeeding) return;
    this.isFeeding = true;
    for (let shown = 0; shown !== this.changes && this.panel?.visible;) {
      await sleep(DELAY_MILLISECONDS);
      shown = this.changes;
      const message = await this.describe();
      this.post(shown === this.changes ? message : { kind: "running" });
    }
    this.isFeeding = false;
  }

  private post(message: ToPage): void {
    void this.panel?.webview.postMessage(message);
  }

  private async describe(): Promise<ToPage> {
    const { extent } = this;
    const { current } = this.follower;
    if (!current) return { kind: "notice", text: "Debug a program to see its state here." };
    if (!current.stopped) return { kind: "running" };
    try {
      const snapshot = (await current.session.customRequest("qdebug/snapshot", {
        ...extent,
        skipped: true,
      })) as Snapshot;
      return { kind: "snapshot", snapshot, extent };
    } catch (error) {
      return { kind: "notice", text: `The state cannot be shown: ${messageOf(error)}` };
    }
  }
}

function page(webview: vscode.Webview, assets: vscode.Uri): string {
  const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const nonce = crypto.randomUUID();
  const policy = `default-src 'none'; base-uri 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <link rel="stylesheet" nonce="${nonce}" href="${address("panel.css")}">
  </head>
  <body><script nonce="${nonce}" src="${address("panel.js")}"></script></body>
</html>`;
}
