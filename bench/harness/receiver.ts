import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { createCertificate } from '../../test/support/certificates.js';
import type { Processes } from './processes.js';

/** A request under this path is accepted, read and never answered. */
export const HUNG_PATH = '/hung/';
/** A request under this path is answered with 503 while the receiver is set to be down. */
export const FICKLE_PATH = '/fickle/';
/** A request under this path is answered with 200 after eight seconds. */
export const SLOW_PATH = '/slow/';
// Longer than a timeout and the retry after it.
const LONGEST_SILENCE_MS = 45_000;

export const questionSchema = z.object({
  expect: z.object({ first: z.int(), count: z.int() }).optional(),
  wantsTimes: z.boolean().optional(),
  isDown: z.boolean().optional(),
});

const tallySchema = z.object({
  /** Distinct events, of those expected. */
  arrived: z.int(),
  fullHandshakes: z.int(),
  /** Hung paths on which a sender has given up. */
  abandoned: z.int(),
  times: z.array(z.number()),
});

export type Tally = z.infer<typeof tallySchema>;

export interface Receiver {
  port: number;
  certificatePath: string;
  /** Starts a new tally, of the events with these numbers. */
  expect(first: number, count: number): Promise<void>;
  tally(): Promise<Tally>;
  setDown(isDown: boolean): Promise<unknown>;
  /** When each expected event arrived, in the order of their numbers. Throws if one never does. */
  arrivals(): Promise<number[]>;
}

export async function startReceiver(processes: Processes): Promise<Receiver> {
  const { cert, key } = await createCertificate();
  const certificatePath = join(processes.directory, 'certificate.pem');
  const keyPath = join(processes.directory, 'key.pem');
  writeFileSync(certificatePath, cert);
  writeFileSync(keyPath, key);
  const { child, greeting } = await processes.startProgram('receiver', [certificatePath, keyPath]);
  let expected = 0;

  async function ask(question: z.infer<typeof questionSchema>): Promise<Tally> {
    child.send(question);
    const answer: unknown[] = await once(child, 'message', {
      signal: AbortSignal.timeout(LONGEST_SILENCE_MS),
    });
    return tallySchema.parse(answer[0]);
  }

  return {
    port: z.int().parse(greeting),
    certificatePath,
    async expect(first, count) {
      expected = count;
      await ask({ expect: { first, count } });
    },
    tally: () => ask({}),
    setDown: (isDown) => ask({ isDown }),
    async arrivals() {
      let latest = { arrived: 0, at: performance.now() };
      await processes.until('every event to arrive', async () => {
        const { arrived } = await ask({});
        if (arrived > latest.arrived) latest = { arrived, at: performance.now() };
        if (performance.now() - latest.at > LONGEST_SILENCE_MS) {
          throw new Error(`Only ${arrived} of ${expected} events arrived.`);
        }
        return arrived === expected;
      });
      return (await ask({ wantsTimes: true })).times;
    },
  };
}
