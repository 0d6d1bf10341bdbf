// Running a program to its end. There is never a shell in between.
import { spawn } from "node:child_process";
import type { Command } from "./candidates";

export interface Finished {
  /** Null if it did not start, or was stopped. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  cwd: string;
  signal?: AbortSignal;
  env?: Record<string, string>;
  /** Takes the output as it comes, in place of the result. */
  onOutput?: (text: string) => void;
}

export function run({ executable, args }: Command, { cwd, signal, env, onOutput }: RunOptions): Promise<Finished> {
  return new Promise((resolve) => {
    const output = { stdout: "", stderr: "" };
    const child = spawn(executable, args, {
      cwd,
      signal,
      // As with Ctrl+C, so that qdebug ends its own workers.
      killSignal: "SIGINT",
      env: { ...process.env, PYTHONIOENCODING: "utf-8", ...env },
      stdio: ["ignore", "pipe", "pipe"],
      windowsHide: true,
    });
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", onOutput ?? ((text: string) => (output[stream] += text)));
    }
    child.on("error", (error: NodeJS.ErrnoException) => {
      resolve({ code: null, stdout: "", stderr: error.code === "ENOENT" ? "there is no such file" : error.message });
    });
    child.on("close", (code) => resolve({ code, ...output }));
  });
}

export function lastLine(text: string): string {
  return text.trim().split(/\r?\n/).at(-1) ?? "";
}
