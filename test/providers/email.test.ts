import { expect, test } from '@jest/globals';
import { createMask } from '../../src/providers/mask.js';
import { sampleEvent } from '../support/events.js';
import { schemaOf, senderOf } from './chat/channels.js';
import { failed, recovered } from './digest/digesting.js';

const sender = senderOf('email');

test.each([
  [' Ops@Example.COM\n', 'Ops@example.com'],
  ['mailto:ops+cron@example.com', 'ops+cron@example.com'],
  ["Pat O'Neil <pat.o'neil@example.com>", "pat.o'neil@example.com"],
  ['"Doe, Jane" <jane@example.com>', 'jane@example.com'],
  ['ops@bücher.example', 'ops@xn--bcher-kva.example'],
])('%j is stored as %s', (to, stored) => {
  expect(senderOf('email', { to }).settings).toEqual({ to: stored });
  expect(senderOf('email', { to: stored }).settings).toEqual({ to: stored });
});

test.each([
  's3cret@example.com, b@example.com',
  's3cret@example.com;b@example.com',
  's3cret@example.com <b@example.com>',
  'A <s3cret@example.com>, B <b@example.com>',
  's3cret@example.com\r\nBcc: b@example.com',
  'A\r\nBcc: b <s3cret@example.com>',
  'group:s3cret@example.com;',
  '"s3cret@a.example"@example.com',
  's3cret%inside.example@example.com',
  'inside!s3cret@example.com',
  '=?utf-8?q?s3cret?=@example.com',
  's3cret@exa\nmple.com',
  's3cret@[127.0.0.1]',
  's3cret@127.0.0.1',
  's3cret@localhost',
  's3cret@mail.internal',
  's3cret',
  `${'s3cret'.repeat(11)}@example.com`,
  ['s3cret@example.com'],
  undefined,
])('%j is refused, and not repeated', (to) => {
  const message = schemaOf('email').safeParse({ to }).error?.issues[0].message;
  expect(message).toContain('one email address');
  expect(message).not.toContain('s3cret');
});

test.each([
  ['Jane.Doe@example.com', 'J…@example.com'],
  ['jo@example.com', '…@example.com'],
  ['/jane@example.com', '…@example.com'],
])('%s is shown as %s, and hidden in a reply', (to, masked) => {
  const description = senderOf('email', { to }).describe();
  expect(description.masked).toBe(masked);
  expect(createMask(description)(`<${to.toLowerCase()}>: no job`)).toBe('<[hidden]>: no job');
});

test('spellings of one address share a pace', () => {
  expect(senderOf('email', { to: 'OPS@example.com' }).pace()).toEqual(
    senderOf('email', { to: 'ops@example.com' }).pace(),
  );
});

test.each([
  ['450 4.1.1 Not yet', true, { kind: 'retry' }],
  ['550-5.1.1 No such user', true, { kind: 'gone' }],
  ['556 5.1.10 Null MX', true, { kind: 'gone' }],
  ['550 No', true, { kind: 'failed', isAboutMessage: false }],
  ['552 5.2.2 Full', true, { kind: 'failed', isAboutMessage: false }],
  ['554 5.1.1 Spam', false, { kind: 'failed', isAboutMessage: true }],
])('reads %s', (body, isAboutRecipient, outcome) => {
  expect(sender.interpret({ status: parseInt(body), body, isCut: false, isAboutRecipient }, 0)).toMatchObject(
    outcome,
  );
});

test("an incident's mails share a thread even where its alert is not known, and no other does", () => {
  const incident = { failures: 3, started_at: '2026-07-25T07:57:10Z' };
  const [first, again, recovery] = [failed, failed, recovered].map((make) =>
    sender.render(make(1, { incident }), 0),
  );
  expect(new Set([first.id, again.id, recovery.id, ...first.references]).size).toBe(4);
  expect([again.references, recovery.references, [recovery.inReplyTo]]).toEqual(
    Array(3).fill(first.references),
  );
  const others = [
    sender.render(failed(2, { incident }), 0),
    sender.render(failed(1, { incident: { ...incident, started_at: '2026-07-26T07:57:10Z' } }), 0),
    sender.render(failed(1, { incident }), 0, { tenant: 'other', channel: '1' }),
    sender.render(sampleEvent({ type: 'job.run.failed', job: { id: 1 }, incident }), 0),
  ];
  expect(others.flatMap(({ references }) => references)).not.toContain(first.references[0]);
});

test('a digest keeps its id for as long as it covers the same events', () => {
  const [one, two, three] = [failed(1), failed(2), failed(3)];
  const idOf = (...events) => sender.digest(events).request.id;
  expect(idOf(one, two)).toBe(idOf(two, one));
  expect(idOf(one, two)).not.toBe(idOf(one, two, three));
});
