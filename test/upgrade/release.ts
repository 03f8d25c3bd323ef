import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from '@jest/globals';
import { compile } from '../support/compile.js';
import { projectRoot, startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import type { World } from '../support/world.js';

/**
 * Runs the release that began a stored format, as real processes. Its source is kept here so that a shallow clone
 * can: `git archive -9 -o test/upgrade/format-1.tar.gz 3bdf8b9 src package.json`.
 */
export function useRelease(format: number) {
  let root: string;
  beforeAll(async () => {
    root = mkdtempSync(join(tmpdir(), 'notify-release-'));
    execFileSync('tar', ['-xzf', join(import.meta.dirname, `format-${format}.tar.gz`), '-C', root]);
    symlinkSync(join(projectRoot, 'node_modules'), join(root, 'node_modules'));
    await compile(root);
  });
  afterAll(() => rmSync(root, { recursive: true }));

  async function run(world: World, commandLine: string[], input?: unknown) {
    const { exited, output } = startProcess(
      [...commandLine, '--json'],
      world.environment,
      JSON.stringify(input),
      root,
    );
    await exited;
    return JSON.parse(output.stdout);
  }

  return {
    run,
    enqueue: async (world: World, messages: unknown) => (await run(world, ['enqueue'], messages)).receipts,
    async spawnWorker(world: World, more = {}) {
      const worker = startProcess(['worker'], { ...world.environment, ...more }, undefined, root);
      world.onEnd(worker.kill);
      await waitFor('the old worker to start', () => worker.output.stdout, 50_000);
      return {
        pid: worker.child.pid,
        exited: worker.exited,
        attempts: () => worker.output.stdout.split('"msg":"attempt"').length - 1,
        async stop() {
          worker.child.kill('SIGTERM');
          await worker.exited;
        },
      };
    },
  };
}
