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
const PAUSED = reply('554 Message rejected: Sending paused for this account.');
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
  ['554 Access denied: User arn:aws:iam::1:user/a is not authorized to perform ses:SendRawEmail', 'certain'],
  ['454 Throttling failure: Daily message quota exceeded', 'certain'],
  ['451 Temporary service failure', 'certain'],
  ['554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException', 'certain'],
  ['554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceededException.MapiException', 'certain'],
  ['432 4.3.2 Concurrent connections limit exceeded.', 'certain'],
  ['550 5.2.254 Sender throttled due to continuous invalid recipients errors.', 'certain'],
  ['554 5.2.252 SendAsDenied; notify not allowed to send as alerts', 'certain'],
  ['450 4.2.1 Peak SMTP relay limit exceeded for this customer.', 'certain'],
  ['550 5.4.5 Daily user sending limit exceeded.', 'certain'],
  ['550 5.7.1 Daily SMTP relay limit exceeded for customer', 'certain'],
  ['550-From header sender domain not verified', 'certain'],
  ['550 The from address does not match a verified Sender Identity.', 'certain'],
  ['451 4.3.5 <a@customer.test>: Recipient address rejected: Server configuration problem', 'certain'],
  ['553 5.7.1 <alerts@cronengine.test>: Sender address rejected: not owned by user', 'certain'],
  ['421 Too many connections', 'certain'],
  ['530 5.7.0 Log in first', 'certain'],
  ['454 4.7.1 <a@customer.test>: Relay access denied', 'likely'],
  ['550 relay not permitted', 'likely'],
  ['554 Message rejected: Email address is not verified.', 'likely'],
  ['550 5.7.1 <a@customer.test>: undeliverable: host mx.customer.test said: 554 Sending paused', 'possible'],
  ['550 Response: 550 relay not permitted', 'possible'],
  ['550 Not for SendAsDenied.QuotaExceeded@customer.test', 'possible'],
  ['552 Message is too long.', undefined],
  ['452 4.2.2 Mailbox full', undefined],
  ['550 5.1.1 <relay denied>: User unknown in relay recipient table', undefined],
])('the odds that %s is ours are %s', (body, odds) => {
  expect([true, false].map((step) => reply(body, step).suspicion?.odds)).toEqual([odds, odds]);
});

test.each([
  ['a known', () => PAUSED],
  ['an unknown', unlisted],
])(
  '%s refusal of our account is probed with one mail, ever less often, and costs nothing',
  async (_name, refusal) => {
    const direct = await openDispatcher({ NOTIFY_MAX_ATTEMPTS: '1' });
    const ids = await send(direct, 1, 20);
    await answerAll(direct, refusal);
    const times = await runFor(direct, 40, refusal);
    const gaps = times.slice(1).map((time, index) => Math.round(time - times[index]));
    expect(gaps).toEqual([1, 2, 4, 8, 16]);
    for (const id of ids)
      expect(await direct.notifier.deliveries.get(id)).toMatchObject({
        attempts: [],
        waiting: { reason: 'shortage', until: null, cause: expect.stringContaining('mail relay') },
      });
    expect((await direct.notifier.overview()).channels).toMatchObject({ active: 20 });

    direct.pass(30_000);
    await runFor(direct, 5, undefined, 100);
    expect([await statesOf(direct, ids), await leftovers(direct.client)]).toEqual([['delivered'], []]);
  },
);

test('a test send does not wait for the next probe, and its success frees the rest', async () => {
  const direct = await openDispatcher();
  await direct.put(mailbox(9));
  const [id] = await send(direct, 1, 1);
  await runFor(direct, 20, () => PAUSED, 1000);
  const testId = await acceptTest(direct, '9');
  expect(await answerAll(direct)).toEqual([testId]);
  direct.pass(600);
  expect(await answerAll(direct)).toEqual([id]);
});

test("one tenant's bad addresses end, and slow nobody", async () => {
  const direct = await openDispatcher();
  const bad = await send(direct, 1, 12, 'careless');
  await runFor(direct, 2, unlisted);
  const good = await send(direct, 100, 5);
  expect([await statesOf(direct, bad), await answerAll(direct)]).toEqual([[FAILED], good]);
});

test('several bad addresses in a quiet hour wait only until other mail gets through, which goes first', async () => {
  const direct = await openDispatcher();
  const bad = await send(direct, 1, 4);
  await runFor(direct, 10, unlisted);
  const good = await send(direct, 100, 1);
  await direct.run();
  direct.pass(45_000);
  expect(await direct.run()).toEqual(good);
  await direct.answer(good[0], DELIVERED);
  const outcomeOf = (id: string) => (bad.includes(id) ? unlisted(id) : DELIVERED);
  await runFor(direct, 2, outcomeOf);
  await send(direct, 101, 1);
  await runFor(direct, 6, outcomeOf);
  expect(await statesOf(direct, bad)).toEqual([FAILED]);
});

test('a relay that will not relay is ours until it does so for another', async () => {
  const direct = await openDispatcher();
  const denied = reply('554 5.7.1 Relay access denied');
  const [bad] = await send(direct, 1, 1);
  await runFor(direct, 3, () => denied);
  expect(await stateOf(direct, bad)).toBe('pending');
  const good = await send(direct, 2, 3);
  const outcomeOf = (id: string) => (id === bad ? denied : DELIVERED);
  expect(await answerAll(direct, outcomeOf)).toEqual(expect.arrayContaining(good));
  await runFor(direct, 3, outcomeOf);
  expect(await stateOf(direct, bad)).toBe(FAILED);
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
