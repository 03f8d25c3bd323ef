import { isSuccessType, type EventType, type WebhookEvent } from '../../src/contract/event.js';

let counter = 0;

/** The contract's example, with a fresh id unless one is given. */
export function sampleEvent(
  changes: { id?: string; type?: EventType; job?: object; run?: object; [field: string]: unknown } = {},
): WebhookEvent {
  const { job, run, type = 'job.failed', ...rest } = changes;
  const success = isSuccessType(type);
  return {
    version: '1',
    id: `evt_${++counter}`,
    type,
    created_at: '2026-07-25T08:09:10Z',
    job: {
      id: 7,
      name: 'Nightly invoice sync',
      url: 'https://example.com/tasks/invoices',
      history_url: 'https://cronengine.com/jobs/history?id=7',
      ...job,
    },
    run: {
      id: 9124,
      success,
      http_status: success ? 200 : 503,
      duration_ms: 812,
      error: success ? null : 'The endpoint returned HTTP 503.',
      fired_at: '2026-07-25T08:09:10Z',
      ...run,
    },
    ...rest,
  };
}
