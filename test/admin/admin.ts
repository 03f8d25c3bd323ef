import { startAdmin } from '../../src/admin/server.js';
import type { Environment } from '../../src/base/settings.js';
import { sampleEvent } from '../support/events.js';
import type { World } from '../support/world.js';

export const TOKEN = 'first-token-0123456789';
export const OTHER_TOKEN = 'second:token-9876543210';

export const basic = (password: string, user = 'anyone') =>
  `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;

/** An admin server in the world, and a client that has its token. */
export async function openAdmin(world: World, more: Environment = {}) {
  const settings = world.settingsWith({ NOTIFY_ADMIN_TOKEN: `${TOKEN},${OTHER_TOKEN}`, ...more });
  const admin = await startAdmin(settings, world.logger);
  world.onEnd(admin.stop);

  /** `route` is a method and a path. Text and bytes are sent as they are, and anything else as JSON. */
  async function call(route: string, body?: unknown, headers: Record<string, string> = {}) {
    const [method, path] = route.split(' ');
    const response = await fetch(admin.url + path, {
      method,
      headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json', ...headers },
      body: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = text !== '' && response.headers.get('content-type')?.includes('json');
    return {
      status: response.status,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }

  return { ...admin, call };
}

/** Sends one event to a webhook channel that answers `status`, and waits for the end. Needs a worker. */
export async function deliver(world: World, channel: string | number, status: number, event = sampleEvent()) {
  world.receiver.on(`/${channel}`, () => status);
  const [receipt] = await world.notifier.enqueue({ event, channels: [world.webhook(channel)] });
  return world.finished(receipt);
}
