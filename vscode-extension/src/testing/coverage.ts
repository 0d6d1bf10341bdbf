// Coverage by file and line, merged over several runs of qdebug.
import * as path from "node:path";
import type { Coverage } from "./report";

const IMPOSSIBLE = 1e-12;

/** `ifMissed` is what qdebug says of it if no run takes it. */
interface Branch {
  label: string;
  ifMissed: string;
  taken: boolean;
}

export interface Line {
  count: number;
  /** By a key that is the same in every run. */
  branches: Map<string, Branch>;
}

export class CoveredFiles {
  /** By absolute path, and by line from 1. */
  readonly files = new Map<string, Map<number, Line>>();

  add({ files, gates, decisions }: Coverage, folder: string): void {
    const lineOf = (file: string, line: number) => this.line(path.resolve(folder, file), line);
    for (const file of files) {
      for (const [line, count] of Object.entries(file.lines)) lineOf(file.path, Number(line)).count += count;
    }
    for (const { path: file, line, column, name, controls, branches, if_missed } of gates) {
      branches.forEach((probability, k) => {
        const label = k < controls.length ? `${name} is held back by ${controls[k] ?? ""}` : `${name} acts`;
        const branch = { label, ifMissed: if_missed[k] ?? label, taken: probability > IMPOSSIBLE };
        note(lineOf(file, line), `gate ${column} ${k}`, branch);
      });
    }
    // Decisions have no column, so those on one line are told apart by their order.
    const seen = new Map<Line, number>();
    for (const { path: file, line, taken, missed, if_missed } of decisions) {
      const covered = lineOf(file, line);
      const ordinal = (seen.get(covered) ?? 0) + 1;
      seen.set(covered, ordinal);
      // A condition that was settled before the run has no branches to miss.
      if (!missed.length && !taken.includes(true)) continue;
      taken.forEach((isTaken, k) => {
        const label = `branch ${k + 1} of ${taken.length}`;
        note(covered, `decision ${ordinal} ${k}`, { label, ifMissed: if_missed[k] ?? label, taken: isTaken });
      });
    }
  }

  private line(file: string, number: number): Line {
    const lines = this.files.get(file) ?? new Map<number, Line>();
    const line: Line = lines.get(number) ?? { count: 0, branches: new Map() };
    this.files.set(file, lines.set(number, line));
    return line;
  }
}

/** What no run has covered on a line, in the words of `qdebug coverage`. */
export function missesOf({ count, branches }: Line): string[] {
  if (!count) return ["this line never runs"];
  return [...branches.values()].filter(({ taken }) => !taken).map(({ ifMissed }) => ifMissed);
}

function note({ branches }: Line, key: string, branch: Branch): void {
  branches.set(key, { ...branch, taken: branch.taken || branches.get(key)?.taken === true });
}
