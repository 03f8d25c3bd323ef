import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from '../../support/processes.js';
import type { TestRedis } from '../../support/redis.js';

/** Adds the user `notify` with the very lines of the manual. The second is for a Cluster. */
export async function addDocumentedUser({ client }: TestRedis, password: string, { isCluster = false } = {}) {
  const manual = readFileSync(join(projectRoot, 'docs/redis.md'), 'utf8');
  const lines = [...manual.matchAll(/^ACL SETUSER (.+)$/gm)];
  for (const [, rules] of lines.slice(0, isCluster ? 2 : 1)) {
    await client.call('ACL', 'SETUSER', ...rules.replace('PASSWORD', password).split(' '));
  }
  await client.config('REWRITE');
}
