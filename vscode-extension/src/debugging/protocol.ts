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

/** What a gate needs of earlier measurements. `text` is empty if they give only a parameter. */
export interface Condition {
  text: string;
  measurements: number[];
  bits: string[];
}

export interface Gate {
  id: number;
  kind: "gate" | "measure" | "reset" | "skipped";
  name: string;
  label: string;
  text: string;
  targets: number[];
  controls: number[];
  negated: number[];
  done: boolean;
  outcome: 0 | 1 | null;
  forced: 0 | 1 | null;
  bit: string | null;
  condition: Condition | null;
  inCone: boolean | null;
  place: Place;
}

export interface NamedQubit {
  index: number;
  name: string;
}

export interface Circuit {
  gates: Gate[];
  wires: NamedQubit[];
  forced: { qubit: string | null; outcome: 0 | 1 }[];
  moreBefore: boolean;
  moreAfter: boolean;
}

export interface Amplitude {
  bits: string;
  re: number;
  im: number;
  probability: number;
  phase: number;
}

export interface Lane {
  name: string;
  status: "expected" | "agree" | "diverged" | "refused";
  similarity: number | null;
  reason: string;
  amplitudes: Amplitude[];
}

export type Vector = [x: number, y: number, z: number];

export interface Qubit extends NamedQubit {
  localNames: string[];
  probability: number | null;
  bloch: Vector | null;
  purity: number | null;
  unavailable: string | null;
}

export interface Interactions {
  nodes: NamedQubit[];
  edges: { a: number; b: number; gates: number }[];
  more: boolean;
}

export interface Snapshot {
  reason: string;
  position: number;
  atEnd: boolean;
  place: Place;
  failure: { kind: string; verdict: string; message: string } | null;
  replayed: Place | null;
  qubitCount: number;
  circuit: Circuit;
  state: { amplitudes: Amplitude[]; more: boolean; unavailable: string | null };
  lanes: { items: Lane[]; unavailable: string | null };
  qubits: { start: number; items: Qubit[] };
  interactions: Interactions;
}

/** How much a snapshot holds. */
export interface Extent {
  before: number;
  after: number;
  amplitudes: number;
  qubitStart: number;
  qubitCount: number;
}
