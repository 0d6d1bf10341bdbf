// An assertion may fail only after some outcomes. This action debugs a run that has them.
import * as vscode from "vscode";
import { OPENQASM } from "./server";

export function registerFailureAction(): vscode.Disposable {
  const kind = vscode.CodeActionKind.QuickFix;
  return vscode.languages.registerCodeActionsProvider(
    OPENQASM,
    {
      provideCodeActions({ uri }, { start, end }) {
        // Anywhere on the assertion's lines, as the server's repairs are.
        const isHere = ({ range }: vscode.Diagnostic) => range.start.line <= end.line && start.line <= range.end.line;
        const failure = vscode.languages.getDiagnostics(uri).filter(isHere).find(isFailedAssertion);
        if (!failure || !vscode.workspace.isTrusted) return [];
        const action = new vscode.CodeAction("Debug this failure", kind);
        action.command = {
          command: "qdebug.debugFailure",
          title: action.title,
          arguments: [{ uri: programWith(uri).toString(), line: failure.range.start.line + 1 }],
        };
        return [action];
      },
    },
    { providedCodeActionKinds: [kind] },
  );
}

/** An included file is no program. Each `include` that leads to its errors has a diagnostic that names it. */
function programWith(file: vscode.Uri): vscode.Uri {
  const leadsHere = (diagnostic: vscode.Diagnostic) =>
    codeOf(diagnostic) === "error-in-include" &&
    diagnostic.relatedInformation?.some(({ location }) => location.uri.toString() === file.toString());
  const includers = vscode.languages.getDiagnostics().flatMap(([uri, found]) => (found.some(leadsHere) ? [uri] : []));
  return includers.find((uri) => !uri.path.endsWith(".inc")) ?? includers[0] ?? file;
}

function codeOf({ code }: vscode.Diagnostic): string {
  return String(typeof code === "object" ? code.value : code);
}

function isFailedAssertion(diagnostic: vscode.Diagnostic): boolean {
  const { source, severity } = diagnostic;
  return (
    source === "qdebug" && severity === vscode.DiagnosticSeverity.Error && codeOf(diagnostic).startsWith("assert-")
  );
}
