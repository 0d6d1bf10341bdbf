// Tells each session of unsaved edits to its files, so that its places follow them, and offers to restart it.
import * as vscode from "vscode";
import { withoutLinks } from "../errors";
import { DEBUG_TYPE, type Source } from "./protocol";

interface Message {
  event?: string;
  command?: string;
  body?: { sources?: Source[] };
}

export function registerEdits(): vscode.Disposable {
  const files = new Map<vscode.DebugSession, Source[]>();

  function tell(document: vscode.TextDocument): void {
    for (const [session, sources] of files) {
      const source = sources.find(({ path }) => path && vscode.Uri.file(path).toString() === document.uri.toString());
      if (!source) continue;
      const text = document.isDirty && !document.isClosed ? document.getText() : undefined;
      session.customRequest("qdebug/edited", { source, text }).then(undefined, () => files.delete(session));
    }
  }

  /** The adapter's own message has paths. In a remote window, the answer to `customRequest` has URIs. */
  function hear(session: vscode.DebugSession, { event, command, body }: Message): void {
    // The thread starts with each launch and each restart.
    if (event === "thread") session.customRequest("loadedSources").then(undefined, () => files.delete(session));
    if (command !== "loadedSources" || !body?.sources) return;
    files.set(session, structuredClone(body.sources));
    vscode.workspace.textDocuments.filter((document) => document.isDirty).forEach(tell);
  }

  async function offerRestart(session: vscode.DebugSession, { source }: { source: Source }): Promise<void> {
    const notice = `${source.name} has changed. The debugger still runs it as it was launched.`;
    const choice = await vscode.window.showWarningMessage(withoutLinks(notice), "Restart");
    if (!choice || !files.has(session)) return;
    await vscode.commands.executeCommand("workbench.action.debug.restart", undefined, { sessionId: session.id });
  }

  return vscode.Disposable.from(
    vscode.debug.registerDebugAdapterTrackerFactory(DEBUG_TYPE, {
      createDebugAdapterTracker: (session) => ({ onDidSendMessage: (message: Message) => hear(session, message) }),
    }),
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ session, event, body }) => {
      if (session.type === DEBUG_TYPE && event === "qdebug/outdated")
        void offerRestart(session, body as { source: Source });
    }),
    vscode.debug.onDidTerminateDebugSession((session) => files.delete(session)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => tell(document)),
    vscode.workspace.onDidCloseTextDocument(tell),
  );
}
