import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../../src/base/settings.js';
import { projectRoot } from '../support/processes.js';
import type { Handler } from '../support/receiver.js';
import { waitFor } from '../support/wait.js';

interface Options {
  cwd?: string;
  env?: Environment;
  /** Gives it a process group of its own, as a terminal would. */
  detached?: boolean;
}

export const scratchFolder = () => realpathSync(mkdtempSync(join(tmpdir(), 'notify scratch-')));

/** Any program, with no settings but those given. */
export function startProgram(
  [program, ...rest]: string[],
  { cwd = projectRoot, env, detached }: Options = {},
) {
  const child = spawn(program, rest, {
    cwd,
    detached,
    env: { PATH: process.env.PATH, HOME: process.env.HOME, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (chunk) => (output.stdout += chunk));
  child.stderr.setEncoding('utf8').on('data', (chunk) => (output.stderr += chunk));
  const exited = once(child, 'close').then(([code]) => code as number | null);

  return {
    child,
    output,
    exited,
    /** Waits for a match in what it has printed. */
    prints: (pattern: RegExp) =>
      waitFor(
        `output that matches ${pattern}`,
        () => {
          const printed = output.stdout + output.stderr;
          const match = pattern.exec(printed);
          if (!match && child.exitCode !== null) throw new Error(`The process ended early:\n${printed}`);
          return match;
        },
        45_000,
      ),
    async kill() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

export async function runProgram(commandLine: string[], options?: Options) {
  const { exited, output } = startProgram(commandLine, options);
  return { code: await exited, ...output };
}

/** Makes the test receiver the TLS proxy in front of a plain HTTP server. */
export function forwardTo(url: string): Handler {
  return async ({ headers, body }, response) => {
    const passed = Object.entries(headers).filter(([name]) => /^(x-|content-type)/.test(name));
    const answer = await fetch(url, { method: 'POST', headers: passed as [string, string][], body });
    response.writeHead(answer.status).end(await answer.text());
  };
}
