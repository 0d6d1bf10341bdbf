// A real VS Code for the tests: code-server, on loopback, with the built .vsix installed.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { until } from "./waiting";

export const OUTPUT = path.resolve("out/screenshots");

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "debug.internalConsoleOptions": "neverOpen",
  "python.experiments.enabled": false,
  "python.languageServer": "None",
  "python.terminal.activateEnvironment": false,
  "remote.autoForwardPorts": false,
  "editor.autoClosingBrackets": "never",
  "editor.autoClosingQuotes": "never",
  "editor.autoSurround": "never",
  "breadcrumbs.enabled": false,
  "editor.lightbulb.enabled": "off",
  "workbench.editor.useModal": "off",
  "workbench.hover.delay": 60_000,
  "terminal.integrated.gpuAcceleration": "off",
  "editor.scrollBeyondLastLine": false,
  "editor.occurrencesHighlight": "off",
  "workbench.reduceMotion": "on",
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "window.commandCenter": false,
  "window.title": "${activeEditorShort}",
  "debug.toolBarLocation": "docked",
  "workbench.colorTheme": "Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
};

export interface Server {
  url: string;
  workspace: string;
  stop(): Promise<void>;
}

export interface ServerOptions {
  /** Opens the workspace in Restricted Mode. */
  untrusted?: boolean;
  /** Installs the real Python extension, in place of the one that only registers debugpy. */
  withPython?: boolean;
  /** Adds to the workspace before the editor sees it. */
  prepare?: (workspace: string) => void;
}

export async function startServer({ untrusted, withPython, prepare }: ServerOptions): Promise<Server> {
  const prefix = process.env.CODE_SERVER_PREFIX;
  if (!prefix) throw new Error("CODE_SERVER_PREFIX must name a conda environment with code-server; see .ci/editor");
  const home = mkdtempSync(path.join(tmpdir(), "qdebug-editor-"));
  const inHome = (...names: string[]) => path.join(home, ...names);
  cpSync("tests/editor/workspace", inHome("circuits"), { recursive: true });
  prepare?.(inHome("circuits"));
  const debugsPython = withPython ? pythonExtension() : "tests/editor/debugpy-extension";
  cpSync(debugsPython, inHome("extensions", path.basename(debugsPython)), { recursive: true });
  mkdirSync(inHome("data/User"), { recursive: true });
  mkdirSync(OUTPUT, { recursive: true });
  writeFileSync(inHome("data/User/settings.json"), JSON.stringify(SETTINGS));

  // code-server's own wrapper would take the first Node on PATH.
  const node = path.join(prefix, "bin/node");
  const entry = path.join(prefix, "share/code-server/out/node/entry.js");
  const common = [entry, "--user-data-dir", inHome("data"), "--extensions-dir", inHome("extensions")];
  const env = {
    ...process.env,
    XDG_CONFIG_HOME: inHome("config"),
    XDG_DATA_HOME: inHome("share"),
    EXTENSIONS_GALLERY: "{}",
    // Or it would take PATH from a login shell.
    VSCODE_CLI: "1",
  };
  execFileSync(node, [...common, "--install-extension", path.resolve(process.env.EDITOR_VSIX ?? "qdebug.vsix")], {
    env,
  });

  const address = `127.0.0.1:${await freePort()}`;
  const disabled = ["proxy", "telemetry", "update-check", ...(untrusted ? [] : ["workspace-trust"])];
  const flags = ["--bind-addr", address, "--auth", "none", ...disabled.map((each) => `--disable-${each}`)];
  const log = openSync(path.join(OUTPUT, "code-server.log"), "a");
  // In a process group of its own, so that its extension hosts and their children end with it.
  const child = spawn(node, [...common, ...flags], { env, stdio: ["ignore", log, log], detached: true });
  const exited = once(child, "exit");
  const kill = () => {
    if (child.pid && child.exitCode === null && !child.signalCode) process.kill(-child.pid, "SIGKILL");
  };
  process.once("exit", kill);
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
  await until("code-server answers", () =>
    fetch(`http://${address}/healthz`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );

  return {
    url: `http://${address}/?folder=${encodeURIComponent(inHome("circuits"))}`,
    workspace: inHome("circuits"),
    async stop() {
      kill();
      await exited;
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function pythonExtension(): string {
  const folder = process.env.PYTHON_EXTENSION;
  if (!folder) throw new Error("PYTHON_EXTENSION must name the folder of the Python extension; see .ci/editor");
  return folder;
}

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}
