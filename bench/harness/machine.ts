import { spawnSync } from 'node:child_process';
import { availableParallelism, cpus, release, totalmem, type } from 'node:os';
import manifest from '../../package.json' with { type: 'json' };

export const ALERTMANAGER = 'prometheus-alertmanager';

/** Undefined when the program is not installed. */
export function versionOf(program: string): string | undefined {
  const { error, stdout, stderr } = spawnSync(program, ['--version'], { encoding: 'utf8' });
  return error ? undefined : /\d+\.\d+\.\d+/.exec(stdout + stderr)?.[0];
}

export function describeMachine(): string {
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model ?? 'an unknown processor'}`;
  const versions = [
    `Node ${process.versions.node}`,
    `Redis ${versionOf('redis-server') ?? 'missing'} (append-only file, everysec)`,
    `BullMQ ${manifest.dependencies.bullmq}`,
    `Alertmanager ${versionOf(ALERTMANAGER) ?? 'missing'}`,
  ];
  return `${hardware}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()} ${release()}\n${versions.join(', ')}`;
}
