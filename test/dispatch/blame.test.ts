import { expect, test } from '@jest/globals';
import { interpretReply } from '../../src/providers/email/reply.js';
import { outcomeOf } from '../providers/describing.js';
import { range } from '../providers/digest/digesting.js';
import { leftovers } from '../support/stored.js';
import { DELIVERED, discord, useDispatcher, type DirectDispatcher } from './direct.js';
import { acceptTest, answerAll, stateOf } from './steps.js';

const openDispatcher = useDispatcher();

const mailbox = (id: number) => ({ id, type: 'email', to: `person@domain-${id}.test` });
const reply = (body: string, isAboutRecipient = true) =>
  interpretReply({ status: parseInt(body), body, isCut: false, isAboutRecipient });
// What the harness calls any refusal.
const FAILED = 'http_status';
const PAUSED = reply('554 Message rejected: Sending paused for this account.', false);
const THROTTLED = reply('454 Throttling failure: Daily message quota exceeded');
const unlisted = (id: string) =>
  reply(`554 5.7.0 <${id}@customer.test>: Your plan has lapsed, see case ${id}`);

/** One alert for each of so many channels, each of a tenant of its own unless one is given. */
async function send(
  direct: DirectDispatcher,
  from: number,
  count: number,
  tenant?: string,
  channelOf = mailbox,
) {
  const ids: string[] = [];
  for (let id = from; id < from + count; id++)
    ids.push(await direct.accept(channelOf(id), 'job.failed', id, tenant ?? `tenant ${id}`));
  return ids;
}

/** Gives the second at which each attempt started. */
async function runFor(direct: DirectDispatcher, seconds: number, outcomeOf?, stepMs = 500) {
  const times: number[] = [];
  for (let passedMs = 0; passedMs < seconds * 1000; passedMs += stepMs) {
    times.push(...(await answerAll(direct, outcomeOf)).map(() => passedMs / 1000));
    direct.pass(stepMs);
  }
  return times;
}

const statesOf = async (direct: DirectDispatcher, ids: string[]) => [
  ...new Set(await Promise.all(ids.map((id) => stateOf(direct, id)))),
];

test.each([
  ['454 Throttling failure: Daily message quota exceeded', 'everyone', 'everyone'],
  ['432 4.3.2 Concurrent connections limit exceeded.', 'everyone', 'everyone'],
  ['421 Too many connections', 'everyone', 'everyone'],
  ['530 5.7.0 Log in first', 'everyone', 'everyone'],
  ['553 5.1.8 <alerts@cronengine.test>: Domain not found', 'everyone', 'everyone'],
  [
    '554 Access denied: User arn:aws:iam::1:user/a is not authorized to perform ses:SendRawEmail',
    'unknown',
    'unknown',
  ],
  ['451 Temporary service failure', 'unknown', 'unknown'],
  ['554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException', 'unknown', 'unknown'],
  ['554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException', 'unknown', 'unknown'],
  ['550 5.2.254 Sender throttled due to continuous invalid recipients errors.', 'unknown', 'unknown'],
  ['450 4.2.1 Peak SMTP relay limit exceeded for this customer.', 'unknown', 'unknown'],
  ['550 5.4.5 Daily user sending limit exceeded.', 'unknown', 'unknown'],
  ['550-From header sender domain not verified', 'unknown', 'unknown'],
  ['550 5.1.0 <alerts@cronengine.test> sender rejected', 'unknown', 'unknown'],
  ['454 4.7.1 <a@customer.test>: Relay access denied', 'unknown', 'unknown'],
  ['550 5.7.1 <a@customer.test>: host mx.customer.test said: 421 4.1.8 Go away', 'unknown', 'unknown'],
  ['552 Message is too long.', undefined, undefined],
  ['452 4.2.2 Mailbox full', undefined, 'unknown'],
  ['550 No such user here', undefined, 'unknown'],
  ['550 5.1.1 <a@customer.test>: Not in the table', undefined, 'unknown'],
])('%s is about %s after the recipient, and %s after the message', (body, ...extents) => {
  expect([true, false].map((step) => reply(body, step).suspicion?.extent)).toEqual(extents);
});

test.each([
  ['a certain', () => THROTTLED],
  ['a possible', unlisted],
])(
  '%s refusal of our account is probed with one mail, ever less often, and costs nothing',
  async (_name, refusal) => {
    const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
    const ids = await send(direct, 1, 12);
    await answerAll(direct, refusal);
    const times = await runFor(direct, 40, refusal);
    const gaps = times.slice(1).map((time, index) => Math.round(time - times[index]));
    expect(gaps).toEqual([1, 2, 4, 8, 16]);
    for (const id of ids)
      expect(await direct.notifier.deliveries.get(id)).toMatchObject({
        attempts: [],
        waiting: { reason: 'shortage', until: null, cause: expect.stringContaining('mail relay') },
      });
    expect((await direct.notifier.overview()).channels).toMatchObject({ active: 12 });

    direct.pass(30_000);
    await runFor(direct, 5, undefined, 100);
    expect([await statesOf(direct, ids), await leftovers(direct.client)]).toEqual([['delivered'], []]);
  },
);

test("one tenant's alerts, minutes apart, outlast a refusal that nobody listed", async () => {
  const direct = await openDispatcher();
  const ids: string[] = [];
  for (let id = 1; id <= 4; id++) {
    ids.push(...(await send(direct, id, 1, 'only')));
    await runFor(direct, 300, unlisted, 50_000);
  }
  expect((await direct.notifier.overview()).channels).toMatchObject({ active: 4 });
  await runFor(direct, 4);
  expect(await statesOf(direct, ids)).toEqual(['delivered']);
});

test('a quota that lets a mail through now and then loses none', async () => {
  const direct = await openDispatcher();
  const ids = await send(direct, 1, 8);
  let count = 0;
  await runFor(direct, 200, (id) => (++count % 4 === 0 ? DELIVERED : unlisted(id)), 2500);
  expect(await statesOf(direct, ids)).toEqual(['delivered']);
});

test('a test send does not wait for the next probe, and its success frees the rest', async () => {
  const direct = await openDispatcher();
  await direct.put(mailbox(9));
  const [id] = await send(direct, 1, 1);
  await runFor(direct, 20, () => THROTTLED, 1000);
  const testId = await acceptTest(direct, '9');
  expect(await answerAll(direct)).toEqual([testId]);
  direct.pass(600);
  expect(await answerAll(direct)).toEqual([id]);
});

test("several tenants' bad addresses delay nobody, and end as other mail gets through", async () => {
  const direct = await openDispatcher();
  const bad = await send(direct, 1, 3);
  const outcomeOf = (id: string) => (bad.includes(id) ? unlisted(id) : DELIVERED);
  await runFor(direct, 60, outcomeOf, 5000);
  expect(await statesOf(direct, bad)).toEqual(['pending']);
  for (let id = 100; id < 116; id++) {
    const [good] = await send(direct, id, 1);
    expect(await answerAll(direct, outcomeOf)).toContain(good);
    await runFor(direct, 20, outcomeOf, 5000);
  }
  expect(await statesOf(direct, bad)).toEqual([FAILED]);
});

test('a message that the relay will not take ends, and holds up no other for its mailbox', async () => {
  const direct = await openDispatcher();
  const ids: string[] = [];
  const accept = async () => ids.push(await direct.accept(mailbox(1), 'job.failed', ids.length + 1));
  while (ids.length < 8) await accept();
  const outcomeOf = (id: string) => (direct.covered(id).includes(ids[3]) ? PAUSED : DELIVERED);
  for (let round = 0; round < 5; round++) {
    await accept();
    await runFor(direct, 240, outcomeOf, 15_000);
  }
  expect([await stateOf(direct, ids[3]), await statesOf(direct, ids.toSpliced(3, 1))]).toEqual([
    FAILED,
    ['delivered'],
  ]);
});

test("a job's newer alert does not wait for one that the relay will not take, though no other mail goes", async () => {
  const direct = await openDispatcher();
  const accept = (type) => direct.accept(mailbox(1), type, 7);
  const refused = await accept('job.failed');
  // A digest gives only the latest error of each job.
  const outcomeOf = (id: string) => (direct.covered(id).at(-1) === refused ? PAUSED : DELIVERED);
  await runFor(direct, 300, outcomeOf, 15_000);
  const ids = [refused, await accept('job.recovered'), await accept('job.failed')];
  await runFor(direct, 90, outcomeOf, 15_000);
  expect(await statesOf(direct, ids)).toEqual(['delivered']);
});

test('a mail that was put off goes alone if its digest is too large', async () => {
  const direct = await openDispatcher();
  const ids = [await direct.accept(mailbox(1), 'job.failed', 7)];
  await answerAll(direct, () => PAUSED);
  ids.push(await direct.accept(mailbox(1), 'job.recovered', 7));
  await runFor(direct, 10, (id) =>
    direct.covered(id).length > 1 ? reply('552 Too long', false) : DELIVERED,
  );
  expect(await statesOf(direct, ids)).toEqual(['delivered']);
});

test('the relay is given NOTIFY_EMAIL_PER_MINUTE', async () => {
  const direct = await openDispatcher({ NOTIFY_EMAIL_PER_MINUTE: '30' });
  await send(direct, 1, 10);
  expect(await runFor(direct, 9)).toEqual([0, 2, 4, 6, 8]);
});

test('a relay that throttles is given less', async () => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
  const ids = await send(direct, 1, 40);
  let takenAt = 0;
  const throttle = () =>
    Date.now() < takenAt + 200
      ? reply('454 Throttling failure: Maximum sending rate exceeded')
      : ((takenAt = Date.now()), DELIVERED);
  const { length } = await runFor(direct, 16, throttle, 100);
  expect([await statesOf(direct, ids), length < 70]).toEqual([['delivered'], true]);
});

test("mail that stalls holds three connections for each tenant, and the relay's rate for a second", async () => {
  const direct = await openDispatcher();
  for (const tenant of range(5)) await send(direct, 100 * tenant, 5, `stalling ${tenant}`);
  expect(await direct.run()).toHaveLength(15);
  const other = await send(direct, 1000, 1);
  direct.pass(1010);
  expect(await direct.run()).toEqual(other);
});

test('a mail that awaits its confirmation keeps its mailbox', async () => {
  const direct = await openDispatcher();
  for (const job of [1, 2]) await direct.accept(mailbox(1), 'job.failed', job);
  await direct.run();
  direct.pass(100_000);
  expect(await direct.run()).toEqual([]);
});

test.each([
  ['true', [0, 2, 4, 6, 8, 62]],
  ['false', range(30).map((_, index) => 2 * index)],
])('with NOTIFY_DIGESTS %s, 30 jobs that fail in turn are mailed at %j', async (NOTIFY_DIGESTS, expected) => {
  const direct = await openDispatcher({ NOTIFY_DIGESTS });
  const [ids, times] = [[], []];
  for (let second = 0; second < 64; second += 2) {
    if (second < 60) ids.push(await direct.accept(mailbox(1), 'job.failed', second + 1, 'acme'));
    times.push(...(await answerAll(direct)).map(() => second));
    direct.pass(second === 58 ? 1500 : 2000);
  }
  expect([times, await statesOf(direct, ids)]).toEqual([expected, ['delivered']]);
  const other = await send(direct, 1, 1, 'other');
  expect(await answerAll(direct)).toEqual(other);
});

test('a mailbox that has had its five gets all that waits in the next, however few', async () => {
  const direct = await openDispatcher();
  const ids: string[] = [];
  for (let job = 1; job <= 7; job++) {
    ids.push(await direct.accept(mailbox(1), 'job.failed', job));
    await runFor(direct, 1.5);
  }
  expect((await direct.notifier.deliveries.get(ids[6])).waiting?.reason).toBe('pace');
  direct.pass(50_000);
  expect([(await answerAll(direct)).length, await statesOf(direct, ids)]).toEqual([1, ['delivered']]);
});

const topic = (id: number) => ({ id, type: 'ntfy', url: `https://ntfy.sh/topic-${id}` });

test.each([
  ["ntfy's daily quota", topic, outcomeOf('ntfy', 429, { code: 42908 }), 1],
  ["Cloudflare's rate limit", discord, outcomeOf('discord', 429, 'error code: 1015'), 0],
  ["Cloudflare's block", discord, outcomeOf('discord', 403, 'error code: 1020'), 0],
])('%s blames no channel', async (_name, channelOf, refusal, othersTried) => {
  const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
  const ids = await send(direct, 1, 1, 'acme', channelOf);
  for (let hours = 0; hours < 6; hours++) {
    direct.pass(3_601_000);
    expect(await answerAll(direct, () => refusal)).toEqual(ids);
  }
  expect((await direct.notifier.overview()).channels).toMatchObject({ active: 1 });
  await send(direct, 2, 1, 'other', channelOf);
  expect(await answerAll(direct)).toHaveLength(othersTried);
  direct.pass(3_601_000);
  await runFor(direct, 2);
  expect(await statesOf(direct, ids)).toEqual(['delivered']);
});

test("a tenant's Teams workflows on one host share their rate", async () => {
  const direct = await openDispatcher();
  const workflowOn = (host: string) => (id: number) => ({
    id,
    type: 'teams',
    url: `https://${host}.2c.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/${id}/triggers/manual/paths/invoke?api-version=1&sig=${'a'.repeat(43)}`,
  });
  await send(direct, 1, 12, 'acme', workflowOn('one'));
  await send(direct, 21, 2, 'acme', workflowOn('two'));
  await send(direct, 31, 3, 'other', workflowOn('one'));
  expect(await answerAll(direct)).toHaveLength(10 + 2 + 3);
});
