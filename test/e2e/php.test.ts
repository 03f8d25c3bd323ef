import { rmSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { contractHeaders } from '../../src/contract/signature.js';
import { forwardTo, scratchFolder, startProgram } from '../dev/programs.js';
import { sampleEvent } from '../support/events.js';
import { freePort } from '../support/ports.js';
import { waitFor } from '../support/wait.js';
import { useWorld } from '../support/world.js';

const createWorld = useWorld();

async function startPhp(secrets: Record<string, string>) {
  const world = await createWorld({ NOTIFY_MAX_ATTEMPTS: '1' });
  const [folder, address] = [scratchFolder(), `127.0.0.1:${await freePort()}`];
  const php = startProgram(['php', '-S', address, 'examples/php/receiver.php'], {
    env: { TMPDIR: folder, ...secrets },
  });
  world.onEnd(() => rmSync(folder, { recursive: true }));
  world.onEnd(php.kill);
  await php.prints(/started/);
  const url = `http://${address}/`;
  world.receiver.on('/php', forwardTo(url));
  await world.startWorker();

  /** A real delivery. Gives PHP's answer, and the receipt. */
  async function deliver(secret: string | null, event = sampleEvent()) {
    const [receipt] = await world.notifier.enqueue({ event, channels: [world.webhook('php', { secret })] });
    const [{ status, response }] = (await world.finished(receipt)).attempts;
    return { answer: `${status} ${response}`, receipt };
  }
  return { world, php, url, deliver };
}

test.each(['s3cret', ' pässwörd-密码-🔑 ', '0'])('PHP accepts deliveries signed with %j', async (secret) => {
  const { php, deliver } = await startPhp({ WEBHOOK_SECRET: secret });
  for (const name of [
    'Nightly invoice sync',
    'Rechnungsprüfung 请求 🧾',
    'a/b "c" \\ \u2028 \0',
    'half \ud83d',
  ]) {
    expect((await deliver(secret, sampleEvent({ job: { name } }))).answer).toBe('200 Handled.');
  }
  await php.prints(/job\.failed "Rechnungsprüfung 请求 🧾"/);
});

test('PHP refuses a wrong secret, no signature, a changed body and an old timestamp', async () => {
  const { url, deliver } = await startPhp({ WEBHOOK_SECRET: 'pässwörd' });
  expect((await deliver('passwörd')).answer).toBe('401 The signature is wrong.');
  expect((await deliver(null)).answer).toBe('401 The signature is wrong.');

  const event = sampleEvent();
  const signed = JSON.stringify(event);
  async function post(body: string, ageMs: number) {
    const headers = contractHeaders(event, signed, 'pässwörd', Date.now() - ageMs);
    return (await fetch(url, { method: 'POST', headers, body })).text();
  }
  expect(await post(signed.replace('503', '200'), 0)).toBe('The signature is wrong.');
  expect(await post(signed, 310_000)).toBe('The timestamp is more than five minutes off.');
  expect(await post(signed, 0)).toBe('Handled.');
});

test('PHP takes the previous secret too, and drops a repeat', async () => {
  const { world, deliver } = await startPhp({ WEBHOOK_SECRET: 'new', WEBHOOK_PREVIOUS_SECRET: 'old' });
  expect((await deliver('new')).answer).toBe('200 Handled.');
  const { answer, receipt } = await deliver('old');
  expect(answer).toBe('200 Handled.');
  await world.notifier.deliveries.replay(receipt.delivery_id!);
  await waitFor('the repeat', () => world.receiver.requests.length === 3);
  expect((await world.finished(receipt)).attempts.at(-1)?.response).toBe('Already handled.');
});

test('PHP with no secret accepts nothing', async () => {
  const { deliver } = await startPhp({});
  expect((await deliver('any')).answer).toBe('500 WEBHOOK_SECRET is not set.');
});
