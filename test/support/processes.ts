import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../../src/base/settings.js';
import type { Timings } from '../../src/base/timings.js';
import { BRISK } from './timings.js';
import { waitFor } from './wait.js';

export const projectRoot = join(import.meta.dirname, '../..');

/** Node's arguments for a program under `root`: compiled if it has been, and otherwise through tsx. */
export function programArguments(root = projectRoot, program = 'src/cli/main'): string[] {
  const compiledRoot = root === projectRoot ? (process.env.TEST_COMPILED_ROOT ?? root) : root;
  const compiled = join(compiledRoot, `${program}.js`);
  return existsSync(compiled) ? [compiled] : ['--import', 'tsx', join(root, `${program}.ts`)];
}

/** Put before a command, it runs that with this limit on open files. */
export const withFileLimit = (limit: number) => ['sh', '-c', `ulimit -n ${limit} && exec "$@"`, 'sh'];

function start(
  [program, ...words]: string[],
  environment: Environment,
  input?: string | Buffer,
  root = projectRoot,
) {
  const child = spawn(program, words, {
    cwd: root,
    env: { PATH: process.env.PATH, ...environment },
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (chunk) => (output.stdout += chunk));
  child.stderr.setEncoding('utf8').on('data', (chunk) => (output.stderr += chunk));
  child.stdin.on('error', () => undefined).end(input);
  const exited = once(child, 'close').then(([code]) => code as number | null);

  return {
    child,
    output,
    exited,
    /** The address in the first log line that has one. */
    listening: () =>
      waitFor('the process to listen', () => {
        if (child.exitCode !== null)
          throw new Error(`The process ended early:\n${output.stdout}${output.stderr}`);
        return /"url":"(http:[^"]+)"/.exec(output.stdout)?.[1];
      }),
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

/** The command line, run from the source under `root` as a real process with no settings but those given. */
export function startProcess(
  commandLine: string[],
  environment: Environment,
  input?: string | Buffer,
  root = projectRoot,
) {
  return start([process.execPath, ...programArguments(root), ...commandLine], environment, input, root);
}

export interface WorkerProcessOptions {
  launcher?: string[];
  timings?: Partial<Timings>;
}

export function startWorkerProcess(
  environment: Environment,
  { launcher = [], timings }: WorkerProcessOptions = {},
) {
  const program = programArguments(projectRoot, 'test/support/hasty-worker');
  return start(
    [...launcher, process.execPath, ...program, JSON.stringify({ ...BRISK, ...timings })],
    environment,
  );
}

export async function runCommand(commandLine: string[], environment: Environment, input?: string | Buffer) {
  const { exited, output } = startProcess(commandLine, environment, input);
  return { code: await exited, ...output };
}
