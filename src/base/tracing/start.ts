import type { Logger } from '../logger.js';
import { findCollector } from './collector.js';
import type { Tracing } from './span.js';

const LOST = 'some spans were not sent';

/** For the library and the commands, which have no log. */
function warnOnce(): (cause: string) => void {
  let hasWarned = false;
  return (cause) => {
    if (!hasWarned) process.emitWarning(`cronengine-notify: ${LOST}: ${cause}.`);
    hasWarned = true;
  };
}

/** Loads OpenTelemetry only if the process's environment names a collector. It does not wait for that collector. */
export async function startTracing(logger?: Logger): Promise<Tracing | undefined> {
  const collector = findCollector(process.env);
  if (collector === undefined) return undefined;
  const { createComplainer } = await import('../logger.js');
  const onLoss = logger ? createComplainer(logger).bind(undefined, LOST) : warnOnce();
  if ('mistake' in collector) {
    onLoss(`tracing is off, as ${collector.mistake}`);
    return undefined;
  }
  const { openTracing } = await import('./sdk.js');
  logger?.info({ collector: collector.url.origin, protocol: collector.protocol }, 'tracing started');
  return openTracing(collector, onLoss);
}
