// Runs or debugs the chosen tests of one file, and tells the Testing view how they did.
import * as path from "node:path";
import * as vscode from "vscode";
import { flagsFor, forEditor } from "../commands/arguments";
import { debugProgram } from "../debugging/launching";
import { commandFor } from "../installation/candidates";
import type { Finder } from "../installation/finder";
import { lastLine, run } from "../installation/processes";
import { commandFolder, runSettings } from "../programs";
import type { CoveredFiles } from "./coverage";
import { outcomeOf, type Outcome, type Report } from "./report";

export interface Batch {
  file: vscode.Uri;
  tests: vscode.TestItem[];
}

export async function runBatch(
  finder: Finder,
  testRun: vscode.TestRun,
  batch: Batch,
  covered?: CoveredFiles,
): Promise<void> {
  for (const test of batch.tests) testRun.started(test);
  const stopping = new AbortController();
  const listener = testRun.token.onCancellationRequested(() => stopping.abort());
  const report = await reportOn(finder, batch, covered ? ["--cov"] : [], stopping.signal);
  listener.dispose();
  if (stopping.signal.aborted) return;
  for (const test of batch.tests) show(testRun, test, batch.file, outcomeOf(test.id, report));
  if (report.coverage) covered?.add(report.coverage, commandFolder(batch.file));
  if (report.coverage?.exact === false)
    testRun.appendOutput("Not every path was followed, so the coverage is a lower bound.\r\n");
}

/** The debugger judges no `expect`, so the tests get no verdict. */
export async function debugBatch(testRun: vscode.TestRun, { file, tests }: Batch): Promise<void> {
  for (const test of tests) {
    if (testRun.token.isCancellationRequested) return;
    let listener: vscode.Disposable | undefined;
    const ended = new Promise<void>((resolve) => {
      listener = vscode.debug.onDidTerminateDebugSession(({ configuration }) => {
        if (configuration.test === test.id) resolve();
      });
    });
    if (await debugProgram(file, { name: test.id, test: test.id, replayFailure: true }, { testRun })) await ended;
    listener?.dispose();
  }
}

async function reportOn(finder: Finder, { file, tests }: Batch, flags: string[], signal: AbortSignal): Promise<Report> {
  const failure = (message: string) => ({ errors: [{ line: 1, message }] });
  const installation = await finder.find(file);
  if (!installation) return failure("qdebug was not found");
  const names = tests.map((test) => `--test=${test.id}`);
  const args = ["test", file.fsPath, ...names, "--format=json", ...flags, ...flagsFor(await runSettings(file))];
  const { stdout, stderr } = await run(commandFor(installation, "qdebug", args), { cwd: commandFolder(file), signal });
  try {
    return JSON.parse(stdout) as Report;
  } catch {
    return failure(lastLine(stderr) || "qdebug ended without a report");
  }
}

function show(testRun: vscode.TestRun, test: vscode.TestItem, file: vscode.Uri, outcome: Outcome): void {
  const { status, milliseconds, problems, output } = outcome;
  const messages = problems.map((problem) => {
    const message = new vscode.TestMessage(forEditor(problem.message));
    const uri = problem.path ? vscode.Uri.file(path.resolve(commandFolder(file), problem.path)) : file;
    message.location = new vscode.Location(uri, new vscode.Position(Math.max(0, problem.line - 1), 0));
    return message;
  });
  testRun.appendOutput(
    output.map((line) => `${forEditor(line).replace(/\p{Cc}/gu, " ")}\r\n`).join(""),
    undefined,
    test,
  );
  if (status === "pass") testRun.passed(test, milliseconds);
  else if (status === "skip") testRun.skipped(test);
  else if (status === "fail") testRun.failed(test, messages, milliseconds);
  else testRun.errored(test, messages, milliseconds);
}
