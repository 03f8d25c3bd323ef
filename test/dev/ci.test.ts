import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { projectRoot } from '../support/processes.js';
import { runProgram, scratchFolder } from './programs.js';

const jest = join(projectRoot, 'node_modules/jest/bin/jest.js');
const PASSES = "test('passes', () => {});";

/** Runs a copy of .ci/run on a tiny project: real jest, and stand-ins for the rest. */
async function runCi(suites: string[], failingScript = 'none', realSuite = PASSES) {
  const folder = scratchFolder();
  const files = {
    'package.json': JSON.stringify({ jest: { testPathIgnorePatterns: ['/test/real/'] } }),
    'test/real/server.test.js': realSuite,
    'node_modules/.cache/real-servers/bin/mailpit': '',
    'node_modules/.cache/real-servers/bin/ntfy': '',
    'node_modules/.cache/real-servers/bin/jaeger-all-in-one': '',
    'scripts/setup.js': '',
    'deploy/check.sh': '#!/bin/sh\n',
    'bin/npm': `#!/bin/sh
      [ "$1" = test ] && shift 3 && exec node "${jest}" --transform '{}' "$@"
      [ "$3" != ${failingScript} ]`,
    ...Object.fromEntries(
      ['redis-server', 'php', 'chromium', 'curl', 'luacheck', 'promtool', 'tinyproxy'].map((name) => [
        `bin/${name}`,
        '',
      ]),
    ),
    ...Object.fromEntries(suites.map((code, index) => [`${index}.test.js`, code])),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text, { mode: 0o755 });
  }
  cpSync(join(projectRoot, '.ci'), join(folder, '.ci'), { recursive: true });
  const { code, stdout } = await runProgram([join(folder, '.ci/run')], {
    env: { PATH: `${join(folder, 'bin')}:${process.env.PATH}`, TMPDIR: folder },
  });
  rmSync(folder, { recursive: true });
  return [code, stdout.trim().split('\n').at(-1)];
}

test('passes when everything does', async () => {
  expect(await runCi([PASSES + PASSES])).toEqual([0, '3 passed, 0 failed']);
});

test('counts a failed test, also against a real server, and a suite that does not load', async () => {
  const fails = "test('fails', () => expect(1).toBe(2));";
  expect(await runCi([PASSES + fails, "require('./missing');"], 'none', fails)).toEqual([
    1,
    '1 passed, 3 failed',
  ]);
});

test('fails for a failed check, and still runs the tests', async () => {
  expect(await runCi([PASSES], 'lint')).toEqual([1, '2 passed, 0 failed']);
});
