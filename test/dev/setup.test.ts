import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { projectRoot } from '../support/processes.js';
import { runProgram, scratchFolder } from './programs.js';

// A copy of the script in a scratch project, whose PATH holds only stand-ins that write down their arguments.
let folder: string;

function write(path: string, text = '', seconds = 1000) {
  const file = join(folder, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode: 0o755 });
  for (const each of [file, dirname(file)]) utimesSync(each, seconds, seconds);
}

const standIn = (name: string, body = '') =>
  write(`bin/${name}`, `#!/bin/sh\necho "${name} $*" >>calls\n${body}\n`);
const beUser = (id: number) => write('bin/id', `#!/bin/sh\necho ${id}\n`);
const INSTALLS =
  'for name in redis-server php chromium curl; do echo "#!/bin/sh" >bin/$name; /bin/chmod +x bin/$name; done';

async function setUp(purpose: string, env = {}) {
  const log = join(folder, 'calls');
  rmSync(log, { force: true });
  const result = await runProgram([process.execPath, 'scripts/setup.js', purpose], {
    cwd: folder,
    env: { PATH: join(folder, 'bin'), ...env },
  });
  return { ...result, calls: existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [] };
}

beforeEach(() => {
  folder = scratchFolder();
  cpSync(join(projectRoot, 'scripts/setup.js'), join(folder, 'scripts/setup.js'));
  write('package.json', '{ "type": "module" }');
  for (const path of ['package-lock.json', 'src/cli/main.ts', 'src/index.ts']) write(path);
  for (const path of ['node_modules/.package-lock.json', 'dist/cli/main.js']) write(path, '', 2000);
  standIn('npm');
  beUser(0);
});
afterEach(() => rmSync(folder, { recursive: true }));

test.each([
  [
    'apt-get',
    [
      'apt-get update',
      'apt-get install --yes --no-install-recommends redis-server php-cli php-redis chromium curl',
    ],
  ],
  ['dnf', ['dnf install --assumeyes redis php-cli php-pecl-redis chromium curl']],
  ['apk', ['apk add --no-cache redis php php-pecl-redis chromium curl']],
  ['pacman', ['pacman --sync --needed --noconfirm valkey php php-redis chromium curl']],
  ['brew', ['brew install redis php chromium curl']],
])('installs with %s, says so, and then has nothing to do', async (manager, calls) => {
  standIn(manager, INSTALLS);
  if (manager === 'brew') beUser(501);
  const result = await setUp('tests');
  expect(result).toMatchObject({ code: 0, calls });
  expect(result.stdout).toContain(`installing Redis, PHP, phpredis, Chromium, and curl: ${calls.at(-1)}`);
  expect(await setUp('tests')).toEqual({ code: 0, calls: [], stdout: '', stderr: '' });
});

test('a PHP without its redis extension is told apart', async () => {
  for (const name of ['redis-server', 'chromium', 'curl']) write(`bin/${name}`);
  write('bin/php', '#!/bin/sh\nexit 1\n');
  standIn('dnf');
  expect(await setUp('tests')).toMatchObject({
    code: 1,
    calls: ['dnf install --assumeyes php-pecl-redis'],
    stderr: expect.stringContaining('pecl install redis'),
  });
});

test('the service needs only Redis, and not even that with REDIS_URL or Valkey', async () => {
  standIn('dnf', INSTALLS);
  expect(await setUp('service', { REDIS_URL: 'redis://redis.example.com' })).toMatchObject({
    code: 0,
    calls: [],
  });
  write('bin/valkey-server');
  expect(await setUp('service')).toMatchObject({ code: 0, calls: [] });
  rmSync(join(folder, 'bin/valkey-server'));
  expect((await setUp('service', { REDIS_URL: '' })).calls).toEqual(['dnf install --assumeyes redis']);
});

test('a user goes through sudo, or is given the exact command', async () => {
  beUser(1000);
  standIn('apt-get', INSTALLS);
  const install = 'apt-get install --yes --no-install-recommends redis-server';
  const advice = { code: 1, stderr: expect.stringContaining(`\n  sudo apt-get update && sudo ${install}\n`) };
  expect(await setUp('service')).toMatchObject({ ...advice, calls: [] });
  standIn('sudo', 'exit 1');
  expect(await setUp('service')).toMatchObject({ ...advice, calls: ['sudo -n true'] });
  standIn('sudo', '[ "$1" = -n ] || "$@"');
  expect(await setUp('service')).toMatchObject({
    code: 0,
    calls: expect.arrayContaining([`sudo ${install}`]),
  });
});

test.each([
  ['there is no package manager', undefined, /Redis must be on PATH, and none of apt-get/],
  ['the install fails', 'exit 1', /apk could not install Redis/],
  ['the install brings no program', '', /redis-server is not on PATH/],
])('stops when %s', async (_case, body, message) => {
  if (body !== undefined) standIn('apk', body);
  expect(await setUp('service')).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});

test('installs the dependencies and builds only when they are missing or out of date', async () => {
  for (const name of ['redis-server', 'php', 'chromium', 'curl']) write(`bin/${name}`, '#!/bin/sh\n');
  const [install, build] = [expect.stringMatching(/^npm ci --include=dev/), 'npm run --silent build'];
  expect((await setUp('service')).calls).toEqual([]);
  write('src/cli/main.ts', '', 3000);
  expect((await setUp('service')).calls).toEqual([build]);
  write('package-lock.json', '', 3000);
  expect((await setUp('tests')).calls).toEqual([install]);
  for (const path of ['node_modules', 'dist']) rmSync(join(folder, path), { recursive: true });
  expect((await setUp('service')).calls).toEqual([install, build]);
  standIn('npm', 'exit 1');
  expect(await setUp('service')).toMatchObject({ code: 1, calls: [install] });
});

test.each([
  ['20.18.3', 1],
  ['20.19.0', 0],
  ['21.7.3', 1],
  ['22.11.0', 1],
  ['22.12.0', 0],
  ['24.0.0', 0],
])('on Node %s it exits %i', async (version, code) => {
  write('version.cjs', `Object.defineProperty(process.versions, 'node', { value: '${version}' });`);
  const result = await setUp('service', {
    NODE_OPTIONS: '--require ./version.cjs',
    REDIS_URL: 'redis://set',
  });
  expect([result.code, result.stderr.includes('22.12')]).toEqual([code, code === 1]);
});
