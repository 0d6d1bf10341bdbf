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
  /** Whether each session is stopped. The last is the one that is followed. */
  private readonly sessions = new Map<vscode.DebugSession, boolean>();
  private readonly listeners = [
    vscode.debug.registerDebugAdapterTrackerFactory(DEBUG_TYPE, {
      createDebugAdapterTracker: (session) => ({ onDidSendMessage: (message: Message) => this.hear(session, message) }),
    }),
    vscode.debug.onDidChangeActiveDebugSession((session) => {
      if (session && this.sessions.has(session)) this.follow(session, this.sessions.get(session) === true);
    }),
    vscode.debug.onDidTerminateDebugSession((session) => {
      if (this.sessions.delete(session)) this.changed.fire();
    }),
  ];

  get current(): { session: vscode.DebugSession; stopped: boolean } | undefined {
    const last = [...this.sessions].at(-1);
    return last && { session: last[0], stopped: last[1] };
  }

  dispose(): void {
    vscode.Disposable.from(this.changed, ...this.listeners).dispose();
  }

  private hear(session: vscode.DebugSession, { type, event, command = "", success }: Message): void {
    if (event === "stopped" || event === "qdebug/changed") this.follow(session, true);
    if (event === "continued" || (type === "response" && success && MOTIONS.includes(command)))
      this.follow(session, false);
  }

  private follow(session: vscode.DebugSession, stopped: boolean): void {
    this.sessions.delete(session);
    this.sessions.set(session, stopped);
    this.changed.fire();
  }
}
