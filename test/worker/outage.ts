import { diagnose } from '../../src/operations/doctor.js';
import { dumpRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import type { World } from '../support/world.js';

/** Waits until both the log and `doctor` name a shortage. */
export async function reported(world: World, shortage: string) {
  await waitFor(`the log to name ${shortage}`, () => world.logs.join().includes(`lack of ${shortage}"`));
  await waitFor(`doctor to name ${shortage}`, async () =>
    (await diagnose(world.environment)).findings.some(({ message }) => message.includes(`(${shortage})`)),
  );
}

export async function allThatIsShown(world: World): Promise<string> {
  return JSON.stringify([await dumpRedis(world.redis.client), world.logs, await diagnose(world.environment)]);
}

export async function postponed(workerUrl: string, shortage: string): Promise<number> {
  const metrics = await (await fetch(`${workerUrl}/metrics`)).text();
  return parseInt(metrics.split(`postponed_total{shortage="${shortage}"} `)[1]);
}
