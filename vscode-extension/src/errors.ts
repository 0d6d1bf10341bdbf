import * as vscode from "vscode";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Notifications turn `[text](target)` into a link, which may run a command. Users' text must not become one. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function showError(error: unknown): void {
  void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
}
