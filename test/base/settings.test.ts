import { expect, test } from '@jest/globals';
import { generateKey } from '../../src/store/channels/keyring.js';
import { loadSettings, unknownVariables } from '../../src/base/settings.js';

const NOTIFY_ENCRYPTION_KEYS = generateKey();

test('the defaults are the published ones', () => {
  expect(loadSettings({ NOTIFY_ENCRYPTION_KEYS, NOTIFY_CONCURRENCY: '' })).toMatchObject({
    redisUrl: 'redis://127.0.0.1:6379',
    redisCluster: false,
    prefix: '{cronengine}',
    host: '127.0.0.1',
    adminPort: 3000,
    workerPort: 9464,
    ownHosts: ['cronengine.com'],
    allowedNetworks: [],
    concurrency: 256,
    channelConcurrency: 8,
    timeoutMs: 10_000,
    maxAttempts: 40,
    backoffBaseMs: 5000,
    backoffMaxMs: 3_600_000,
    retryAfterMaxMs: 3_600_000,
    keepDeliveredHours: 168,
    keepDeliveredCount: 100_000,
    keepFailedHours: 336,
    logLevel: 'info',
  });
});

test.each([
  [{ NOTIFY_PROXY_URL: 'socks5://a:s3cret@proxy:1080' }, 'NOTIFY_PROXY_URL must look like http://'],
  [{ NOTIFY_PROXY_URL: 'http://a:12/s3cret@proxy:3128' }, 'NOTIFY_PROXY_URL seems to have'],
  [{ NOTIFY_SMTP_URL: 'smtp://a:s3cret@relay?ignoreTLS=true' }, 'with nothing after the port'],
  [{ NOTIFY_SMTP_URL: 'smtp://a:s3cret@relay' }, 'NOTIFY_SMTP_URL needs NOTIFY_EMAIL_FROM'],
  [{ NOTIFY_EMAIL_FROM: 'a@example.com, b@example.com' }, 'NOTIFY_EMAIL_FROM must be one address'],
  [{ NOTIFY_EMAIL_FROM: 'jürgen@example.com' }, 'not ASCII (U+00FC) before the @'],
  [{ NOTIFY_SMTP_URL: 'smtp://:s3cret@relay' }, 'NOTIFY_SMTP_URL has a password but no user'],
  [
    { REDIS_URL: 'redis://:s3cret@cache?db=3' },
    'REDIS_URL takes no options after a ? or #; write it as redis://',
  ],
  [{ REDIS_URL: 'redis://:s3cret@cache/3', REDIS_CLUSTER: 'true' }, 'a Cluster has only database 0'],
  [{ NOTIFY_ADMIN_TOKEN: '${SCHEDULER_TOKEN}' }, 'NOTIFY_ADMIN_TOKEN holds the name of a variable'],
  [{ NOTIFY_ADMIN_TOKEN: '$(SCHEDULER_TOKEN)' }, 'NOTIFY_ADMIN_TOKEN holds the name of a variable'],
  [{ NOTIFY_ADMIN_TOKEN: 's3cret-0123456789,$THE_PREVIOUS_TOKEN' }, 'holds the name of a variable'],
  [{ NOTIFY_ADMIN_TOKEN: '"s3cret-0123456789"' }, 'NOTIFY_ADMIN_TOKEN is in quotes'],
  [
    { REDIS_SENTINEL_PASSWORD: 's3cret\u200b' },
    'REDIS_SENTINEL_PASSWORD has an invisible character (U+200B)',
  ],
])('refuses %j without repeating the password', (environment, mistake) => {
  const load = () => loadSettings({ NOTIFY_ENCRYPTION_KEYS, ...environment });
  expect(load).toThrow(mistake);
  expect(load).not.toThrow('s3cret');
});

test('values as people type them, and options over the environment', () => {
  const environment = {
    NOTIFY_ENCRYPTION_KEYS: ` ${NOTIFY_ENCRYPTION_KEYS}\n`,
    NOTIFY_BLOCKED: '8.8.8.8, Example.org,',
    LOG_LEVEL: 'WARN',
    REDIS_CLUSTER: 'True',
  };
  expect(
    loadSettings(
      { ...environment, NOTIFY_PREFIX: '{a}' },
      { prefix: '{b}', dnsServers: ['[::1]:53', '::1'] },
    ),
  ).toMatchObject({
    encryptionKeys: [NOTIFY_ENCRYPTION_KEYS],
    blocked: ['8.8.8.8', 'Example.org'],
    logLevel: 'warn',
    redisCluster: true,
    prefix: '{b}',
    dnsServers: ['[::1]:53', '::1'],
  });
});

test('every mistake is named at once, and no value is repeated', () => {
  const wrong = {
    REDIS_URL: 'http://:SECRET@host',
    REDIS_SENTINELS: 'host:26379',
    NOTIFY_ENCRYPTION_KEYS: `${NOTIFY_ENCRYPTION_KEYS},SECRET`,
    NOTIFY_ADMIN_TOKEN: 'SECRET',
    NOTIFY_TIMEOUT_MS: '10s',
    NOTIFY_CONCURRENCY: '0',
    NOTIFY_WORKER_PORT: '70000',
    NOTIFY_BLOCKED: '10.0.0.0/40',
    NOTIFY_ALLOWED_NETWORKS: 'example.com',
    NOTIFY_DNS_SERVERS: 'dns.example',
    LOG_LEVEL: 'loud',
  };
  for (const name of Object.keys(wrong)) expect(() => loadSettings(wrong)).toThrow(name);
  expect(() => loadSettings(wrong)).not.toThrow('SECRET');
});

test('what is required or cannot work is named', () => {
  expect(() => loadSettings({})).toThrow('NOTIFY_ENCRYPTION_KEYS is required');
  expect(() => loadSettings({ NOTIFY_ENCRYPTION_KEYS }, {}, { needsAdminToken: true })).toThrow(
    'NOTIFY_ADMIN_TOKEN is required',
  );
  expect(() => loadSettings({ NOTIFY_ENCRYPTION_KEYS, REDIS_CLUSTER: '1', NOTIFY_PREFIX: 'bare' })).toThrow(
    'needs braces',
  );
  expect(() => loadSettings({ NOTIFY_ENCRYPTION_KEYS }, { redisURL: 'x' } as object)).toThrow(
    'no option called redisURL',
  );
  expect(unknownVariables({ NOTIFY_BLOCK: 'x', NOTIFY_BLOCKED: 'x', HOME: '/' })).toEqual(['NOTIFY_BLOCK']);
});

test.each([
  'redis://ops:2024#hunter@redis.example.com',
  'redis://ops:2024?hunter@redis.example.com',
  'redis://:hunter/2@redis.example.com:6379/0',
  'rediss://:p@hunter#2@redis.example.com',
])('%s is refused, with the way to escape its password', (REDIS_URL) => {
  const load = () => loadSettings({ NOTIFY_ENCRYPTION_KEYS, REDIS_URL });
  expect(load).toThrow(/REDIS_URL .* # as %23, \/ as %2F, \? as %3F/);
  expect(load).not.toThrow(/hunter|ops|2024/);
});

test('an escaped password is taken, and so is an @ in it', () => {
  const REDIS_URL = 'redis://ops:p@2024%23%2F%3F@redis.example.com/1';
  expect(loadSettings({ NOTIFY_ENCRYPTION_KEYS, REDIS_URL }).redisUrl).toBe(REDIS_URL);
});
