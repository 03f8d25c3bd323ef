import { describe, expect, test } from '@jest/globals';
import { shortenMiddle } from '../../src/base/text.js';
import { maskForJob } from '../../src/providers/job-secrets.js';
import { sampleEvent } from '../support/events.js';
import { chatTypes, senderOf } from './chat/channels.js';
import { read } from './chat/reading.js';
import { digest } from './digest/digesting.js';

const JOB_URL = 'https://ops:hunter2pass@example.com/run?task=backup&key=T0P%2FSECRET';

describe.each([...chatTypes, 'pagerduty'])('%s', (type) => {
  /** In a message of its own and, if the type has them, in a digest. */
  function shown(changes: object) {
    const event = sampleEvent(changes);
    const request = senderOf(type).render(event, 0);
    if (type === 'pagerduty') return [request.body];
    return [read(type, request), digest(type, [event])].map(({ preview, text }) => `${preview}\n${text}`);
  }

  // The last three outgrow a provider's own limit once they are escaped.
  test.each(['copied batch 7 of 400, 250 rows\n', '&', '```', '错'])('keeps both ends of many %j', (line) => {
    const error = `Export started\n${line.repeat(3000)}\nOSError: no space left`;
    for (const text of shown({ run: { error } }))
      expect(text).toMatch(/Export started.* … .*OSError: no space left/s);
  });

  test("hides the password and query of the job's URL", () => {
    for (const text of shown({
      job: { url: JOB_URL, name: JOB_URL },
      run: { error: `GET ${JOB_URL} failed` },
    })) {
      expect(text).toContain('GET https://[hidden]@example.com/run?[hidden] failed');
      expect(text).not.toMatch(/hunter2|SECRET/);
    }
  });
});

test.each([
  [
    JOB_URL,
    'GET https://ops:***@example.com/run?key=T0P/SECRET',
    'GET https://ops:***@example.com/run?[hidden]',
  ],
  [JOB_URL, '<a href="/run?task=backup&amp;key=T0P%2FSECRET">', '<a href="/run?[hidden]">'],
  [JOB_URL, '{"key":"T0P\\/SECRET"}', '{"key":"[hidden]"}'],
  [
    JOB_URL,
    `login?next=${encodeURIComponent('/run?task=backup&key=T0P%2FSECRET')}`,
    'login?next=%2Frun%3F[hidden]',
  ],
  [JOB_URL, 'Authorization: Basic b3BzOmh1bnRlcjJwYXNz', 'Authorization: Basic [hidden]'],
  [JOB_URL, 'The backup task of ops failed at /run', 'The backup task of ops failed at /run'],
  ['https://example.com/?task=daily-report', 'daily-report', 'daily-report'],
  ['https://example.com/?SendInvoices', 'SendInvoices at /?SendInvoices', 'SendInvoices at /[hidden]'],
  ['https://example.com/?token=opensesame', 'opensesame is wrong', '[hidden] is wrong'],
  ['https://example.com/?t=Zk3Qm9XvLr2TnB7w', 'Zk3Qm9XvLr2TnB7w is wrong', '[hidden] is wrong'],
  [
    'https://a:1@example.com/?k=2',
    '1 of 2: https://a:1@example.com/?k=2',
    '1 of 2: https://[hidden]example.com/[hidden]',
  ],
  [
    'https://ops:pw#77x@example.com/a',
    'bad URL https://ops:pw#77x@example.com/a',
    'bad URL https://[hidden]@example.com/a',
  ],
  ['https://example.com/@team', 'GET https://example.com/@team', 'GET https://example.com/@team'],
])('for a job at %s, %j is shown as %j', (url, error, hidden) => {
  expect(maskForJob(url)(error)).toBe(hidden);
});

test('no piece of a secret is shown beside the cut of a stored error', () => {
  for (let limit = 20; limit < 170; limit++) {
    const stored = shortenMiddle(`GET ${JOB_URL} ${'x'.repeat(200)} ${JOB_URL} failed`, limit);
    const unspaced = shortenMiddle(`${JOB_URL}"${'x'.repeat(900)}"${JOB_URL}`.padEnd(999 + limit, 'x'), 300);
    expect([stored, unspaced].map(maskForJob(JOB_URL)).join()).not.toMatch(/hun|pass|T0P|RET/);
  }
});
