// The Testing view, with its run, debug and coverage profiles.
import * as vscode from "vscode";
import { messageOf } from "../errors";
import type { Finder } from "../installation/finder";
import type { LanguageServer } from "../language/server";
import { requireTrust, saveEdits } from "../programs";
import { CoveredFiles, type Line } from "./coverage";
import { Discovery } from "./discovery";
import { MissHovers } from "./misses";
import { debugBatch, runBatch, type Batch } from "./running";

const { Run, Debug, Coverage } = vscode.TestRunProfileKind;

export class TestingView implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("qdebug", "qdebug");
  private readonly details = new WeakMap<vscode.FileCoverage, vscode.StatementCoverage[]>();
  private readonly profiles = { run: this.profile("Run", Run), debug: this.profile("Debug", Debug) };
  private readonly misses = new MissHovers();
  private readonly discovery: Discovery;

  constructor(
    private readonly finder: Finder,
    server: LanguageServer,
    log: vscode.LogOutputChannel,
  ) {
    this.discovery = new Discovery(this.controller, server, log);
    this.profile("Coverage", Coverage).loadDetailedCoverage = (_, file) =>
      Promise.resolve(this.details.get(file) ?? []);
  }

  /** For a lens. */
  async start(profile: "run" | "debug", file: vscode.Uri, name = ""): Promise<void> {
    const test = (await this.discovery.read(file))?.children.get(name);
    if (!test) throw new Error(`There is no test ${name} in this file.`);
    await this.run(new vscode.TestRunRequest([test], [], this.profiles[profile]));
  }

  dispose(): void {
    this.discovery.dispose();
    this.misses.dispose();
    this.controller.dispose();
  }

  private profile(label: string, kind: vscode.TestRunProfileKind): vscode.TestRunProfile {
    return this.controller.createRunProfile(label, kind, (request) => this.run(request), true);
  }

  private async run(request: vscode.TestRunRequest): Promise<void> {
    requireTrust();
    const testRun = this.controller.createTestRun(request);
    const covered = request.profile?.kind === Coverage ? new CoveredFiles() : undefined;
    try {
      await this.discovery.catchUp();
      const batches = this.batches(request);
      for (const test of batches.flatMap((batch) => batch.tests)) testRun.enqueued(test);
      for (const batch of batches) {
        if (testRun.token.isCancellationRequested) break;
        if (!(await isSaved(testRun, batch))) continue;
        await (request.profile?.kind === Debug
          ? debugBatch(testRun, batch)
          : runBatch(this.finder, testRun, batch, covered));
      }
      for (const [file, lines] of covered?.files ?? []) {
        const statements = [...lines].map(([number, line]) => statementCoverage(number, line));
        const summary = vscode.FileCoverage.fromDetails(vscode.Uri.file(file), statements);
        this.details.set(summary, statements);
        testRun.addCoverage(summary);
      }
      if (covered) this.misses.show(covered, testRun);
    } finally {
      testRun.end();
    }
  }

  private batches({ include, exclude = [] }: vscode.TestRunRequest): Batch[] {
    const isIn = (items: readonly vscode.TestItem[], test: vscode.TestItem) =>
      items.some((each) => each === test || each === test.parent);
    return [...this.controller.items].flatMap(([, { uri, children }]) => {
      const tests = [...children]
        .map(([, test]) => test)
        .filter((test) => (!include || isIn(include, test)) && !isIn(exclude, test));
      return uri && tests.length ? [{ file: uri, tests }] : [];
    });
  }
}

/** A test that cannot run says why: left alone, it would show as skipped. */
async function isSaved(testRun: vscode.TestRun, { file, tests }: Batch): Promise<boolean> {
  try {
    await saveEdits(file);
    return true;
  } catch (error) {
    for (const test of tests) testRun.errored(test, new vscode.TestMessage(messageOf(error)));
    return false;
  }
}

function statementCoverage(number: number, { count, branches }: Line): vscode.StatementCoverage {
  const start = new vscode.Position(number - 1, 0);
  const sides = [...branches.values()].map(
    ({ taken, label, ifMissed }) => new vscode.BranchCoverage(taken, undefined, taken ? label : ifMissed),
  );
  return new vscode.StatementCoverage(count, start, sides);
}
