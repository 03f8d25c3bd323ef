import { expect, test } from '@jest/globals';
import { createSharedMetrics } from '../../src/operations/metrics.js';
import { DELIVERED, GONE, RETRY, useDispatcher, webhook } from '../dispatch/direct.js';
import { report } from '../support/reports.js';

const openDispatcher = useDispatcher();

test.each([
  ['tenants', (name: string) => ({ tenant: name })],
  ['channels without a tenant', () => ({})],
])(
  'of %s, the alert rules count each in trouble once, however many jobs it has down',
  async (_kind, scope) => {
    const direct = await openDispatcher();
    const answers = {
      well: DELIVERED,
      gone: GONE,
      dead: RETRY,
      limited: { ...RETRY, retryAfterMs: 3_600_000 },
    };
    let jobId = 0;
    for (const name of Object.keys(answers)) {
      await direct.put({ ...webhook(name), ...scope(name) });
      for (let jobs = 0; jobs < 6; jobs++)
        await direct.notifier.enqueue({ ...report(++jobId, 1, false, name), ...scope(name) });
    }
    for (let started; (started = await direct.run()).length > 0;)
      for (const id of started)
        await direct.answer(id, answers[(await direct.notifier.deliveries.get(id)).channel_id!]);
    direct.pass(11 * 60_000);

    const text = await createSharedMetrics(direct.context).metrics();
    expect(text.match(/(?<=^cronengine_notify_)(untold_incidents|\w*customers) .*/gm)).toEqual([
      'untold_incidents 18',
      'customers 4',
      'troubled_customers 3',
    ]);
  },
);
