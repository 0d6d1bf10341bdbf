// The places where qdebug may be, and which of them a workspace that is not trusted may use.
import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";

export type Tool = "qdebug" | "qdebug-dap" | "qdebug-lsp";

export interface Command {
  executable: string;
  args: string[];
}

export interface Surroundings {
  /** `qdebug.path` as it applies here, and as the user's own settings have it. */
  setting: string;
  userSetting: string;
  selectedPython: string | undefined;
  searchPath: string;
  /** The folder that `${workspaceFolder}` and a relative setting stand for. */
  folder: string | undefined;
  workspaceFolders: string[];
  isTrusted: boolean;
}

const SUFFIX = process.platform === "win32" ? ".exe" : "";

/** Pythons and `qdebug` executables, best first. A setting is the only candidate, so that a wrong one gets noticed. */
export function candidates(surroundings: Surroundings): string[] {
  const { selectedPython, searchPath, folder, workspaceFolders, isTrusted } = surroundings;
  const setting = isTrusted ? surroundings.setting : surroundings.userSetting;
  const allowed = (file: string) =>
    path.isAbsolute(file) && (isTrusted || !workspaceFolders.some((each) => isInside(file, each)));
  const onPath = (name: string) =>
    searchPath
      .split(path.delimiter)
      .map((entry) => path.join(entry, name.endsWith(SUFFIX) ? name : name + SUFFIX))
      .filter((file) => allowed(file) && isExecutable(file));

  if (setting) {
    const expanded = expand(setting, folder);
    if (path.basename(expanded) === expanded) return [onPath(expanded)[0] ?? []].flat();
    const file = folder ? path.resolve(folder, expanded) : expanded;
    if (allowed(file)) return [file];
  }
  const selected = isTrusted && selectedPython && allowed(selectedPython) ? [selectedPython] : [];
  return [...new Set([...selected, ...onPath("qdebug")])];
}

/** `-P` keeps Python from importing from the current folder. */
export function commandFor(installation: string, tool: Tool, args: string[] = []): Command {
  if (!/^qdebug(\.exe)?$/i.test(path.basename(installation))) {
    return { executable: installation, args: ["-P", "-m", tool.replace("-", "_"), ...args] };
  }
  // Someone who links only `qdebug` into a folder of PATH has the servers beside the link's target.
  const executable = path.join(path.dirname(realPath(installation)), tool + SUFFIX);
  return { executable, args };
}

function expand(setting: string, folder: string | undefined): string {
  const atHome = setting.replace(/^(~(?=[\\/])|\$\{userHome\})/, () => homedir());
  return folder ? atHome.replaceAll("${workspaceFolder}", () => folder) : atHome;
}

/** A virtual environment's Python is a link that leads out of it, so the link counts as well as its target. */
function isInside(file: string, folder: string): boolean {
  const spellings = [file, path.join(realPath(path.dirname(file)), path.basename(file)), realPath(file)];
  return [folder, realPath(folder)].some((root) =>
    spellings.some((spelling) => {
      const way = path.relative(root, spelling);
      return way.split(path.sep)[0] !== ".." && !path.isAbsolute(way);
    }),
  );
}

function realPath(file: string): string {
  try {
    return realpathSync(file);
  } catch {
    return file;
  }
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
