import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `probe` gives something truthy, and returns that. */
export async function waitFor<Value>(
  what: string,
  probe: () => Value | Promise<Value>,
  timeoutMs = 20_000,
): Promise<NonNullable<Exclude<Value, false>>> {
  const started = performance.now();
  for (;;) {
    const value = await probe();
    if (value) return value as NonNullable<Exclude<Value, false>>;
    const waitedMs = performance.now() - started;
    if (waitedMs > timeoutMs) throw new Error(`Gave up after ${timeoutMs} ms waiting for ${what}.`);
    // A long wait asks less often, and leaves the CPU to what it waits for.
    await sleep(Math.min(Math.max(20, waitedMs / 10), 100));
  }
}
