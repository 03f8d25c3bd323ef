// Reports a failed run and then a good one, through the library. The channel hears of the failure and the recovery.
// Usage: node --env-file=.data/dev.env examples/node/producer.js CHANNEL_ID
import { createNotifier } from 'cronengine-notify';

const [channel] = process.argv.slice(2);
if (channel === undefined) {
  console.error('Usage: node producer.js CHANNEL_ID');
  process.exit(2);
}

const job = {
  id: 8,
  name: 'Hourly stock import',
  url: 'https://example.com/tasks/stock',
  history_url: 'https://cronengine.com/jobs/history?id=8',
};
// A scheduler would use the primary keys of its runs.
const runId = Date.now();
const runs = [
  { id: runId, success: false, http_status: 503, duration_ms: 812, error: 'The endpoint returned HTTP 503.' },
  { id: runId + 1, success: true, http_status: 200, duration_ms: 240 },
];

const notifier = await createNotifier();
try {
  const receipts = await notifier.enqueue(
    runs.map((run) => ({ job, run: { ...run, fired_at: new Date() }, notify: [{ channel }] })),
  );
  for (const { status, event_id, reason } of receipts) {
    console.log(`${status}: ${reason?.message ?? event_id}`);
    if (status === 'rejected') process.exitCode = 1;
  }
} finally {
  await notifier.close();
}
