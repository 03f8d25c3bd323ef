import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { eventTypes, isIncidentType, type WebhookEvent } from '../../../src/contract/event.js';
import { chatTypes } from '../chat/channels.js';
import { anyLink, anyText } from '../chat/hostile.js';
import { drain, eventOf, linkOf, wordOf } from './digesting.js';

const markOf = (id: number) => `job#${id}#`;
const anyIncident = fc.oneof(
  fc.jsonValue({ maxDepth: 1 }),
  fc.constant({ failures: Number.MAX_SAFE_INTEGER, started_at: '1970-01-01T00:00:00Z' }),
);
const anyStep = fc.record({
  type: fc.constantFrom(...eventTypes, 'job.failed'),
  job: fc.nat(),
  text: fc.nat(),
  error: fc.nat(),
  isTest: fc.nat(15).map((draw) => draw === 1),
  hasOwnLink: fc.boolean(),
});

// Events draw on a few texts, which is quick, and makes jobs share errors.
const anyEvents = fc
  .record({
    jobs: fc.constantFrom(1, 5, 60, 1000),
    texts: fc.array(
      fc.record({ name: anyText, link: anyLink, error: fc.option(anyText), incident: anyIncident }),
      {
        minLength: 1,
      },
    ),
    steps: fc.array(anyStep, { minLength: 1, maxLength: 250, size: 'max' }),
  })
  .map(({ jobs, texts, steps }) =>
    steps.map((step, index) => {
      const id = step.job % jobs;
      const { name, link, incident } = texts[step.text % texts.length]!;
      const { error } = texts[step.error % texts.length]!;
      return eventOf(step.type, id, {
        test: step.isTest,
        incident,
        job: { name: markOf(id) + name, history_url: step.hasOwnLink ? linkOf(id) : link },
        run: { id: index, error: error && step.error % 3 === 0 ? wordOf(index) + error : error },
      });
    }),
  );

/** The event that shows a job to be in trouble, if one does. */
function troubleOf(events: WebhookEvent[]): WebhookEvent | undefined {
  const real = events.filter((event) => event.test !== true);
  const incident = real.findLast(({ type }) => isIncidentType(type));
  if (incident?.type === 'job.failed') return incident;
  return real.at(-1)?.type === 'job.run.failed' ? real.at(-1) : undefined;
}

test.each(chatTypes)('%s takes any events, each once, with every failing job named', (type) => {
  const property = fc.property(anyEvents, (events) => {
    const messages = drain(type, events);
    const coveredIds = messages.flatMap((message) => message.events.map(({ id }) => id));
    expect(coveredIds.sort()).toEqual(events.map(({ id }) => id).sort());

    const told = new Set<number>();
    for (const [index, { covered, events: own, text, links }] of messages.entries()) {
      expect(covered).toEqual(covered.toSorted((left, right) => left - right));
      expect(text.includes('More follows: ')).toBe(index < messages.length - 1);
      for (const id of new Set(own.map(({ job }) => job.id))) {
        // A job that is in only one message cannot be told of out of order.
        expect(told.has(id)).toBe(false);
        told.add(id);
        const trouble = troubleOf(own.filter(({ job }) => job.id === id));
        if (trouble) expect(text).toContain(`• ${markOf(id)}`);
        if (trouble?.job.history_url === linkOf(id)) expect(links).toContain(linkOf(id));
      }
    }
  });
  // Shrinking hundreds of events would take many minutes.
  fc.assert(property, { seed: 11, numRuns: 60, endOnFailure: true });
});
