import { expect, test } from '@jest/globals';
import { createMask } from '../../src/providers/mask.js';
import { sampleEvent } from '../support/events.js';
import { examples, senderOf } from './chat/channels.js';
import { read } from './chat/reading.js';
import { outcomeOf, refusalOf, storedOf } from './describing.js';

const { url } = examples.mattermost;
const own = (cause: string) => ({ id: `web.incoming_webhook.${cause}.app_error` });
const render = (name: string, error: string) =>
  senderOf('mattermost').render(sampleEvent({ job: { name }, run: { error } }), 0);

test.each([
  [` ${url}/?a=1#b\n`, url],
  ['https://example.com:8443/chat/hooks/abc', 'https://example.com:8443/chat/hooks/abc'],
])('%j is stored in one form', (pasted, stored) => {
  expect(storedOf('mattermost', { url: pasted })).toEqual({ url: stored });
});

test.each(['team/channels/s3cret', 'hooks/', 'hooks/commands/s3cret'])('the path %s is refused', (path) => {
  expect(refusalOf('mattermost', { url: `https://chat.example.com/${path}` })).toMatch(/Incoming Webhooks/);
});

test('a URL that is too long once it is encoded is refused, as it could not be read back', () => {
  expect(refusalOf('mattermost', { url: `https://example.com/${'é'.repeat(1000)}/hooks/s3cret` })).toMatch(
    /longer than 4,096/,
  );
});

test.each([
  [400, own('general'), 'retry'],
  [400, own('invalid'), 'retry'],
  [400, own('decode'), 'failed'],
  [403, own('general'), 'gone'],
  [404, own('general'), 'gone'],
  [501, own('general'), 'gone'],
  [500, own('general'), 'retry'],
  [404, '404 page not found', 'retry'],
  [501, '', 'retry'],
])('%i %j is %s', (status, body, kind) => {
  expect(outcomeOf('mattermost', status, body).kind).toBe(kind);
});

test("the hook's id is hidden where an error quotes it", () => {
  const { message } = outcomeOf('mattermost', 400, {
    ...own('general'),
    message: 'for webhook s3cretToken.',
  });
  expect(createMask(senderOf('mattermost').describe())(message)).toContain('(for webhook [hidden].)');
});

test("Slack's link cannot be made of two texts, and any other bar is left alone", () => {
  expect(read('mattermost', render('<a', '|@all>')).text).toContain('|@all>');
  expect(render('a | b', 'c > d | e').body).not.toContain('\u2223');
});

test.each(['` @all', '@all `` a `', 'a\n```\n@all\n````\n@channel'])('%j cannot leave its code', (words) => {
  expect(read('mattermost', render(words, words)).text).toContain(`\n${words}\n`);
});
