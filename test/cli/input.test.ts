import { PassThrough, Readable } from 'node:stream';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseSettingsFile } from '../../src/cli/environment.js';
import { readValues } from '../../src/cli/input/values.js';

const MEBIBYTE = 2 ** 20;

function chunked(input: string | Buffer, size = 65_536) {
  const bytes = Buffer.from(input);
  const count = Math.ceil(bytes.length / size);
  return Readable.from(Array.from({ length: count }, (_, at) => bytes.subarray(at * size, (at + 1) * size)));
}

/** Each entry as its line and its value or problem. */
async function read(source: AsyncIterable<Buffer>) {
  const found: [number, unknown][] = [];
  for await (const entries of readValues(source)) {
    for (const entry of entries) found.push([entry.line, 'value' in entry ? entry.value : entry.problem]);
  }
  return found;
}

const saying = expect.stringContaining;

describe('JSON input', () => {
  test('gives the same values however it is laid out, saved and cut into chunks', async () => {
    const message = fc.dictionary(
      fc.string({ unit: 'binary' }),
      fc.jsonValue({ stringUnit: 'binary', maxDepth: 2 }),
    );
    await fc.assert(
      fc.asyncProperty(
        fc.array(message, { minLength: 1, maxLength: 4 }),
        fc.constantFrom('lines', 'array', 'pretty', 'unindented'),
        fc.constantFrom('\n', '\r\n', '\n\n', ' \t\r\n'),
        fc.constantFrom('', '\ufeff', '\n '),
        fc.integer({ min: 1, max: 200 }),
        async (messages, layout, lineEnd, start, size) => {
          const lines = messages.map((each) => JSON.stringify(each));
          const text = {
            lines: lines.join('\n'),
            array: JSON.stringify(messages),
            pretty: JSON.stringify(messages, null, 2),
            unindented: `[\n${lines.join(',\n')}\n]\n`,
          }[layout];
          const found = await read(chunked(start + text.replaceAll('\n', lineEnd), size));
          expect(found.flatMap(([, value]) => value)).toEqual(JSON.parse(JSON.stringify(messages)));
        },
      ),
      { seed: 1, numRuns: 200 },
    );
  });

  test.each(['garbage', '{"event":', '{"secret":"cut', '[', '{"a":1},', '\xff'])(
    'the malformed line %j stops no other, wherever it is',
    async (bad) => {
      for (const position of [0, 1, 2]) {
        const lines = ['{"n":0}', '{"n":1}', '{"n":2}'].with(position, bad);
        expect(await read(chunked(Buffer.from(lines.join('\n'), 'latin1')))).toEqual(
          lines.map((_, n) => [n + 1, n === position ? expect.any(String) : { n }]),
        );
      }
    },
  );

  test('a good line between two malformed ones is read', async () => {
    const found = await read(chunked('{"event":\n{"n":1}\n{"event":'));
    expect(found).toEqual([
      [1, saying('not valid JSON')],
      [2, { n: 1 }],
      [3, saying('not valid JSON')],
    ]);
  });

  test.each(['', 'garbage\n', '{"secret":"cut\n'])(
    'a line after %j does not wait for the next',
    async (start) => {
      const pipe = new PassThrough();
      pipe.write(`${start}{"n":1}\n`);
      const { value } = await readValues(pipe).next();
      expect(value.at(-1)).toMatchObject({ value: { n: 1 } });
    },
  );

  test('joined files keep their lines, each with its own byte-order mark', async () => {
    expect(await read(chunked('\ufeff{"n":1}\r\n\r\n\ufeff{"n":2}\r\n'))).toEqual([
      [1, { n: 1 }],
      [3, { n: 2 }],
    ]);
  });

  const [AT, FROM] = ['It is not valid JSON', 'What starts here is not valid JSON'];

  test.each([
    ['{\n\n"secret": "hunter2",\n}', 4, AT],
    ["{\n'secret': 'hunter2'\n}", 2, AT],
    ['{\n"secret": "hunter2\n}', 2, AT],
    ['{\n"secret": "hunter2"\n', 2, AT],
    ['{\n"secret": "hunter2"\n}\n{\n"a": 1\n}', 4, AT],
    ['[\n  {"secret": "hunter2"}\n  {"a": 1}\n]', 3, AT],
    ['[\n{"a": 1},\n{"secret": "hunter2"}\n{"a": 2},\n{"a": 3}\n]', 4, AT],
    ['\n{\n"secret": hunter2\n}', 2, FROM],
    ['{\n"secret": “hunter2”\n}', 1, FROM],
    ['```json\n{\n"a": 1\n}\n```', 1, FROM],
    ['// hunter2\n{\n"a": 1\n}', 1, FROM],
    ['[\n{"secret": "hunter2"}\n,\n]', 1, FROM],
  ])('%j is refused once, by line, and is not quoted', async (text, line, cause) => {
    const found = await read(chunked(text));
    expect(found).toEqual([[line, saying(cause)]]);
    expect(found[0][1]).not.toContain('hunter');
  });

  test.each([
    ['UTF-16', Buffer.from('\ufeff{"a":1}\r\n{"a":2}\r\n', 'utf16le'), 1],
    ['UTF-16 with no mark', Buffer.from('{\n"a":1\n}', 'utf16le'), 1],
    ['Latin-1', Buffer.from('{\n"a":"café"\n}', 'latin1'), 2],
    ['Latin-1 in an array', Buffer.from('[\n{"a":"café"},\n{"a":1}\n]', 'latin1'), 2],
  ])('%s is refused by name', async (_name, bytes, line) => {
    expect(await read(chunked(bytes))).toEqual([[line, saying('not UTF-8')]]);
  });

  test.each(['', '\ufeff', ' \r\n\n'])('%j is empty', async (text) => {
    await expect(read(chunked(text))).rejects.toThrow('empty');
  });

  test('a line of 8 MiB is read, and a longer one is skipped', async () => {
    const [fits, over] = [8 * MEBIBYTE, 8 * MEBIBYTE + 1].map((size) => `["${'x'.repeat(size - 4)}"]`);
    const found = await read(chunked(`${over}\n\ufeff${fits}\r\n${over}\n{}`));
    expect(found).toEqual([
      [1, saying('8 MiB')],
      [2, JSON.parse(fits)],
      [3, saying('8 MiB')],
      [4, {}],
    ]);
  });

  test('an endless value or line is given up on', async () => {
    async function* endless(start: string, piece: string) {
      const chunk = Buffer.from(piece.repeat(1000));
      yield Buffer.from(start);
      for (;;) yield chunk;
    }
    expect(await read(endless('[\n', `  {"event": "${'x'.repeat(300)}"},\n`))).toEqual([
      [1, saying('8 MiB')],
    ]);
    await expect(read(endless('{}\n[', '{"event": "one of many"},'))).rejects.toThrow('Line 2 is far over');
  });
});

describe('a settings file', () => {
  const parse = (text: string | Buffer) => parseSettingsFile(chunked(text));

  test.each([
    'LOG_LEVEL=warn\nNOTIFY_HOST=::1',
    '\ufeffLOG_LEVEL=warn\r\nNOTIFY_HOST=::1\r\n',
    'LOG_LEVEL=warn\rNOTIFY_HOST=::1\r',
    '\tLOG_LEVEL = "warn" # quiet\n   \n  # a=b\nexport  NOTIFY_HOST=\'::1\'\n# NOTIFY_HOST=other',
    'LOG_LEVEL=info\nNOTIFY_HOST=::1 # loopback\nLOG_LEVEL=warn',
  ])('reads %j', async (text) => {
    expect(await parse(text)).toEqual({ LOG_LEVEL: 'warn', NOTIFY_HOST: '::1' });
  });

  test('keeps a $ that Compose keeps too', async () => {
    const settings = await parse("REDIS_SENTINEL_NAME=a$1 # $b\nREDIS_SENTINEL_PASSWORD='a$b\\n'\t# c");
    expect(settings).toEqual({ REDIS_SENTINEL_NAME: 'a$1', REDIS_SENTINEL_PASSWORD: 'a$b\\n' });
  });

  test.each([
    ['NOTIFY_CONCURENCY=hunter2', 'NOTIFY_CONCURENCY is not a setting'],
    ['redis_url=hunter2', 'redis_url is not a setting'],
    ['REDIS_URL: hunter2', 'Write NAME=value'],
    ['NOTIFY_ADMIN_TOKEN=hunter2#more', 'straight quotes'],
    ['NOTIFY_ADMIN_TOKEN=#hunter2', 'straight quotes'],
    ['NOTIFY_ADMIN_TOKEN="hunter2', 'straight quotes'],
    ['NOTIFY_ADMIN_TOKEN= # hunter2', 'a line of its own'],
    ['NOTIFY_ADMIN_TOKEN=hunter2\t# mine', 'a line of its own'],
    ['NOTIFY_ADMIN_TOKEN=${hunter2}', 'NOTIFY_ADMIN_TOKEN holds a $'],
    ['NOTIFY_ADMIN_TOKEN="a$hunter2"', 'single quotes'],
    ['NOTIFY_ADMIN_TOKEN="hunter2\\t"', 'single quotes'],
    ['OTEL_EXPORTER_OTLP_HEADERS=key=$hunter2', 'single quotes'],
    ['NOTIFY_PREFIX=“hunter2”', 'straight quotes'],
    ['NOTIFY_ADMIN_TOKEN=hunter2é', 'not UTF-8'],
  ])('refuses %j by its line', async (line, cause) => {
    const bytes = Buffer.from(`OTHER=1\n${line}`, line.endsWith('é') ? 'latin1' : 'utf8');
    const error = await parse(bytes).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'invalid_settings', message: saying(cause) });
    expect(error.message).toContain('line 2');
    expect(error.message).not.toContain('hunter');
  });
});
