// A producer in a process of its own, since Node reads NODE_EXTRA_CA_CERTS only when it starts.
import { openContext } from '../../../src/operations/context.js';
import { notifierOn } from '../../../src/operations/notifier.js';
import { loadSettings } from '../../../src/base/settings.js';

const [forLibrary, forInbox] = JSON.parse(process.argv[2]);
const context = openContext(loadSettings());
try {
  await notifierOn(context).enqueue(forLibrary);
  await context.use(() => context.queues.inbox.add('message', forInbox));
} finally {
  await context.close();
}
