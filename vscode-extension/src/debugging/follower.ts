// Knows which qdebug session the user is looking at, and whether it is stopped.
import * as vscode from "vscode";
import { DEBUG_TYPE } from "./protocol";

interface Message {
  type: string;
  event?: string;
  command?: string;
  success?: boolean;
}

/** No `continued` event follows these requests. */
const MOTIONS = ["continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue", "restart", "restartFrame"];

export class Follower implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  /** The session, its position or its state is another. */
  readonly onDidChange = this.changed.event;
  /** Whether each session is stopped. The last is the one that the user looked at last. */
  private readonly sessions = new Map<vscode.DebugSession, boolean>();
  private readonly listeners = [
    vscode.debug.registerDebugAdapterTrackerFactory(DEBUG_TYPE, {
      createDebugAdapterTracker: (session) => ({ onDidSendMessage: (message: Message) => this.hear(session, message) }),
    }),
    vscode.debug.onDidChangeActiveDebugSession((session) => {
      if (session?.type !== DEBUG_TYPE) return;
      const stopped = this.sessions.get(session) === true;
      this.sessions.delete(session);
      this.record(session, stopped);
    }),
    vscode.debug.onDidTerminateDebugSession((session) => {
      if (this.sessions.delete(session)) this.changed.fire();
    }),
  ];

  get current(): { session: vscode.DebugSession; stopped: boolean } | undefined {
    const known = [...this.sessions];
    // The active session is the one in the Variables view, whichever stopped last.
    const found = known.find(([{ id }]) => id === vscode.debug.activeDebugSession?.id) ?? known.at(-1);
    return found && { session: found[0], stopped: found[1] };
  }

  dispose(): void {
    vscode.Disposable.from(this.changed, ...this.listeners).dispose();
  }

  private hear(session: vscode.DebugSession, { type, event, command = "", success }: Message): void {
    if (event === "stopped" || event === "qdebug/changed") this.record(session, true);
    if (event === "continued" || (type === "response" && success && MOTIONS.includes(command)))
      this.record(session, false);
  }

  private record(session: vscode.DebugSession, stopped: boolean): void {
    this.sessions.set(session, stopped);
    this.changed.fire();
  }
}
