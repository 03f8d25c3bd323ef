import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { eventTypes } from '../../src/contract/event.js';
import { findCredentials } from '../../src/intake/misplaced.js';
import { sampleEvent } from '../support/events.js';
import { kit } from '../support/stand-ins/pagerduty.js';
import { useWorld } from '../support/world.js';
import { senderOf } from './chat/channels.js';
import { anyLink, anyText } from './chat/hostile.js';
import { read } from './chat/reading.js';
import { outcomeOf, refusalOf, storedOf } from './describing.js';

const createWorld = useWorld();
const { routing_key } = kit.example;

test('settings are stored in one form, and reach the request', () => {
  const pasted = { routing_key: ` ${routing_key}\n`, region: 'EU', severity: ' Critical' };
  expect(storedOf('pagerduty', pasted)).toEqual({ routing_key, region: 'eu', severity: 'critical' });
  expect(storedOf('pagerduty', { region: '', severity: null })).toEqual({ routing_key });
  const sent = [pasted, {}].map((fields) => senderOf('pagerduty', fields).render(sampleEvent(), 0));
  expect(sent.map(({ url, body }) => [url.href, JSON.parse(body).payload.severity])).toEqual([
    ['https://events.eu.pagerduty.com/v2/enqueue', 'critical'],
    ['https://events.pagerduty.com/v2/enqueue', 'error'],
  ]);
});

test.each([
  [{ routing_key: 'u+s3cret'.padEnd(20, 'a') }, /REST API key; send the Integration Key/],
  [{ routing_key: `https://events.pagerduty.com/integration/${routing_key}/enqueue` }, /Integration Key/],
  [{ region: 'asia' }, /one of us, eu/],
  [{ digest: true }, /not a known field/],
])('%j is refused', (pasted, expected) => {
  expect(refusalOf('pagerduty', pasted)).toMatch(expected);
});

test('a 429 rests the key for half a minute', () => {
  expect(outcomeOf('pagerduty', 429, '')).toMatchObject({ kind: 'retry', pauseMs: 30_000 });
});

test('a key inside an event is found', () => {
  expect(findCredentials({ job: { type: 'pagerduty', routing_key } })).toEqual(['job']);
});

test('any name, error, link and tenant is accepted', () => {
  const anyType = fc.constantFrom(...eventTypes);
  const property = fc.property(anyType, anyText, anyText, anyLink, (type, name, error, history_url) => {
    const event = sampleEvent({ type, job: { name, history_url }, run: { error } });
    const request = senderOf('pagerduty').render(event, 0, { tenant: 'あ'.repeat(200), channel: '1' });
    expect(read('pagerduty', request).text).toContain(event.id);
  });
  fc.assert(property, { seed: 4, numRuns: 100 });
});

test("each tenant's job has one alert, which only its own failure opens and its own recovery ends", async () => {
  const world = await createWorld();
  const standIn = await kit.start(world.certificate);
  world.onEnd(standIn.stop);
  await world.startWorker({}, { ports: { [standIn.host]: standIn.port } });
  const channels = [{ id: 1, ...standIn.createChannel().definition }];
  async function openAfter(...sends: [tenant: string | undefined, changes?: object][]) {
    const messages = sends.map(([tenant, changes]) => ({ tenant, event: sampleEvent(changes), channels }));
    for (const receipt of await world.notifier.enqueue(messages))
      expect((await world.finished(receipt)).state).toBe('delivered');
    return standIn.openAlerts.size;
  }

  expect(await openAfter(['a', { type: 'job.run.failed' }], ['a', { test: true }])).toBe(0);
  expect(await openAfter(['a'], ['a', { job: { name: 'Renamed' } }], ['b'], [undefined])).toBe(3);
  expect(await openAfter(['a', { type: 'job.recovered' }], ['b', { type: 'job.run.succeeded' }])).toBe(2);
});
