// At a failed assertion, dims the lines that cannot affect it.
import * as vscode from "vscode";
import { linesOutside } from "./coneLines";
import { DEBUG_TYPE, type Cone, type Source } from "./protocol";

export function registerDimming(): vscode.Disposable {
  const dimmed = vscode.window.createTextEditorDecorationType({ opacity: "0.4" });
  const cones = new Map<string, Cone>();

  function paint(): void {
    const session = vscode.debug.activeDebugSession;
    const isWanted = vscode.workspace.getConfiguration("qdebug").get<boolean>("dimOutsideCone");
    const cone = session && isWanted ? cones.get(session.id) : undefined;
    for (const editor of vscode.window.visibleTextEditors) {
      editor.setDecorations(dimmed, session && cone ? rangesOutside(cone, editor.document, session) : []);
    }
  }

  return vscode.Disposable.from(
    dimmed,
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ session, event, body }) => {
      if (session.type !== DEBUG_TYPE || event !== "qdebug/cone") return;
      cones.set(session.id, body as Cone);
      paint();
    }),
    vscode.debug.onDidTerminateDebugSession((session) => {
      if (cones.delete(session.id)) paint();
    }),
    // An edit moves the lines, and the cone is of the program as it was launched.
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      for (const [id, cone] of contentChanges.length ? cones : []) {
        if (cone.files.some(({ source }) => isShownIn(source, document, id)) && cones.delete(id)) paint();
      }
    }),
    vscode.debug.onDidChangeActiveDebugSession(paint),
    vscode.window.onDidChangeVisibleTextEditors(paint),
    vscode.workspace.onDidChangeConfiguration(paint),
  );
}

function rangesOutside(cone: Cone, document: vscode.TextDocument, session: vscode.DebugSession): vscode.Range[] {
  const file = cone.files.find(({ source }) => isShownIn(source, document, session.id));
  if (!file) return [];
  const { assertion } = cone;
  const own = assertion && isShownIn(assertion.source, document, session.id) ? [assertion.line] : [];
  return linesOutside([...file.lines, ...own], document.lineCount).map(
    ([first, last]) => new vscode.Range(new vscode.Position(first - 1, 0), document.lineAt(last - 1).range.end),
  );
}

function isShownIn(source: Source, { uri }: vscode.TextDocument, sessionId: string): boolean {
  if (source.path) return vscode.Uri.file(source.path).toString() === uri.toString();
  const query = new URLSearchParams(uri.query);
  return (
    uri.scheme === "debug" && query.get("session") === sessionId && Number(query.get("ref")) === source.sourceReference
  );
}
