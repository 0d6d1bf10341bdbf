// What `qdebug test --format json` prints, and what it says of each test.
import { basename } from "node:path";

export type Status = "pass" | "fail" | "error" | "skip";

/** Without a path, it is in the test's file. Lines count from 1. */
export interface Remark {
  path?: string;
  line: number;
  message: string;
}

interface Diagnosed extends Remark {
  notes?: string[];
  causes?: Remark[];
}

export interface Result extends Remark {
  name: string;
  status: Status;
  seed: number | null;
  seconds: number;
  expectations: (Diagnosed & { kind: string; status: Status })[];
  assertions: (Diagnosed & {
    verdict: string;
    found: string;
    lead: { path?: string; line: number; description: string } | null;
  })[];
  errors: Remark[];
  warnings: Remark[];
}

export interface Coverage {
  exact: boolean;
  gates: {
    path: string;
    line: number;
    column: number;
    name: string;
    controls: string[];
    branches: number[];
    if_missed: string[];
  }[];
  decisions: { path: string; line: number; taken: boolean[]; missed: string[]; if_missed: string[] }[];
  files: { path: string; lines: Record<string, number> }[];
}

export interface Report {
  tests?: Result[];
  errors?: Remark[];
  coverage?: Coverage;
}

export interface Outcome {
  status: Status;
  milliseconds: number;
  problems: Remark[];
  output: string[];
}

const WORST_FIRST: Status[] = ["fail", "error", "pass", "skip"];
const MOST_PROBLEMS = 20;

/** A test has a result for each version of its runtime, as `name[version]`, or none if its file cannot be read. */
export function outcomeOf(name: string, { tests = [], errors = [] }: Report): Outcome {
  const results = tests.filter((each) => each.name.split("[")[0] === name);
  const status = WORST_FIRST.find((worst) => results.some((each) => each.status === worst));
  if (!status) {
    const reasons = [...errors, ...tests.filter((each) => each.name === "(file)").flatMap((each) => each.errors)];
    const problems = reasons.length ? reasons : [{ line: 1, message: `qdebug found no test ${name}` }];
    return { status: "error", milliseconds: 0, problems, output: problems.map((each) => each.message) };
  }
  return {
    status,
    milliseconds: 1000 * results.reduce((sum, each) => sum + each.seconds, 0),
    problems: results.flatMap(problemsOf).slice(0, MOST_PROBLEMS),
    output: results.flatMap(outputOf),
  };
}

function problemsOf({ errors, assertions, expectations }: Result): Remark[] {
  return [
    ...errors,
    ...assertions
      .filter((each) => each.verdict !== "pass")
      .map((each) =>
        explained(
          each,
          [each.found],
          each.lead ? [`To mend it, at ${placeOf(each.lead, each.path)}: ${each.lead.description}`] : [],
        ),
      ),
    ...expectations
      .filter((each) => each.status === "fail" && !each.kind.startsWith("assert-"))
      .map((each) => explained(each)),
  ];
}

function explained(
  { path, line, message, notes = [], causes = [] }: Diagnosed,
  first: string[] = [],
  last: string[] = [],
): Remark {
  const reasons = causes.map((cause) => `${placeOf(cause, path)}: ${cause.message}`);
  return { path, line, message: [message, ...first, ...notes, ...reasons, ...last].filter(Boolean).join("\n") };
}

/** A line of another file than `home` is given with that file's name. */
function placeOf({ path, line }: { path?: string; line: number }, home: string | undefined): string {
  return path && home && path !== home ? `line ${line} of ${basename(path)}` : `line ${line}`;
}

function outputOf({ path, name, status, seed, message, expectations, warnings }: Result): string[] {
  const marks = { pass: "✓", fail: "✗", error: "!", skip: "-" };
  return [
    `${marks[status]} ${name}${seed === null ? "" : ` (seed ${seed})`}${message && `: ${message}`}`,
    ...expectations.map((each) => `    ${marks[each.status]} ${placeOf(each, path)}: ${each.message || each.kind}`),
    ...warnings.map((each) => `    warning, ${placeOf(each, path)}: ${each.message}`),
  ];
}
