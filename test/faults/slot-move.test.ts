import { expect, test } from '@jest/globals';
import { sampleEvent } from '../support/events.js';
import { startCluster } from '../support/topologies.js';
import { waitFor } from '../support/wait.js';
import { addDocumentedUser } from './harness/acl.js';
import { messageTo } from './harness/delivers.js';
import { withSite } from './harness/site.js';

const JOBS = 14;

test('moving the slot under load loses no alert, repeats none, and can finish', () =>
  withSite(async (site) => {
    const { nodes, owner, startMove } = site.own(await startCluster('the-default-user'));
    for (const node of nodes) await addDocumentedUser(node, 'hunter2', { isCluster: true });
    const target = nodes.find((node) => node !== owner)!;
    const environment = { REDIS_URL: owner.url.replace('//', '//notify:hunter2@'), REDIS_CLUSTER: 'true' };
    const producer = site.connect(environment);
    await site.startWorker(environment);
    await waitFor('a channel', () => producer.notifier.channels.put(site.webhook('one')).catch(() => false));

    const expected: string[] = [];
    const arrived = () => site.receiver.requests.map(({ headers }) => headers['x-cronengine-event-id']);
    const refusals = Array<number>(JOBS).fill(0);
    /** Each cron job fails and recovers by turns. Half of them report through the inbox. */
    async function report(index: number, runId: number) {
      const type = runId % 2 === 1 ? 'job.failed' : 'job.recovered';
      const { job, run } = sampleEvent({ type, job: { id: index + 1 }, run: { id: runId } });
      const message = { job, run, notify: [{ channel: 'one', on: ['job.failed', 'job.recovered'] }] };
      const send = index % 2 === 0 ? producer.library : producer.inbox;
      await waitFor(
        'a call to be acknowledged',
        () => send(message).catch(() => void refusals[index]++),
        50_000,
      );
      expected.push(`evt_${job.id}_${runId}_${type.slice(4)}`);
    }
    const reportAll = (...runIds: number[]) =>
      Promise.all(
        refusals.map(async (_count, index) => {
          for (const runId of runIds) await report(index, runId);
        }),
      );

    let answer: ((status: number) => void) | undefined;
    site.receiver.on('/slow', () => (answer ? 200 : new Promise<number>((resolve) => (answer = resolve))));
    const slow = messageTo(site, 'slow');
    await waitFor('a call to be acknowledged', () => producer.library(slow).catch(() => false));
    expected.push(slow.event.id);
    await waitFor('a request to be in flight', () => answer);
    await reportAll(1, 2, 3);

    const move = await startMove(owner, target);
    // The incidents go last, so that a recovery which ran on the target would find none.
    await move.migrate((await move.keysLeft()).filter((key) => !/:(incidents?|runs):/.test(key)));
    // An ASKING that fails, as it does when a connection is lost, must not end the process.
    await target.client.call('ACL', 'SETUSER', 'notify', '-asking');
    await expect(producer.notifier.channels.list()).rejects.toMatchObject({ code: 'unavailable' });
    await target.client.call('ACL', 'SETUSER', 'notify', '+asking');
    answer?.(200);
    let isReported = false;
    const reported = reportAll(4, 5, 6).then(() => (isReported = true));
    // By then a client with ioredis's usual patience has given up on recording the slow delivery.
    await waitFor('producers to be refused', () => isReported || refusals.every((count) => count >= 3));
    await move.finish();
    await reported;

    const { deliveries } = producer.notifier;
    await waitFor('every alert to be recorded', async () => {
      const { items } = await deliveries.list({ state: 'delivered', limit: 100 });
      return items.length === expected.length;
    });
    expect(arrived().sort()).toEqual(expected.sort());
    expect(await owner.client.dbsize()).toBe(0);
  }));
