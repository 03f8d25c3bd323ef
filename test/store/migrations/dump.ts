import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import type { Redis } from 'ioredis';

export const DUMP_KEY = Buffer.alloc(32, 'dump').toString('base64');
export const SECRET = 'the secret of every webhook';

/** Fills Redis with what write-dump.ts had 3bdf8b9 (format 1) or bd0fcc9 (format 2) store, and gives the rest of it. */
export async function restoreDump(client: Redis, format: number) {
  const path = join(import.meta.dirname, `format-${format}.json.gz`);
  const { keys, ...rest } = JSON.parse(gunzipSync(readFileSync(path)).toString());
  const commands = client.multi().flushall();
  for (const [key, lifetimeMs, value] of keys)
    commands.restore(key, lifetimeMs, Buffer.from(value, 'base64'));
  // Its killed worker's heartbeat had run out by the dump's clock, which is not Redis's.
  commands.del('{cronengine}:fleet:workers');
  for (const [error] of (await commands.exec())!) if (error) throw error;
  return rest;
}
