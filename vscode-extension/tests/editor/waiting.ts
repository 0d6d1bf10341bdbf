import { setTimeout as sleep } from "node:timers/promises";

export const PATIENCE = 60_000;

export async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}`);
    await sleep(100);
  }
}
