// What qdebug adds to the Debug Adapter Protocol; docs/dap.md describes it. Lines and columns count from 1.
export const DEBUG_TYPE = "qdebug";

export interface Source {
  name: string;
  path?: string;
  sourceReference?: number;
}

export interface Place {
  source: Source;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

export interface Cone {
  files: { source: Source; lines: number[] }[];
  assertion?: Place;
}
