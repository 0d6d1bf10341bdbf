import type { Extent } from "../debugging/protocol";
import type { FromPage } from "../panel/messages";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

export const host = acquireVsCodeApi();

export function askFor(change: Partial<Extent>): void {
  host.postMessage({ kind: "extent", change });
}
