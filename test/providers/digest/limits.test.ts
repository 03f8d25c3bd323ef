import { describe, expect, test } from '@jest/globals';
import type { WebhookEvent } from '../../../src/contract/event.js';
import { kits } from '../../support/stand-ins/kits.js';
import { chatTypes } from '../chat/channels.js';
import { drain, failed, linkOf, nameOf, range, recovered, wordOf } from './digesting.js';

const incident = { failures: 3, started_at: '2026-07-25T07:57:10Z' };
const errors = {
  'one error': () => 'The endpoint returned HTTP 503.',
  'different errors': (id: number) => `Could not reach host ${wordOf(id)}: `.padEnd(8192, 'at handler '),
};

describe.each(chatTypes)('%s', (type) => {
  function expectNamed(events: WebhookEvent[], failing: number[], mostMessages: number) {
    const messages = drain(type, events);
    const text = messages.map((message) => message.text).join('\n');
    const links = new Set(messages.flatMap((message) => message.links));
    expect(failing.filter((id) => !text.includes(nameOf(id)) || !links.has(linkOf(id)))).toEqual([]);
    expect(messages.length).toBeLessThanOrEqual(mostMessages * (kits[type].digestsForOne ?? 1));
  }

  describe.each([
    ['one error', 11, 4],
    ['different errors', 20, 5],
  ] as const)('with %s', (kind, mostForFailures, mostForStorm) => {
    const failures = range(500).map((id) => failed(id, { incident, run: { error: errors[kind](id) } }));

    test(`500 failures take at most ${mostForFailures} messages`, () => {
      expectNamed(failures, range(500), mostForFailures);
    });

    test(`500 failures, 400 recoveries and a new failure take at most ${mostForStorm}`, () => {
      const recoveries = range(400).map((id) => recovered(id, { incident }));
      expectNamed([...failures, ...recoveries, failed(501)], range(101, 401), mostForStorm);
    });
  });

  test.each([
    [
      'the most tags',
      (id: number) => failed(id, { job: { name: '@someone' }, run: { error: `@error${wordOf(id)}` } }),
    ],
    ['long links', (id: number) => failed(id, { job: { history_url: linkOf(id).padEnd(512, 'x') } })],
    ['wide characters', (id: number) => failed(id, { job: { name: 'あ'.repeat(100), history_url: '' } })],
  ])('stays within its limits with %s', (_name, make) => {
    expect(drain(type, range(100).map(make)).length).toBeGreaterThan(1);
  });
});
