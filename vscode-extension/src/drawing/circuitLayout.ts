// Where each gate of a circuit diagram goes. The rows of the qubits come first, and then those of the bits.
import type { Circuit, Gate } from "../debugging/protocol";
import { shortened, withFractionsOfPi } from "./format";

export const CHARACTER = 6.7;
const SMALL_CHARACTER = 6.1;
const GAP = 8;
const NARROWEST = 22;
/** With more bits than this, only those that a condition reads get a wire. */
const FEW_BITS = 8;
/** A wire that is further down may be out of view, so the measurement names its bit. */
const NEAR_ROWS = 6;

export interface Placed {
  gate: Gate;
  label: string;
  /** Above the gate: its condition, or the bit that it writes. */
  caption: string;
  /** Of its middle. */
  x: number;
  /** Of its box, and of all of it. */
  boxWidth: number;
  width: number;
  firstRow: number;
  lastQubitRow: number;
  lastRow: number;
  readRows: number[];
  writtenRow: number | undefined;
}

export interface Layout {
  placed: Placed[];
  bits: string[];
  rowOf: (qubit: number) => number;
  /** What has run is to the left of this, and the rest to its right. */
  cursor: number;
  width: number;
}

export function layOut({ gates, wires }: Circuit): Layout {
  const rows = new Map(wires.map(({ index }, row) => [index, row]));
  const rowOf = (qubit: number) => rows.get(qubit) ?? 0;
  const drawn = gates.filter((gate) => gate.targets.length + gate.controls.length > 0);
  const bits = bitsOf(drawn);
  const bitRows = new Map(bits.map((bit, k) => [bit, wires.length + k]));
  const placed = drawn.map((gate) => inRows(gate, rowOf, bitRows));
  const past = placed.filter(({ gate }) => gate.done);
  const future = placed.filter(({ gate }) => !gate.done);
  const cursor = pack(past, GAP);
  return { placed, bits, rowOf, cursor, width: pack(future, cursor + GAP) };
}

function bitsOf(gates: Gate[]): string[] {
  const read = new Set(gates.flatMap(({ condition }) => condition?.bits ?? []));
  const all = new Set([...read, ...gates.flatMap(({ bit }) => bit ?? [])]);
  return [...(all.size <= FEW_BITS ? all : read)].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

function inRows(gate: Gate, rowOf: Layout["rowOf"], bitRows: Map<string, number>): Placed {
  const rows = [...gate.targets, ...gate.controls].map(rowOf);
  const [firstRow, lastQubitRow] = [rows.reduce((a, b) => Math.min(a, b)), rows.reduce((a, b) => Math.max(a, b))];
  const readRows = (gate.condition?.bits ?? []).flatMap((bit) => bitRows.get(bit) ?? []);
  const writtenRow = gate.bit === null ? undefined : bitRows.get(gate.bit);
  const lastRow = Math.max(lastQubitRow, writtenRow ?? 0, ...readRows);
  const isBitNear = writtenRow !== undefined && writtenRow - lastQubitRow <= NEAR_ROWS;
  const [label, caption] = [labelOf(gate), captionOf(gate, isBitNear)];
  const boxWidth = Math.max(NARROWEST, label.length * CHARACTER + 10);
  const width = Math.max(boxWidth, caption.length * SMALL_CHARACTER);
  return { gate, label, caption, x: 0, boxWidth, width, firstRow, lastQubitRow, lastRow, readRows, writtenRow };
}

/**
 * Each gate takes the first column after all that came before it in the rows that it spans, and after the
 * measurements that it reads. Sets each `x`, and gives the right edge.
 */
function pack(placed: Placed[], start: number): number {
  const free: number[] = [];
  const columns: Placed[][] = [];
  const columnAfter = new Map<number, number>();
  for (const item of placed) {
    const { gate, firstRow, lastRow } = item;
    let column = Math.max(0, ...(gate.condition?.measurements ?? []).map((id) => columnAfter.get(id) ?? 0));
    for (let row = firstRow; row <= lastRow; row++) column = Math.max(column, free[row] ?? 0);
    for (let row = firstRow; row <= lastRow; row++) free[row] = column + 1;
    columnAfter.set(gate.id, column + 1);
    (columns[column] ??= []).push(item);
  }
  let end = start;
  for (const column of columns) {
    const width = Math.max(...column.map((each) => each.width));
    for (const each of column) each.x = end + width / 2;
    end += width + GAP;
  }
  return end;
}

/** Empty for a gate that has a symbol of its own. */
function labelOf({ kind, label, controls, outcome, forced }: Gate): string {
  if (kind === "measure" && forced !== null) return `M forced to ${forced}`;
  if (kind === "measure") return outcome === null ? "M" : `M=${outcome}`;
  if (kind === "reset") return "|0⟩";
  if (kind === "skipped") return "skipped";
  if (label === "swap" || (label === "x" && controls.length > 0)) return "";
  return label.length === 1 ? label.toUpperCase() : shortened(withFractionsOfPi(label).replaceAll(", ", ","), 16);
}

function captionOf({ condition, bit }: Gate, isBitNear: boolean): string {
  if (condition?.text) return shortened(`if ${condition.text}`, 24);
  if (condition) return shortened(`uses ${condition.bits.join(", ") || "an outcome"}`, 24);
  return bit === null || isBitNear ? "" : shortened(`→${bit}`, 16);
}
