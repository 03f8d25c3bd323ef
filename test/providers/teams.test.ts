import { createRequire } from 'node:module';
import { expect, test } from '@jest/globals';
import { eventTypes } from '../../src/contract/event.js';
import { sampleEvent } from '../support/events.js';
import { examples, senderOf } from './chat/channels.js';
import { outcomeOf, refusalOf, storedOf } from './describing.js';
import { failed, range, recovered } from './digest/digesting.js';

// Only the package's bundle loads in Node.
const { AdaptiveCard, SerializationContext, Versions } = createRequire(import.meta.url)(
  'adaptivecards/dist/adaptivecards.js',
);

const { url } = examples.teams;
const on = (host: string) => url.replace(/\/\/[^/]+/, `//${host}`);

test.each([
  [` ${on('a.b.environment.api.powerplatform.com:443')}#a\n`, on('a.b.environment.api.powerplatform.com')],
  [url.replaceAll('&', '&amp;'), url],
  ...[
    url.replace('/direct/', '/direct/cu/12/'),
    on('a.b.environment.api.gov.powerplatform.microsoft.us'),
    on('prod-1.westus.logic.azure.com'),
  ].map((kept) => [kept, kept]),
])('a Workflows URL is kept whole (%#)', (pasted, stored) => {
  expect(storedOf('teams', { url: pasted })).toEqual({ url: stored });
});

test.each([
  ['https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/s3cret/c', /retired.*Workflows/],
  ['https://outlook.office.com/webhook/s3cret', /retired.*Workflows/],
  [on('api.powerplatform.com.example.com'), /not on a host/],
  [on('notlogic.azure.com'), /not on a host/],
  [url.replace('&sig=', '&other='), /has no sig=/],
])('%s is refused, with advice', (pasted, expected) => {
  expect(refusalOf('teams', { url: pasted })).toMatch(expected);
});

test.each([
  [202, 'delivered'],
  [401, 'gone'],
  [404, 'gone'],
  [403, 'failed'],
])('%i is %s', (status, kind) => {
  expect(outcomeOf('teams', status, '').kind).toBe(kind);
});

const sender = senderOf('teams');
const cardOf = ({ body }: { body: string }) => JSON.parse(body).attachments[0].content;

test("Microsoft's own parser takes every card as version 1.2, and drops nothing from it", () => {
  const incident = { failures: 3, started_at: '2026-07-25T07:57:10Z' };
  const unlinked = failed(2, { job: { history_url: '/jobs/2' } });
  const requests = [
    ...eventTypes.map((type) => sender.render(sampleEvent({ type, incident }), 0)),
    sender.render(sampleEvent({ test: true }), 0),
    sender.render(unlinked, 0),
    sender.digest([failed(1), unlinked, ...range(12, 3).map((id) => recovered(id))]).request,
  ];
  for (const content of requests.map(cardOf)) {
    const [card, context] = [new AdaptiveCard(), new SerializationContext(Versions.v1_2)];
    card.parse(content, context);
    expect([context.eventCount, card.validateProperties().validationEvents]).toEqual([0, []]);
    const { body, actions } = card.toJSON(context);
    expect([body, actions]).toEqual([content.body, content.actions]);
  }
});

test("no date is expanded in a user's text", () => {
  const words = '{{{DATE(2017-02-14T06:08:39Z, SHORT)}}';
  const { body } = sender.render(sampleEvent({ id: words, job: { name: words }, run: { error: words } }), 0);
  expect(body).not.toContain('{{');
  expect(body.replaceAll('\u200b', '').split(words)).toHaveLength(4);
});
