import { setTimeout as sleep } from "node:timers/promises";

/** In milliseconds. A shorter one speeds up a run in which failures are expected. */
export const PATIENCE = Number(process.env.EDITOR_PATIENCE ?? 90_000);

export async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}`);
    await sleep(100);
  }
}
