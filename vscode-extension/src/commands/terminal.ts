// Shows a qdebug command's output in a terminal that has no shell.
import * as vscode from "vscode";
import { commandFor } from "../installation/candidates";
import type { Finder } from "../installation/finder";
import { run } from "../installation/processes";
import { commandFolder } from "../programs";
import { forEditor } from "./arguments";

const CTRL_C = "\x03";

export class Terminals implements vscode.Disposable {
  private readonly running = new Set<AbortController>();
  private finished: vscode.Terminal | undefined;

  constructor(private readonly finder: Finder) {}

  /** Gives the exit code, or null if the command was stopped or did not start. `listen` is given what it prints. */
  async run(about: vscode.Uri, args: string[], listen?: (text: string) => void): Promise<number | null> {
    const installation = await this.finder.find(about);
    if (!installation) return null;
    const stopping = new AbortController();
    const { terminal, write } = await openTerminal(`qdebug ${args[0] ?? ""}`, () => stopping.abort());
    this.finished?.dispose();
    this.running.add(stopping);
    write(dim(`qdebug ${args.join(" ")}`) + "\n\n");
    const onOutput = (text: string) => {
      listen?.(text);
      write(forEditor(text));
    };
    const options = { cwd: commandFolder(about), signal: stopping.signal, env: { FORCE_COLOR: "1" }, onOutput };
    const { code, stderr } = await run(commandFor(installation, "qdebug", args), options);
    write(`\n${dim(code === null ? `Stopped. ${stderr}` : `Exit code ${code}`)}\n`);
    this.running.delete(stopping);
    this.finished = terminal;
    return code;
  }

  dispose(): void {
    for (const each of this.running) each.abort();
  }
}

function dim(text: string): string {
  return `\x1b[2m${text.replace(/\p{Cc}/gu, "\ufffd")}\x1b[0m`;
}

function openTerminal(
  name: string,
  stop: () => void,
): Promise<{ terminal: vscode.Terminal; write: (text: string) => void }> {
  return new Promise((resolve) => {
    const written = new vscode.EventEmitter<string>();
    const write = (text: string) => written.fire(text.replace(/\r?\n/g, "\r\n"));
    const pty: vscode.Pseudoterminal = {
      onDidWrite: written.event,
      open: () => resolve({ terminal, write }),
      close: stop,
      handleInput(keys) {
        if (keys === CTRL_C) stop();
      },
    };
    const terminal = vscode.window.createTerminal({ name, pty, isTransient: true });
    terminal.show(true);
  });
}
