// Where each gate of a circuit diagram goes.
import type { Circuit, Gate } from "../debugging/protocol";
import { shortened, withFractionsOfPi } from "./format";

export const ROW = 30;
export const CHARACTER = 6.7;
const GAP = 8;
const NARROWEST = 22;

export interface Placed {
  gate: Gate;
  label: string;
  /** Of its middle. */
  x: number;
  width: number;
  firstRow: number;
  lastRow: number;
}

export interface Layout {
  placed: Placed[];
  rowOf: (qubit: number) => number;
  /** What has run is to the left of this, and the rest to its right. */
  cursor: number;
  width: number;
}

export function layOut({ gates, wires }: Circuit): Layout {
  const rows = new Map(wires.map(({ index }, row) => [index, row]));
  const rowOf = (qubit: number) => rows.get(qubit) ?? 0;
  const drawn = gates.filter((gate) => gate.targets.length + gate.controls.length > 0);
  const past = pack(
    drawn.filter((gate) => gate.done),
    rowOf,
    GAP,
  );
  const future = pack(
    drawn.filter((gate) => !gate.done),
    rowOf,
    past.end + GAP,
  );
  return { placed: [...past.placed, ...future.placed], rowOf, cursor: past.end, width: future.end };
}

/** Each gate takes the first column after all that came before it in the rows that it spans. */
function pack(gates: Gate[], rowOf: Layout["rowOf"], start: number): { placed: Placed[]; end: number } {
  const free: number[] = [];
  const columns: Placed[][] = [];
  const placed = gates.map((gate) => {
    const rows = [...gate.targets, ...gate.controls].map(rowOf);
    const [firstRow, lastRow] = [rows.reduce((a, b) => Math.min(a, b)), rows.reduce((a, b) => Math.max(a, b))];
    let column = 0;
    for (let row = firstRow; row <= lastRow; row++) column = Math.max(column, free[row] ?? 0);
    for (let row = firstRow; row <= lastRow; row++) free[row] = column + 1;
    const label = labelOf(gate);
    const item = { gate, label, x: 0, width: Math.max(NARROWEST, label.length * CHARACTER + 10), firstRow, lastRow };
    (columns[column] ??= []).push(item);
    return item;
  });
  let end = start;
  for (const column of columns) {
    const width = Math.max(...column.map((each) => each.width));
    for (const each of column) each.x = end + width / 2;
    end += width + GAP;
  }
  return { placed, end };
}

/** Empty for a gate that has a symbol of its own. */
function labelOf({ kind, label, controls, outcome }: Gate): string {
  if (kind === "measure") return outcome === null ? "M" : `M=${outcome}`;
  if (kind === "reset") return "|0⟩";
  if (label === "swap" || (label === "x" && controls.length > 0)) return "";
  return label.length === 1 ? label.toUpperCase() : shortened(withFractionsOfPi(label).replaceAll(", ", ","), 16);
}
