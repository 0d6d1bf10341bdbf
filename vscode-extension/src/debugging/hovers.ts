// What a hover evaluates while debugging. VS Code alone would take the bare word, and show all of `q` for `q[2]`.
import * as vscode from "vscode";
import { referenceAt } from "./references";

export function registerHovers(): vscode.Disposable {
  return vscode.languages.registerEvaluatableExpressionProvider("openqasm", {
    provideEvaluatableExpression(document, { line, character }) {
      const found = referenceAt(document.lineAt(line).text, character);
      return found && new vscode.EvaluatableExpression(new vscode.Range(line, found[0], line, found[1]));
    },
  });
}
