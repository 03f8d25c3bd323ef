import { sampleEvent } from './events.js';
import type { World } from './world.js';

export function report(jobId: number, runId: number, success: boolean, channel: unknown, rule = {}) {
  const { job, run } = sampleEvent({ job: { id: jobId }, run: { id: runId, success } });
  return { job, run, notify: [{ channel, ...rule }] };
}

/** The events that a path has taken, as `<job>_<run>_<type>`. */
export const taken = (world: World, path: string) =>
  world.receiver
    .to(path)
    .filter(({ status }) => status === 200)
    .map(({ body }) => JSON.parse(body).id.slice('evt_'.length));
