import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { programArguments, projectRoot } from './processes.js';
import type { World } from './world.js';

const page = readFileSync(join(projectRoot, 'docs/runbooks.md'), 'utf8');
const blocks = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) => commands);
const command = [process.execPath, ...programArguments()].map((word) => `'${word}'`).join(' ');
const PRELUDE = `notify() { (cd '${projectRoot}' && ${command} "$@"); }`;

/** Pastes the runbooks' block that holds `words` into a shell, and gives its output. It throws if a line fails. */
export async function paste({ environment, redis, directory }: World, words: string, variables = {}) {
  const block = blocks.find((each) => each.includes(words));
  if (block === undefined) throw new Error(`No block of the runbooks holds ${words}.`);
  const env = {
    PATH: process.env.PATH,
    ...environment,
    HOST: '127.0.0.1',
    PORT: String(redis.port),
    ...variables,
  };
  const { stdout } = await promisify(execFile)('bash', ['-ec', `${PRELUDE}\n${block}`], {
    cwd: directory,
    env,
  });
  return stdout;
}
