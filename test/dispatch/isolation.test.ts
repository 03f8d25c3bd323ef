import { expect, test } from '@jest/globals';
import { DELIVERED, REFUSED, RETRY, slack, useDispatcher, webhook } from './direct.js';
import { acceptMany, answerAll, answerNext, startsAfter, stateOf } from './steps.js';
import { LONG_BACKOFF } from './support.js';

const openDispatcher = useDispatcher();

const HOUR_MS = 3_600_000;

test.each([
  ['Authorization', (name: string) => ({ ...webhook('a'), headers: { Authorization: `Bearer ${name}` } })],
  ['user', (name: string) => ({ ...webhook('a'), url: `https://${name}:password@example.com/a` })],
])(
  'a 429 holds only the tenant that got it, where two post to one URL with a different %s',
  async (_name, channelOf) => {
    const direct = await openDispatcher();
    await direct.accept(channelOf('limited'), 'job.failed', 1, 'limited');
    await answerNext(direct, { ...RETRY, pauseMs: HOUR_MS });
    await direct.accept('a', 'job.failed', 2, 'limited');
    const other = await direct.accept(channelOf('other'), 'job.failed', 1, 'other');
    expect(await direct.run()).toEqual([other]);
  },
);

test('tenants take turns at a mailbox', async () => {
  const direct = await openDispatcher({ NOTIFY_DIGESTS: 'false' });
  const mailbox = (id: string) => ({ id, type: 'email', to: 'ops@example.com' });
  for (let job = 0; job < 100; job++) await direct.accept(mailbox(`c${job % 10}`), 'job.failed', job, 'big');
  await answerNext(direct);
  await direct.run();
  const small = await direct.accept(mailbox('c'), 'job.failed', 1, 'small');
  const sent: string[] = [];
  while (sent.length < 2) {
    direct.pass(1010);
    sent.push(await answerNext(direct));
  }
  expect(sent).toContain(small);
});

test('a retry that is due goes before the alerts that came after it', async () => {
  const direct = await openDispatcher();
  const pager = { id: 'pager', type: 'pagerduty', routing_key: 'a'.repeat(32) };
  const [retried] = await acceptMany(direct, pager, 50, 'job.failed');
  await answerNext(direct, RETRY);
  const sent: string[] = [];
  while (sent.length < 10) {
    direct.pass(510);
    sent.push(await answerNext(direct));
  }
  expect(sent.at(-1)).toBe(retried);
});

test.each([REFUSED, { kind: 'gone', message: 'No such hook.' } as const, RETRY])(
  'a URL that was mended during an attempt is tried, though the old one has the outcome $kind',
  async (outcome) => {
    const direct = await openDispatcher({ ...LONG_BACKOFF, NOTIFY_MAX_ATTEMPTS: '1' });
    const id = await direct.accept(webhook('a'), 'job.failed');
    await direct.run();
    await direct.put(webhook('a', 'mended'));
    await direct.answer(id, outcome);
    expect(await answerAll(direct)).toEqual([id]);
    expect([await stateOf(direct, id), (await direct.notifier.notices.list()).items]).toEqual([
      'delivered',
      [],
    ]);
  },
);

test('a channel that works slowly goes at once beside 600 tenants whose receivers hang', async () => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '2', NOTIFY_BACKOFF_BASE_MS: '1000' });
  const working = () => direct.accept(webhook('a'), 'job.failed', 1, 'working');
  await direct.answer((await working().then(direct.run))[0], DELIVERED, { isSlow: true });
  const hung = (number: number) => ({ ...webhook('a'), url: `https://hung-${number}.example.com/` });
  await Promise.all(
    Array.from({ length: 600 }, (_, number) => direct.accept(hung(number), 'job.failed', 1, `t${number}`)),
  );

  for (const attempts of [601, 129]) {
    const [id, started] = [await working(), await direct.run()];
    expect([started.length, started.slice(0, 65)]).toEqual([attempts, expect.arrayContaining([id])]);
    await Promise.all(
      started.map((each) => direct.answer(each, each === id ? DELIVERED : RETRY, { isSlow: true })),
    );
    direct.pass(1100);
  }
});

test("no wait outlasts its own length when Redis's clock is set back", async () => {
  const direct = await openDispatcher({ NOTIFY_BACKOFF_BASE_MS: '5000' });
  const [, paced] = await acceptMany(direct, slack('chat'), 2);
  await answerNext(direct);
  const retried = await direct.accept(webhook('a'));
  await answerNext(direct, RETRY);
  direct.pass(-600_000);
  expect(await startsAfter(direct, 1000)).toEqual([paced]);
  const { waiting, accepted_at } = await direct.notifier.deliveries.get(retried);
  expect(
    [waiting?.until, accepted_at].map((time) => Math.round((Date.parse(time!) - Date.now()) / 1000)),
  ).toEqual([4, -1]);
  expect(await startsAfter(direct, 3950)).toEqual([retried]);
});

test("a channel that is stored again after Redis's clock is set back takes deliveries", async () => {
  const direct = await openDispatcher();
  await direct.put(webhook('a'));
  await direct.notifier.channels.delete('a');
  direct.pass(-600_000);
  const id = await direct.accept(webhook('a'));
  expect(await direct.run()).toEqual([id]);
  expect(
    (await direct.notifier.deliveries.list({ since: new Date(Date.now() - 1000).toISOString() })).items,
  ).toMatchObject([{ id }]);
});

test('a busy worker serves a tenant whose attempts end before those whose attempts hang', async () => {
  const direct = await openDispatcher();
  const accept = (tenant: string, number: number) =>
    direct.accept(
      { ...webhook(`c${number}`), url: `https://${tenant}-${number}.example.com/` },
      'job.failed',
      1,
      tenant,
    );
  await Promise.all(Array.from({ length: 100 }, (_, number) => accept(`hung${number % 10}`, number)));
  await direct.take(50);
  const ids = await Promise.all([1, 2, 3].map((number) => accept('working', number)));
  for (const id of ids) {
    expect(await direct.take(1)).toEqual([id]);
    await direct.answer(id, DELIVERED);
  }
});
