// An assertion may fail only after some outcomes. This action debugs a run that has them.
import * as vscode from "vscode";
import { OPENQASM } from "./server";

export function registerFailureAction(): vscode.Disposable {
  const kind = vscode.CodeActionKind.QuickFix;
  return vscode.languages.registerCodeActionsProvider(
    OPENQASM,
    {
      provideCodeActions({ uri }, _, { diagnostics }) {
        const failure = diagnostics.find(isFailedAssertion);
        if (!failure || !vscode.workspace.isTrusted) return [];
        const action = new vscode.CodeAction("Debug this failure", kind);
        action.command = {
          command: "qdebug.debugFailure",
          title: action.title,
          arguments: [{ uri: uri.toString(), line: failure.range.start.line + 1 }],
        };
        return [action];
      },
    },
    { providedCodeActionKinds: [kind] },
  );
}

function isFailedAssertion({ source, code, severity }: vscode.Diagnostic): boolean {
  const name = String(typeof code === "object" ? code.value : code);
  return source === "qdebug" && severity === vscode.DiagnosticSeverity.Error && /^assert-(ent|sup|eq|ineq)$/.test(name);
}
