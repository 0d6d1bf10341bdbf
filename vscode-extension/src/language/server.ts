// The client of `qdebug-lsp`, which starts when it is first needed.
import * as vscode from "vscode";
import { LanguageClient, type Range } from "vscode-languageclient/node";
import manifest from "../../package.json";
import { messageOf } from "../errors";
import { commandFor } from "../installation/candidates";
import type { Finder } from "../installation/finder";
import { isSetByUser } from "../programs";

export const OPENQASM = ["file", "untitled"].map((scheme) => ({ scheme, language: "openqasm" }));

export interface FoundTest {
  name: string;
  range: vscode.Range;
}

interface Lane {
  name: string;
  summary: string;
}

/** The server has the same defaults, and gives way to the project's settings where the user has set nothing. */
function ownSettings(): Record<string, unknown> {
  const settings = vscode.workspace.getConfiguration("qdebug");
  const names = Object.keys(manifest.contributes.configuration.properties).map((name) => name.replace("qdebug.", ""));
  return Object.fromEntries(names.filter(isSetByUser).map((name) => [name, settings.get(name)]));
}

export class LanguageServer {
  private client: Promise<LanguageClient | undefined> | undefined;
  private readonly restarted = new vscode.EventEmitter<void>();
  readonly onDidRestart = this.restarted.event;
  private readonly listeners: { dispose(): unknown }[];

  constructor(
    private readonly finder: Finder,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const startFor = (document: vscode.TextDocument) => {
      if (vscode.languages.match(OPENQASM, document)) void this.started();
    };
    this.listeners = [
      this.restarted,
      vscode.workspace.onDidOpenTextDocument(startFor),
      finder.onDidChange(() => this.restart()),
    ];
    vscode.workspace.textDocuments.forEach(startFor);
  }

  async testsIn(file: vscode.Uri): Promise<FoundTest[]> {
    const client = await this.started();
    if (!client) return [];
    const uri = client.code2ProtocolConverter.asUri(file);
    const { tests } = await client.sendRequest<{ tests: { name: string; range: Range }[] }>("qdebug/tests", { uri });
    return tests.map(({ name, range }) => ({ name, range: client.protocol2CodeConverter.asRange(range) }));
  }

  /** The lanes that this installation's `compare` takes. There are none if the server cannot start. */
  async lanes(): Promise<Lane[]> {
    const client = await this.started();
    return client ? (await client.sendRequest<{ lanes: Lane[] }>("qdebug/lanes", {})).lanes : [];
  }

  async stop(): Promise<void> {
    vscode.Disposable.from(...this.listeners).dispose();
    await this.end(this.client);
  }

  private started(): Promise<LanguageClient | undefined> {
    return (this.client ??= this.start());
  }

  private restart(): void {
    if (!this.client) return;
    this.client = this.end(this.client).then(() => this.start());
    this.restarted.fire();
  }

  private async start(): Promise<LanguageClient | undefined> {
    const installation = await this.finder.find();
    if (!installation) return undefined;
    const { executable, args } = commandFor(installation, "qdebug-lsp");
    const server = { command: executable, args, options: { cwd: this.finder.neutralFolder } };
    const client = new LanguageClient("qdebug", "qdebug", server, {
      documentSelector: OPENQASM,
      outputChannel: this.log,
      middleware: {
        workspace: {
          configuration: ({ items }) => items.map(({ section }) => (section === "qdebug" ? ownSettings() : null)),
          // Without settings in it, the news makes the server ask for them. A change to `qdebug.path` stops the
          // server while the news is still on its way there.
          didChangeConfiguration: (_, send) =>
            send(undefined).catch((error: unknown) => this.log.debug(messageOf(error))),
        },
      },
    });
    try {
      await client.start();
      return client;
    } catch (error) {
      // The client has told the user.
      this.log.error(messageOf(error));
      return undefined;
    }
  }

  private async end(client: typeof this.client): Promise<void> {
    await (await client)?.dispose().catch((error: unknown) => this.log.warn(messageOf(error)));
  }
}
