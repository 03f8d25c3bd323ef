import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { maskAnswerForJob } from '../../src/providers/job-secrets.js';
import { createMask } from '../../src/providers/mask.js';

const maskFor = (url: string, ...secrets: string[]) =>
  createMask({ url, secrets, masked: '', isSigned: true });

test.each([
  ['as it is', 'a/b <é> "c"'],
  ['as PHP writes JSON', 'a\\/b <\\u00e9> \\"c\\"'],
  ['URL-encoded', 'a%2Fb+%3C%C3%A9%3E%20%22c%22'],
  ['in HTML', 'a&#x2F;b &lt;é&gt; &quot;c&quot;'],
])('hides a secret echoed %s', (_name, echo) => {
  expect(maskFor('https://example.com/', 'a/b <é> "c"')(`bad key ${echo}.`)).toBe('bad key [hidden].');
});

test("hides a URL's path, its long pieces and its query values, and leaves common words", () => {
  const mask = maskFor('https://example.com/hook/tok%20en123?sig=abcdef12&v=2');
  expect(mask('No hook at \\/hook\\/tok en123 for tok%20en123, abcdef12, v 2')).toBe(
    'No hook at [hidden] for [hidden], [hidden], v 2',
  );
});

test('hides the start of a credential where a body was cut', () => {
  expect(maskFor('https://example.com/', 'abcdefgh')('x abcdefgh abcde', true)).toBe('x [hidden] [hidden]');
  expect(maskFor('https://example.com/', 'a/céfgh')('x a\\/c\\u00', true)).toBe('x [hidden]');
});

test('copes with the longest URL and secret', () => {
  const [path, secret] = [`/${'é-'.repeat(2000)}`, 'k\\'.repeat(512)];
  const mask = maskFor(`https://example.com${path}`, secret);
  expect(mask(`1 ${encodeURI(path)} 2 ${secret} 3 ${'\\'.repeat(1000)}`)).toBe(
    `1 [hidden] 2 [hidden] 3 ${'\\'.repeat(1000)}`,
  );
});

test('hides any secret, plain or inside JSON', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', minLength: 8 }), fc.string({ minLength: 8 }), (wide, narrow) => {
      for (const secret of [wide, `${narrow}\n\t`]) {
        const mask = maskFor('https://example.com/', secret);
        expect(mask(secret)).toBe('[hidden]');
        expect(mask(JSON.stringify(secret).slice(1, -1))).toBe('[hidden]');
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("an answer loses the start of a job's secret at its end, and nothing else", () => {
  const url = 'https://example.com/?key=0123456789abcdef';
  const answers = ['ok', 'Tom&Jerry', 'Bad ?key=0123', 'Bad %3Fkey%3D0123%3'];
  expect(answers.map((answer) => maskAnswerForJob(url, answer))).toEqual([
    'ok',
    'Tom&Jerry',
    'Bad ?[hidden]',
    'Bad %3F[hidden]',
  ]);
});
