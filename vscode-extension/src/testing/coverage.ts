// Coverage by file and line, merged over several runs of qdebug.
import * as path from "node:path";
import type { Coverage } from "./report";

const IMPOSSIBLE = 1e-12;

export interface Line {
  count: number;
  /** By a key that is the same in every run. */
  branches: Map<string, { label: string; taken: boolean }>;
}

export class CoveredFiles {
  /** By absolute path, and by line from 1. */
  readonly files = new Map<string, Map<number, Line>>();

  add({ files, gates, decisions }: Coverage, folder: string): void {
    const lineOf = (file: string, line: number) => this.line(path.resolve(folder, file), line);
    for (const file of files) {
      for (const [line, count] of Object.entries(file.lines)) lineOf(file.path, Number(line)).count += count;
    }
    for (const { path: file, line, column, name, controls, branches } of gates) {
      branches.forEach((probability, k) => {
        const label = k < controls.length ? `${name} is held back by ${controls[k] ?? ""}` : `${name} acts`;
        note(lineOf(file, line), `gate ${column} ${k}`, label, probability > IMPOSSIBLE);
      });
    }
    // Decisions have no column, so those on one line are told apart by their order.
    const seen = new Map<Line, number>();
    for (const { path: file, line, taken, missed } of decisions) {
      const covered = lineOf(file, line);
      const ordinal = (seen.get(covered) ?? 0) + 1;
      seen.set(covered, ordinal);
      // A condition that was settled before the run has no branches to miss.
      if (!missed.length && !taken.includes(true)) continue;
      taken.forEach((each, k) => note(covered, `decision ${ordinal} ${k}`, `branch ${k + 1} of ${taken.length}`, each));
    }
  }

  private line(file: string, number: number): Line {
    const lines = this.files.get(file) ?? new Map<number, Line>();
    const line: Line = lines.get(number) ?? { count: 0, branches: new Map() };
    this.files.set(file, lines.set(number, line));
    return line;
  }
}

function note({ branches }: Line, key: string, label: string, taken: boolean): void {
  branches.set(key, { label, taken: taken || branches.get(key)?.taken === true });
}
