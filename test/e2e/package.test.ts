import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { verifyWebhook } from '../../src/index.js';
import { runProgram, scratchFolder, startProgram } from '../dev/programs.js';
import { sampleEvent } from '../support/events.js';
import { projectRoot } from '../support/processes.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();
const manifest = JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8'));
const scratch = scratchFolder();
const [source, consumer] = [join(scratch, 'source'), join(scratch, 'consumer')];
const installed = join(consumer, 'node_modules', manifest.name);
const command = join(installed, manifest.bin[manifest.name]);
const COMPILING_MS = 240_000;

async function succeed(commandLine: string[], cwd: string, env = {}) {
  const result = await runProgram(commandLine, { cwd, env });
  if (result.code !== 0)
    throw new Error(`${commandLine.join(' ')} failed:\n${result.stdout}${result.stderr}`);
  return result.stdout;
}

// An install would need the registry. The packed files with links to the declared dependencies stand in for one.
beforeAll(async () => {
  const copied = ['package.json', 'tsconfig.json', 'tsconfig.build.json', '.gitignore', '.env.example'];
  for (const path of [...copied, 'src', 'docs', 'examples']) {
    cpSync(join(projectRoot, path), join(source, path), { recursive: true });
  }
  symlinkSync(join(projectRoot, 'node_modules'), join(source, 'node_modules'));
  mkdirSync(join(source, 'dist'));
  for (const stray of ['dist/stale.js', '.env']) writeFileSync(join(source, stray), '');
  await succeed(
    ['npm', 'pack', '--offline', '--no-update-notifier', '--cache', join(scratch, 'cache')],
    source,
  );

  mkdirSync(installed, { recursive: true });
  const tarball = join(source, `${manifest.name}-${manifest.version}.tgz`);
  await succeed(['tar', '-xzf', tarball, '--strip-components=1'], installed);
  // A TypeScript project for Node brings @types/node itself.
  for (const name of [...Object.keys(manifest.dependencies), '@types/node']) {
    const link = join(consumer, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(projectRoot, 'node_modules', name), link);
  }
  writeFileSync(join(consumer, 'package.json'), '{ "type": "module" }');
}, COMPILING_MS);

afterAll(() => rmSync(scratch, { recursive: true }));

test('holds a fresh build and the manual, and nothing that runs at install', () => {
  expect(readdirSync(installed).sort()).toEqual(['.env.example', 'dist', 'docs', 'examples', 'package.json']);
  expect(readdirSync(join(installed, 'dist'))).not.toContain('stale.js');
  expect(Object.keys(manifest.scripts).filter((name) => name.endsWith('install'))).toEqual([]);
});

test('the command and the library each deliver a signed webhook', async () => {
  const world = await createWorld();
  const { environment } = world;
  world.onEnd(startProgram([command, 'worker'], { cwd: consumer, env: environment }).kill);

  const channels = [world.webhook(1, { secret: 's3cret' })];
  const message = { event: sampleEvent({ id: 'evt_by_command' }), channels };
  writeFileSync(join(consumer, 'message.json'), JSON.stringify(message));
  await succeed([command, 'enqueue', 'message.json'], consumer, environment);
  cpSync(join(installed, 'examples/node/producer.js'), join(consumer, 'producer.js'));
  await succeed([process.execPath, 'producer.js', '1'], consumer, environment);

  await world.drained();
  const events = world.receiver.requests.map((request) => verifyWebhook({ ...request, secret: 's3cret' }));
  expect(events.map(({ id }) => id.replace(/_\d+/g, '')).sort()).toEqual([
    'evt_by_command',
    'evt_failed',
    'evt_recovered',
  ]);
});

test('importing the library opens no connection and loads no server', async () => {
  const script = `
    import { createHook } from 'node:async_hooks';
    import { createRequire } from 'node:module';
    const opened = [];
    createHook({ init: (id, type) => /TCP|UDP|TLS|ADDRINFO|QUERY/.test(type) && opened.push(type) }).enable();
    const exported = Object.keys(await import('cronengine-notify'));
    process.on('beforeExit', () => {
      const loaded = Object.keys(createRequire(import.meta.url).cache);
      console.log(JSON.stringify({ opened, exported, loaded }));
      process.exit();
    });`;
  writeFileSync(join(consumer, 'import.js'), script);
  const { opened, exported, loaded } = JSON.parse(await succeed([process.execPath, 'import.js'], consumer));
  expect(opened).toEqual([]);
  expect(exported).toEqual(['NotifyError', 'createDestinationPolicy', 'createNotifier', 'verifyWebhook']);
  const packages = loaded.map((path: string) => /.*node_modules\/([^/]+)/.exec(path)?.[1]);
  expect(packages).toContain('ioredis');
  for (const name of ['fastify', '@bull-board', 'selfsigned', 'commander'])
    expect(packages).not.toContain(name);
});

test(
  'its types compile for a strict consumer',
  async () => {
    const program = `
      import { createDestinationPolicy, createNotifier, NotifyError, verifyWebhook } from 'cronengine-notify';
      import type { Channel, Delivery, Receipt } from 'cronengine-notify';

      const notifier = await createNotifier({ redisUrl: 'redis://redis.example.com', blocked: ['example.org'] });
      export const receipts: Receipt[] = await notifier.enqueue({});
      export const channel: Channel = await notifier.channels.get(7);
      export const failed: Delivery[] = (await notifier.deliveries.list({ state: 'failed' })).items;
      const verdict = createDestinationPolicy().checkUrl('https://example.com');
      if (!verdict.allowed) throw new NotifyError(verdict.reason.code, verdict.reason.message);
      const event = verifyWebhook({ body: Buffer.of(), headers: new Headers(), secret: ['a', 'b'] });
      // @ts-expect-error A run may have no status.
      export const status: number = event.run.http_status;
      // @ts-expect-error There is no such option.
      await createNotifier({ redisURL: '' });`;
    writeFileSync(join(consumer, 'consumer.ts'), program);
    // The compiler's own command would check the declarations of every dependency too, or else skip ours.
    const check = `
      const ts = require(${JSON.stringify(join(projectRoot, 'node_modules/typescript'))});
      const words = '--strict --exactOptionalPropertyTypes --module nodenext --lib es2024 --types node';
      const program = ts.createProgram(['consumer.ts'], ts.parseCommandLine(words.split(' ')).options);
      const ours = program.getSourceFiles().filter(({ fileName }) => /^consumer|${manifest.name}.dist/.test(fileName));
      const problems = ours.flatMap((file) => program.getSemanticDiagnostics(file));
      console.log(ours.length > 1, ts.formatDiagnostics(problems, ts.createCompilerHost({})));`;
    const result = await runProgram([process.execPath, '--input-type=commonjs', '-e', check], {
      cwd: consumer,
    });
    expect(result).toMatchObject({ code: 0, stdout: 'true \n' });
  },
  COMPILING_MS,
);
