import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseJson } from '../../src/base/json-text.js';
import { eventSchema } from '../../src/contract/event.js';
import { createDestinationPolicy } from '../../src/index.js';
import { readCall } from '../../src/intake/read-call.js';
import { summarise } from '../../src/providers/summary.js';
import { ORIGIN } from '../providers/chat/channels.js';
import { sampleEvent } from '../support/events.js';

const policy = createDestinationPolicy();
const nested = (depth: number) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
const cycle = {};
Object.assign(cycle, { left: cycle, right: cycle });

const anyValue = fc.oneof(
  {
    weight: 12,
    arbitrary: fc.anything({
      withBigInt: true,
      withDate: true,
      withMap: true,
      withSparseArray: true,
      withTypedArray: true,
      withNullPrototype: true,
      withBoxedValues: true,
      stringUnit: 'binary',
    }),
  },
  {
    weight: 4,
    arbitrary: fc.constantFrom(
      false,
      true,
      null,
      0,
      -1,
      '',
      '0',
      NaN,
      'half \ud83d',
      Symbol('a'),
      String,
      cycle,
      new Error('a'),
      JSON.parse('{"__proto__": 1}'),
      { type: 'webhook', secret: 'a' },
    ),
  },
  { weight: 1, arbitrary: fc.constantFrom('\0'.repeat(200_000), nested(100), Array(10_001).fill('a')) },
);
const someOf = (...keys: string[]) =>
  fc.dictionary(fc.constantFrom(...keys, 'extra', 'type', 'secret'), anyValue, { maxKeys: 3 });

test('no value in a field that only describes keeps a failed run from alerting', () => {
  const { job, run, ...event } = sampleEvent();
  fc.assert(
    fc.property(
      someOf('name', 'url', 'history_url'),
      someOf('http_status', 'duration_ms', 'error'),
      someOf('repeat_every', 'recover_after'),
      someOf('version', 'created_at'),
      someOf('traceparent', 'delay'),
      (ofJob, ofRun, ofRule, ofEvent, ofMessage) => {
        const described = { job: { ...job, ...ofJob }, run: { ...run, ...ofRun } };
        const { messages, rejections } = readCall(
          [
            { ...ofMessage, ...described, notify: [{ ...ofRule, channel: 11 }] },
            {
              ...ofMessage,
              event: { ...event, ...ofEvent, ...described, type: 'job.failed' },
              channels: [11],
            },
          ],
          policy,
          0,
        );
        expect(rejections).toEqual([]);
        expect(messages[0].plan.rules).toMatchObject([
          { on: expect.arrayContaining(['job.failed']), threshold: 1 },
        ]);
        for (const { plan } of messages) {
          const [body, [channel]] = [plan.event!, plan.channels];
          const text = JSON.stringify(body);
          expect([channel, body.run.success, text.length <= 2 ** 20]).toEqual([{ id: '11' }, false, true]);
          expect(eventSchema.parse(JSON.parse(text)).run.error).toBe(body.run.error);
          expect(summarise(body, ORIGIN).tone).toBe('bad');
        }
      },
    ),
    { seed: 23, numRuns: 250 },
  );
});

test('a large text is read as a small one is, whatever its strings hold and whatever is skipped', () => {
  const padding = ' '.repeat(1000);
  const skipped = fc.constantFrom(
    nested(32),
    nested(33),
    nested(500),
    Array(10_000).fill(0),
    Array(10_005).fill([',']),
  );
  const marks = fc.string({ unit: fc.constantFrom(...'"\\[]{},a') });
  const bodyOf = (message: unknown) => readCall([message], policy, 0).messages[0].plan;
  fc.assert(
    fc.property(marks, skipped, marks, (before, extra, after) => {
      const message = { event: sampleEvent({ before, extra, after }), channels: [11] };
      expect(bodyOf(parseJson(padding + JSON.stringify([message])).value[0])).toEqual(bodyOf(message));
    }),
    { seed: 23, numRuns: 30 },
  );
  expect(parseJson(`${padding}[${'['.repeat(100)}`)).toEqual({});
});

test.each(['NaN', 'Infinity', '-Infinity'])("Python's %s costs only its field", (word) => {
  const { job, run } = sampleEvent({ job: { name: `"${word}` }, run: { duration_ms: 'here' } });
  const text = JSON.stringify({ job, run, notify: [11] }).replace('"here"', word);
  expect(readCall(parseJson(text).value, policy, 0).messages[0].plan).toMatchObject({
    event: { job, run: { duration_ms: null } },
    omissions: ['run.duration_ms: is not a number'],
  });
  expect([`[${word}0]`, '[None]'].filter((bad) => 'value' in parseJson(bad))).toEqual([]);
});
