import type { Settings } from '../../src/base/settings.js';
import { openContext } from '../../src/operations/context.js';
import { openQueues } from '../../src/redis/queues/open.js';

export type TestContext = ReturnType<typeof openTestContext>;

/** With BullMQ's own view of the queues. */
export function openTestContext(settings: Settings) {
  const context = openContext(settings);
  return { ...context, queues: openQueues(context.store) };
}
