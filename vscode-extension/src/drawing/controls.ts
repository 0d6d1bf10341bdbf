import type { Extent } from "../debugging/protocol";

/** What a drawing asks of whoever shows it. Each answer is a new snapshot. */
export interface Controls {
  /** Goes to a gate, or just past it. */
  goTo(id: number, after: boolean): void;
  /** Wants more gates or amplitudes, or another page of qubits. A recording has no more to give. */
  askFor?: (change: Partial<Extent>) => void;
}

export const FIRST_EXTENT: Extent = { before: 40, after: 40, amplitudes: 8, qubitStart: 0, qubitCount: 24 };
