import { describe, expect, test } from '@jest/globals';
import { loadSettings, settingVariables } from '../../src/base/settings.js';
import { exampleValues, read, readYaml, secrets, SHUTDOWN_MARGIN_SECONDS } from './files.js';

const [{ services }] = readYaml('docker-compose.yml');
const filledIn = { ...secrets, BUNDLED_REDIS_PASSWORD: 'f00d' };

/** Compose's `${NAME:-fallback}` and `${NAME:?message}`, innermost first. */
function interpolate(text: string, values): string {
  const next = text.replace(
    /\$\{(\w+):([-?])([^{}]*)\}/g,
    (_, name, kind, fallback) => values[name] || (kind === '-' ? fallback : ''),
  );
  return next === text ? text : interpolate(next, values);
}

function settingsOf(role: string, values = filledIn) {
  const own = Object.entries<string>(services[role].environment).map(([name, text]) => [
    name,
    interpolate(text, values),
  ]);
  return loadSettings({ ...values, ...Object.fromEntries(own) }, {}, { needsAdminToken: role === 'admin' });
}

describe.each(['worker', 'admin'])('%s', (role) => {
  const service = services[role];

  test('has valid settings that lead to the bundled Redis', () => {
    expect(settingVariables).toEqual(expect.arrayContaining(Object.keys(service.environment)));
    expect(settingsOf(role).redisUrl).toBe('redis://:f00d@redis:6379');
  });

  test('listens where its health check looks, whatever .env says', () => {
    const local = { NOTIFY_HOST: '127.0.0.1', NOTIFY_ADMIN_PORT: '1', NOTIFY_WORKER_PORT: '2' };
    const settings = settingsOf(role, { ...filledIn, ...local });
    expect(settings.host).toBe('0.0.0.0');
    expect(service.healthcheck.test.at(-1)).toContain(`:${settings[`${role}Port`]}/readyz`);
  });

  test('has longer to stop than it can need', () => {
    expect(Number(service.stop_grace_period.replace(/s$/, ''))).toBeGreaterThan(
      settingsOf(role).timeoutMs / 1000 + SHUTDOWN_MARGIN_SECONDS,
    );
  });
});

test('workers have no admin token', () => {
  expect(settingsOf('worker').adminToken).toEqual([]);
});

test('only workers have the passwords of the relay and the proxy', () => {
  const urls = { NOTIFY_SMTP_URL: 'smtp://a:f00f@relay', NOTIFY_PROXY_URL: 'http://a:f00f@proxy' };
  const values = { ...filledIn, ...urls, NOTIFY_EMAIL_FROM: 'alerts@example.com' };
  const countIn = (role: string) => JSON.stringify(settingsOf(role, values)).split('f00f@').length - 1;
  expect([countIn('worker'), countIn('admin')]).toEqual([2, 0]);
});

test('only admin is published, on loopback', () => {
  const { adminPort } = settingsOf('admin');
  const published = Object.values<{ ports?: string[] }>(services).flatMap(({ ports = [] }) => ports);
  expect(published.map((port) => interpolate(port, filledIn))).toEqual([
    `127.0.0.1:${exampleValues.NOTIFY_ADMIN_PORT}:${adminPort}`,
  ]);
});

test("the image runs the package's command and exposes the default ports", () => {
  const { bin } = JSON.parse(read('package.json'));
  const { adminPort, workerPort } = loadSettings(secrets);
  const lines = read('Dockerfile').split('\n');
  expect(lines).toContain(`ENTRYPOINT ["node", "${bin['cronengine-notify']}"]`);
  expect(lines).toContain(`EXPOSE ${adminPort} ${workerPort}`);
});
