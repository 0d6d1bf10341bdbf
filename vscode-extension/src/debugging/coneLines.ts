/** The runs of lines that are not kept, as first and last line. Lines count from 1. */
export function linesOutside(kept: Iterable<number>, lineCount: number): [number, number][] {
  const runs: [number, number][] = [];
  let first = 1;
  for (const line of [...[...kept].filter((each) => each <= lineCount).sort((a, b) => a - b), lineCount + 1]) {
    if (line > first) runs.push([first, line - 1]);
    first = line + 1;
  }
  return runs;
}
