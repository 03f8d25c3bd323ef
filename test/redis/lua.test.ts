import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { projectRoot } from '../support/processes.js';

const read = (path: string) => readFileSync(join(projectRoot, path), 'utf8');
const files = readdirSync(join(projectRoot, 'src'), { recursive: true, encoding: 'utf8' })
  .filter((path) => /\.(ts|lua)$/.test(path))
  .map((path) => ({ path, text: read(join('src', path)) }));
const lua = files.filter(({ path }) => path.endsWith('.lua'));
const holding = (pattern: RegExp, among = files) =>
  among.filter(({ text }) => pattern.test(text)).map(({ path }) => path);

test('Lua requires only from its own folder and those above it, as TypeScript imports', () => {
  const layers = /const layers = \[(.*?)\]/s.exec(read('eslint.config.js'))![1].match(/\w+/g)!;
  const upward = lua.flatMap(({ path, text }) =>
    [...text.matchAll(/require\('(\w+)\//g)]
      .filter(([, folder]) => layers.indexOf(folder) > layers.indexOf(path.split('/')[0]))
      .map(([, folder]) => `${path} requires ${folder}`),
  );
  expect([lua.length > 40, upward]).toEqual([true, []]);
});

test('every script is headed by its input and output, and calls no server command', () => {
  const scripts = lua.filter(({ path }) => !path.includes('/includes/'));
  expect(holding(/^(--.*\n)+-- Input: .*\n(--.*\n)*-- Output: /, scripts)).toHaveLength(scripts.length);
  expect(holding(/call\('(INFO|CONFIG|CLIENT|KEYS)'/i)).toEqual([]);
});

test("only the adapter knows BullMQ's layout, and no TypeScript holds a script", () => {
  expect(holding(/'(finishedOn|failedReason|returnvalue|prioritized|marker|:lock|:logs)'/, lua)).toEqual([
    'redis/queues/lua/includes/bullmq.lua',
  ]);
  expect(holding(/getBackend|job\.opts/)).toEqual(['redis/queues/internals.ts']);
  expect(holding(/redis\.p?call\(|cjson/).filter((path) => path.endsWith('.ts'))).toEqual([]);
});
