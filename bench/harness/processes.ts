import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../src/base/settings.js';
import { projectRoot } from '../../test/support/processes.js';

const POLL_MS = 50;
const PATIENCE_MS = 300_000;
// /proc counts in hundredths of a second, whatever the kernel's own tick.
const MS_PER_TICK = 10;

/** A scenario's processes and their folder. None outlives the benchmark, however that ends. */
export class Processes {
  readonly directory = mkdtempSync(join(tmpdir(), 'notify-bench-'));
  readonly #running = new Set<ChildProcess>();
  #started = 0;
  #failure: Error | undefined;

  constructor() {
    process.once('exit', this.#discard);
  }

  /** Its output goes to a file, and it inherits no settings. */
  start(
    name: string,
    commandLine: string[],
    environment: Environment = {},
    hasChannel = false,
  ): ChildProcess {
    const [command = '', ...rest] = commandLine;
    const logPath = join(this.directory, `${++this.#started}.log`);
    const log = openSync(logPath, 'w');
    const child = spawn(command, rest, {
      cwd: projectRoot,
      env: { PATH: process.env.PATH, ...environment },
      // Redis's saving child outlives it, and holds the pipe open for as long as it may write files.
      stdio: ['ignore', log, log, hasChannel ? 'ipc' : 'pipe'],
    });
    closeSync(log);
    this.#running.add(child);
    child.on('error', (error) => (this.#failure ??= new Error(`Cannot run ${name}: ${error.message}`)));
    child.once('exit', () => {
      if (!this.#running.delete(child) || child.killed) return;
      this.#failure ??= new Error(`${name} ended early:\n${readFileSync(logPath, 'utf8').slice(-2000)}`);
    });
    return child;
  }

  /** Starts one of bench/programs, and waits for its first message. */
  async startProgram(
    name: string,
    programArguments: string[] = [],
    environment: Environment = {},
  ): Promise<{ child: ChildProcess; greeting: unknown }> {
    const commandLine = [process.execPath, '--import', 'tsx', `bench/programs/${name}.ts`];
    const child = this.start(name, [...commandLine, ...programArguments], environment, true);
    let greeting: unknown;
    child.once('message', (message) => (greeting = message));
    await this.until(`${name} to start`, () => greeting !== undefined);
    return { child, greeting };
  }

  /** Polls, and gives up at once if a process has died. */
  async until(what: string, probe: () => boolean | Promise<boolean>): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    for (;;) {
      if (this.#failure) throw this.#failure;
      if (await probe()) return;
      if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what}.`);
      await sleep(POLL_MS);
    }
  }

  async stop(child: ChildProcess, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    if (child.kill(signal)) await new Promise((resolve) => child.once('close', resolve));
  }

  async close(): Promise<void> {
    await Promise.all([...this.#running].map((child) => this.stop(child)));
    process.off('exit', this.#discard);
    this.#discard();
  }

  readonly #discard = (): void => {
    for (const child of this.#running) child.kill('SIGKILL');
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  };
}

const procPath = ({ pid }: ChildProcess, name: string): string => `/proc/${String(pid)}/${name}`;

/** User and system time so far, over all threads. */
export function cpuMs(children: readonly ChildProcess[]): number {
  return children.reduce((total, child) => {
    const fields = readFileSync(procPath(child, 'stat'), 'utf8').split(') ').at(-1)?.split(' ') ?? [];
    return total + (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
  }, 0);
}

export function peakResidentBytes(child: ChildProcess): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(procPath(child, 'status'), 'utf8'))?.[1]) * 1024;
}

export function openSockets(child: ChildProcess): number {
  return readdirSync(procPath(child, 'fd')).filter((descriptor) => {
    try {
      return readlinkSync(procPath(child, `fd/${descriptor}`)).startsWith('socket:');
    } catch {
      // Closed since it was listed.
      return false;
    }
  }).length;
}
