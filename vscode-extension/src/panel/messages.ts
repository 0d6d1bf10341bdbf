// What the extension and the state panel's page tell each other.
import type { Extent, Snapshot } from "../debugging/protocol";

export type ToPage =
  { kind: "snapshot"; snapshot: Snapshot; extent: Extent } | { kind: "running" } | { kind: "notice"; text: string };

export type FromPage =
  { kind: "ready" } | { kind: "extent"; change: Partial<Extent> } | { kind: "goTo"; id: number; after: boolean };
