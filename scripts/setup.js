// Gets a fresh clone ready for `npm start` (service) or `npm test` (tests). It runs before `npm ci`, so it
// imports only Node's own modules.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const MANAGERS = [
  {
    program: 'apt-get',
    refresh: ['update'],
    install: ['install', '--yes', '--no-install-recommends'],
    packages: {
      Redis: 'redis-server',
      PHP: 'php-cli',
      phpredis: 'php-redis',
      Chromium: 'chromium',
      curl: 'curl',
    },
  },
  {
    program: 'dnf',
    install: ['install', '--assumeyes'],
    packages: {
      Redis: 'redis',
      PHP: 'php-cli',
      phpredis: 'php-pecl-redis',
      Chromium: 'chromium',
      curl: 'curl',
    },
  },
  {
    program: 'apk',
    install: ['add', '--no-cache'],
    packages: { Redis: 'redis', PHP: 'php', phpredis: 'php-pecl-redis', Chromium: 'chromium', curl: 'curl' },
  },
  {
    program: 'pacman',
    install: ['--sync', '--needed', '--noconfirm'],
    packages: { Redis: 'valkey', PHP: 'php', phpredis: 'php-redis', Chromium: 'chromium', curl: 'curl' },
  },
  {
    program: 'brew',
    runsAsUser: true,
    install: ['install'],
    // It has no formula for phpredis.
    packages: { Redis: 'redis', PHP: 'php', Chromium: 'chromium', curl: 'curl' },
  },
];

function fail(message, code = 1) {
  console.error(`setup: ${message}`);
  process.exit(code);
}

const PHPREDIS = "PHP's redis extension";

function isInstalled(program) {
  if (program === PHPREDIS) return spawnSync('php', ['--ri', 'redis']).status === 0;
  const folders = program.includes('/') ? [''] : (process.env.PATH ?? '').split(delimiter);
  return folders.some((folder) => existsSync(join(folder, program)));
}

function run(reason, commandLine) {
  console.log(`setup: ${reason}: ${commandLine.join(' ')}`);
  const [program, ...rest] = commandLine;
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  return spawnSync(program, rest, { stdio: 'inherit', env }).status === 0;
}

/** What a purpose needs, each with the programs that would do. */
function needsOf(purpose) {
  const { REDIS_URL, REDIS_SENTINELS, TEST_REDIS_SERVER } = process.env;
  if (purpose === 'service') {
    return REDIS_URL?.trim() || REDIS_SENTINELS?.trim() ? {} : { Redis: ['redis-server', 'valkey-server'] };
  }
  return {
    Redis: [TEST_REDIS_SERVER ?? 'redis-server'],
    PHP: ['php'],
    phpredis: [PHPREDIS],
    Chromium: ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'],
    curl: ['curl'],
  };
}

/** The words that go before a command which needs root, or undefined without the rights. */
function rootPrefix() {
  if (spawnSync('id', ['-u'], { encoding: 'utf8' }).stdout?.trim() === '0') return [];
  // sudo may ask for a password only where someone is there to type it.
  const probe = process.stdin.isTTY ? ['true'] : ['-n', 'true'];
  return spawnSync('sudo', probe, { stdio: 'inherit' }).status === 0 ? ['sudo'] : undefined;
}

function installPrograms(needs) {
  const findMissing = () => Object.keys(needs).filter((name) => !needs[name].some(isInstalled));
  const missing = findMissing();
  if (missing.length === 0) return;
  const names = new Intl.ListFormat('en').format(missing);
  const manager = MANAGERS.find(({ program }) => isInstalled(program));
  if (!manager) {
    const known = MANAGERS.map(({ program }) => program).join(', ');
    fail(`${names} must be on PATH, and none of ${known} is here to install with.`);
  }
  console.log(`setup: ${names} must be installed first.`);

  const { program, refresh, install, packages, runsAsUser } = manager;
  const refreshing = refresh && [program, ...refresh];
  const installing = [program, ...install, ...missing.flatMap((name) => packages[name] ?? [])];
  const prefix = runsAsUser ? [] : rootPrefix();
  if (!prefix) {
    const commands = [refreshing, installing].filter(Boolean).map((words) => `sudo ${words.join(' ')}`);
    fail(`That takes root's rights. Run this, then try again:\n  ${commands.join(' && ')}`);
  }
  // One broken source fails the refresh, yet the others may well have the packages.
  if (refreshing) run('refreshing the package lists', [...prefix, ...refreshing]);
  const hasPackages = installing.length > install.length + 1;
  if (hasPackages && !run(`installing ${names}`, [...prefix, ...installing]))
    fail(`${program} could not install ${names}.`);
  for (const name of findMissing()) {
    if (name === 'phpredis')
      fail('PHP does not load phpredis. Enable it in php.ini, after `pecl install redis` if need be.');
    fail(`${name} was installed, but ${needs[name][0]} is not on PATH.`);
  }
}

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function installModules() {
  // npm writes this file last, so an interrupted install counts as none.
  if (changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json')) return;
  // Without --ignore-scripts, `prepare` would build, which the tests do not need.
  const commandLine = ['npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  if (!run('installing the dependencies', commandLine)) fail('npm ci failed.');
}

function build() {
  const sources = readdirSync('src', { recursive: true }).map((path) => join('src', path));
  const inputs = ['src', ...sources, 'package-lock.json', 'tsconfig.json', 'tsconfig.build.json'];
  const builtAt = changedAt('dist/cli/main.js');
  if (inputs.every((path) => changedAt(path) <= builtAt)) return;
  if (!run('building', ['npm', 'run', '--silent', 'build'])) fail('The build failed.');
}

const [purpose, ...extra] = process.argv.slice(2);
if (!['service', 'tests', 'modules'].includes(purpose) || extra.length > 0) {
  fail('Usage: node scripts/setup.js service|tests|modules', 2);
}
const [major, minor] = process.versions.node.split('.').map(Number);
// Fastify loads ES modules with require(), which the versions in between cannot do.
if (!((major === 20 && minor >= 19) || (major === 22 && minor >= 12) || major > 22))
  fail(`Node 20 from 20.19, or 22.12 or later, is needed, not ${process.version}.`);

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
// .ci/run installs the programs itself, at the same time.
if (purpose !== 'modules') installPrograms(needsOf(purpose));
installModules();
if (purpose === 'service') build();
